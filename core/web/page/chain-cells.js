// Works out a chain's columns, and what each job has done or waits for in each.

/** @import { CellRun, ChainJob, ChainSummary, Wait } from "./types.js" */
/** @import { IconName } from "./icons.js" */

import { now } from "./format.js";
import { runLook } from "./parts.js";

/**
 * @typedef {object} Cell
 * @property {ChainJob} job
 * @property {number} column
 * @property {CellRun | undefined} run
 * @property {Wait[]} waits
 * @property {string[]} stoppedBy The jobs above it at which this column has stopped.
 * @property {[string, IconName | null, string]} look Its tone, its icon and its word.
 */

/**
 * The newest slots, and the times of runs that have none, oldest first.
 * @param {ChainSummary} summary
 * @param {ChainJob[]} jobs
 * @param {number} count
 */
export function columnsOf(summary, jobs, count) {
  const columns = new Set([
    ...summary.slots,
    ...jobs.flatMap((job) => job.cells.map((run) => run.column)),
  ]);

  return [...columns].sort((a, b) => a - b).slice(-count);
}

/**
 * A job's rounds may have other slots than the columns. A round without one is the newest.
 * @param {Wait} wait
 * @param {number[]} columns
 * @param {number} reach How far a round may be from its column.
 */
function columnOf({ due }, columns, reach) {
  if (!due) return columns.at(-1);

  /** @param {number} column */
  const distance = (column) => Math.abs(column - Date.parse(due));
  return columns
    .filter((column) => distance(column) <= reach)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/**
 * Every follower waits for its next round. That is no news before the round has begun.
 * @param {ChainJob} job
 */
function presentWaits(job) {
  return job.waiting_for.filter(
    ({ due, state }) =>
      job.open_rounds > 0 ||
      state === "running" ||
      state === "failed" ||
      (due && Date.parse(due) <= now()),
  );
}

/**
 * @param {Omit<Cell, "look">} cell
 * @returns {Cell["look"]}
 */
function lookOf({ run, waits, stoppedBy }) {
  if (run) return runLook(run);
  if (waits.length > 0) return ["warn", "waiting", "Waiting"];
  return stoppedBy.length > 0 ? ["quiet", "idle", "Not reached"] : ["none", null, "No record"];
}

/** @param {Cell} cell */
function blame({ job, run, stoppedBy }) {
  if (!run || (run.status === "skipped" && stoppedBy.length > 0)) return stoppedBy;
  return run.status === "ok" || run.status === "running" ? [] : [job.job];
}

/**
 * @param {ChainSummary} summary
 * @param {ChainJob[]} jobs Leaders before their followers.
 * @param {number[]} columns
 * @returns {Map<string, Cell[]>} By job, with a cell for each column.
 */
export function cellsOf({ slots }, jobs, columns) {
  const reach = slots.length > 1 ? (slots[0] - slots[1]) / 2 : 0;
  /** @type {Map<string, Cell[]>} */
  const rows = new Map();

  for (const job of jobs) {
    const waitsIn = Map.groupBy(presentWaits(job), (wait) => columnOf(wait, columns, reach));
    const row = columns.map((column, index) => {
      const above = job.after.flatMap((leader) => rows.get(leader)?.[index] ?? []);
      const cell = {
        job,
        column,
        run: job.cells.find((run) => run.column === column),
        waits: waitsIn.get(column) ?? [],
        stoppedBy: [...new Set(above.flatMap(blame))],
      };

      return { ...cell, look: lookOf(cell) };
    });
    rows.set(job.job, row);
  }
  return rows;
}
