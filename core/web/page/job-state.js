// What a job is in the middle of: a pause, a wait, a backfill and the like.

/** @import { Backfill, JobDetails, Wait } from "./types.js" */
/** @import { Child } from "./dom.js" */

import { h } from "./dom.js";
import { bytes, counted, moment, slotText } from "./format.js";
import { STATUS_WORDS, definitions, describePause, panel } from "./parts.js";
import { jobLink } from "./place.js";

const MOST_FAILED = 5;

const BACKFILL_WORDS = {
  going: "Going",
  held: "Held by a pause",
  finished: "Finished",
  cancelled: "Cancelled",
  rescheduled: "Ended by a change of schedule",
};

const WATCHER_WORDS = {
  watching: "Watching",
  full: "Waits until its events have had their runs",
  failing: "Failing, and started again after a delay",
  off: "Not watching on this node",
};

/** @param {JobDetails} job */
function describeLateness({ settings }) {
  const limits = ["warn-after", "expect-success"].filter(
    (key) => settings[key] && settings[key] !== "none",
  );

  return h(
    "span.bad",
    {},
    `It is past its ${limits.map((key) => `${key} of ${settings[key]}`).join(", or its ") || "usual duration"}.`,
  );
}

/** @param {Wait} wait */
export function describeWait({ leader, due, reason }) {
  return h(
    "div",
    {},
    h("a.link", { href: jobLink(leader) }, leader),
    due && ` for ${slotText(due)}`,
    h("span.faint", {}, `: ${reason}`),
  );
}

/**
 * @param {string} job
 * @param {Backfill} backfill
 */
function describeBackfill(job, { phase, begun, total, asked, failures, failed }) {
  const percent = Math.floor((100 * begun) / total);
  const meter = {
    role: "progressbar",
    "aria-label": `Backfill of ${job}`,
    "aria-valuenow": percent,
  };
  const links = failed
    .slice(0, MOST_FAILED)
    .map((run) =>
      h(
        "a.chip",
        { href: jobLink(run.job, run.id) },
        `${run.job} for ${slotText(run.due)}`,
        h("b", {}, STATUS_WORDS[run.status]),
      ),
    );

  return h(
    "div.backfill",
    {},
    h(
      "p",
      {},
      `${BACKFILL_WORDS[phase]}: ${begun.toLocaleString()} of ${counted(total, "slot")} begun`,
      failures > 0 && `, and ${counted(failures, "run")} did not succeed`,
      h("span.faint", {}, ` · asked for ${moment(asked)}`),
    ),
    (phase === "going" || phase === "held") &&
      h("div.meter", meter, h("div", { style: `width: ${percent}%` })),
    links.length > 0 && h("div.chips", {}, links),
  );
}

/**
 * @param {string} job
 * @param {NonNullable<JobDetails["checkpoint"]>} checkpoint
 */
function describeCheckpoint(job, { run, size, in_doubt }) {
  return h(
    "div",
    {},
    `${bytes(size)}, saved by `,
    h("a.link", { href: jobLink(job, run) }, `run ${run}`),
    in_doubt &&
      h(
        "div.bad",
        {},
        "The job's options have changed since. Keep or clear it with `rota checkpoint`.",
      ),
  );
}

/** @param {JobDetails} job */
export function statePanel(job) {
  const waits = job.waiting_for.filter((wait) => job.open_rounds > 0 || wait.state !== "scheduled");
  /** @type {[string, Child | Child[]][]} */
  const rows = [
    ["Late", job.late && describeLateness(job)],
    ["Pause", job.paused && describePause(job)],
    [
      "Watcher",
      job.watcher && [
        WATCHER_WORDS[job.watcher],
        job.watcher_error && h("div.bad", {}, job.watcher_error),
      ],
    ],
    ["Waits for", waits.length > 0 && waits.map(describeWait)],
    ["Backfill", job.backfill && describeBackfill(job.job, job.backfill)],
    ["Checkpoint", job.checkpoint && describeCheckpoint(job.job, job.checkpoint)],
  ];
  const known = rows.filter(([, value]) => value);

  return known.length > 0 && panel("State", null, definitions(known));
}
