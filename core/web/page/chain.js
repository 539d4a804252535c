// The view of a chain, with the cell that is chosen in it.

/** @import { ChainJob, ChainSummary, Log, Place, View } from "./types.js" */
/** @import { Cell } from "./chain-cells.js" */

import { Refusal, ask } from "./api.js";
import { canRunAgain, cancelButton, rerunButton } from "./buttons.js";
import { cellsOf, columnsOf } from "./chain-cells.js";
import { chainGraph } from "./chain-graph.js";
import { failedIn, filterRows, gridPanel, linkOf, listed } from "./chain-grid.js";
import { h } from "./dom.js";
import { counted, slotText } from "./format.js";
import { icon } from "./icons.js";
import { describeWait } from "./job-state.js";
import * as parts from "./parts.js";
import { jobLink, jobOf, linkTo } from "./place.js";
import { loadLog, runFacts, runOutput, runValues } from "./run.js";

/**
 * @param {Cell} cell
 * @param {boolean} isSlot Whether its column is one.
 */
function cellActions({ job, run, column, waits, stoppedBy }, isSlot) {
  const due = new Date(column).toISOString();

  return h(
    "div.actions",
    {},
    run?.status === "running" && cancelButton(run),
    run &&
      canRunAgain(job, run) &&
      rerunButton(job, run.slot, run.params, "Run again from here…"),
    !run &&
      waits.length + stoppedBy.length === 0 &&
      isSlot &&
      job.has_slots &&
      rerunButton(job, due, {}, "Run from here…"),
    h("a.button", { href: jobLink(job.job, run?.id) }, run ? "Open" : "Open the job"),
  );
}

/** @param {Cell} cell */
function explainNoRun({ waits, stoppedBy }) {
  if (waits.length > 0) return null;
  if (stoppedBy.length > 0) return `It has not run, since ${listed(stoppedBy)} did not succeed.`;
  return "The history has no run of it for this slot.";
}

/**
 * A follower is not run for a slot that a leader has failed, so the repair begins further up.
 * @param {Place} place
 * @param {Cell} cell
 */
function pointUpwards(place, { run, column, stoppedBy: [job] }) {
  return (
    job !== undefined &&
    (!run || run.status === "skipped") &&
    h(
      "p.waits",
      {},
      h("a.link", { href: linkTo(place, { job, slot: column }) }, `Go to ${job}, where it stopped`),
    )
  );
}

/**
 * @param {Place} place
 * @param {Cell} cell
 * @param {Log | Refusal | undefined} log
 * @param {ChainSummary} summary
 */
function cellPanel(place, cell, log, summary) {
  const { job, run, waits, column } = cell;

  return h(
    "aside.cell.card",
    { "aria-label": "The chosen cell" },
    h(
      "header",
      {},
      h("h2", {}, job.job, h("span.faint", {}, ` · ${slotText(column)}`)),
      h("a.close", { href: linkTo(place, { job: null }), "aria-label": "Close" }, icon("failed")),
    ),
    run ? [runFacts(run), ...runValues(run)] : h("p.facts", {}, explainNoRun(cell)),
    waits.length > 0 && h("div.waits", {}, h("h3.label", {}, "Waits for"), waits.map(describeWait)),
    pointUpwards(place, cell),
    cellActions(cell, summary.slots.includes(column)),
    log && !(log instanceof Refusal) && runOutput(log, summary.keeps_output),
  );
}

/** @param {Cell[]} cells One column. */
function verdict(cells) {
  const failed = failedIn(cells);
  /** @param {string} word */
  const named = (word) => cells.filter((cell) => cell.look[2] === word).map((cell) => cell.job.job);

  return [
    `${slotText(cells[0].column)}: ${named("OK").length} of ${cells.length} succeeded`,
    failed.length > 0 && `stopped at ${listed(failed)}`,
    named("Running").length > 0 && `running ${listed(named("Running"))}`,
    named("Waiting").length > 0 && `${named("Waiting").length} waiting`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Place} place
 * @param {string} name
 * @param {string} remark
 * @param {number | undefined} oldest The first column.
 */
function heading(place, name, remark, oldest) {
  const anew = { job: null, slot: null };

  return h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("a.back", { href: jobLink(name) }, icon("left"), "The job"),
      h("h1", {}, `The chain of ${name}`),
      h("p.faint", {}, remark),
    ),
    parts.segments("Move in time", [
      {
        href: linkTo(place, { ...anew, until: oldest && oldest - 1 }),
        isCurrent: false,
        content: [icon("left"), "Earlier"],
      },
      {
        href: linkTo(place, { ...anew, until: null }),
        isCurrent: !place.query.has("until"),
        content: ["Newest"],
      },
    ]),
  );
}

/**
 * The cell that the address names. Otherwise the first to have failed in the newest column that has
 * a run, or the top one that the grid shows anyway: a row that it shows only for being chosen would
 * go at the next click, and move the others from under the pointer.
 * @param {Place} place
 * @param {Cell[][]} rows
 */
function findFocal(place, rows) {
  const { query } = place;
  const named = rows[0].findIndex((cell) => String(cell.column) === query.get("slot"));
  const index =
    named >= 0 ? named : rows[0].findLastIndex((_, at) => rows.some((row) => row[at].run));
  const cells = rows.flatMap((row) => row.at(index) ?? []);

  return (
    cells.find((cell) => cell.job.job === query.get("job")) ??
    cells.find((cell) => cell.look[0] === "bad") ??
    filterRows(place, rows).shown[0]?.at(index) ??
    cells[0]
  );
}

/** @type {View} */
export const chainView = {
  period: 2000,

  async load(place) {
    const name = jobOf(place, "chains") ?? "";
    const count = innerWidth < 700 ? 5 : 10;
    /** @type {[ChainSummary, ...ChainJob[]]} */
    const [summary, ...jobs] = await ask("chain", {
      job: name,
      columns: count,
      until: place.query.get("until"),
    });
    const columns = columnsOf(summary, jobs, count);
    const title = `The chain of ${name}`;
    const facts = [
      summary.is_cut ? `The nearest ${jobs.length} jobs` : counted(jobs.length, "job"),
      !summary.keeps_history && "no history is kept (--state none)",
    ];

    // A chain that has neither slots nor runs still has a graph.
    const rows = [...cellsOf(summary, jobs, columns.length ? columns : [0]).values()];
    const focal = findFocal(place, rows);
    const column = rows.flatMap((row) => row.filter((cell) => cell.column === focal.column));
    const isOpen = columns.length > 0 && place.query.get("job") === focal.job.job;
    const log =
      isOpen && focal.run?.started ? await loadLog(focal.job.job, focal.run.id) : undefined;
    const graph = chainGraph(column, isOpen ? focal.job.job : undefined, (cell) =>
      linkOf(place, cell),
    );
    const slots = columns.length
      ? gridPanel(place, rows, focal)
      : h(
          "section.card",
          {},
          parts.blank(place.query.has("until") ? "No earlier runs are kept" : "No runs yet"),
        );
    const hint = h(
      "aside.cell.hint.card",
      {},
      parts.blank(
        "Choose a cell",
        h(
          "p",
          {},
          "It shows the run, or what the job waits for. The arrow keys move between cells.",
        ),
      ),
    );

    return {
      title,
      content: [
        heading(place, name, facts.filter(Boolean).join(" · "), columns[0]),
        parts.panel(
          "Graph",
          columns.length > 0 && h("span.verdict-line", {}, verdict(column)),
          graph,
        ),
        h("div.chain", {}, slots, isOpen ? cellPanel(place, focal, log, summary) : hint),
      ],
    };
  },
};
