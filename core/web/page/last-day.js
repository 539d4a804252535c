// What has gone wrong in the last 24 hours, in all jobs.

/** @import { Failures, Place, Tally } from "./types.js" */

import { ask } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { jobLink, linkTo } from "./place.js";

const MOST_CHIPS = 6;

/** Failures also leave the 24 hours, with no run to announce it. */
const LIFETIME = 30_000;

/** Counting can read all history, so the daemon then gets this many times as long for other work. */
const COURTESY = 10;

/** How long a view waits for the count, before it is drawn with the last one. */
const MOST_WAIT = 150;

const state = { news: -1, asked: 0, notBefore: 0, failures: /** @type {Failures | null} */ (null) };

/** @param {number} news */
async function count(news) {
  Object.assign(state, { news, asked: performance.now(), notBefore: Infinity });
  state.failures = await ask("failures").catch(() => null);
  if (!state.failures) state.news = -1;
  state.notBefore = performance.now() + COURTESY * (performance.now() - state.asked);
}

/** @param {number} news Changes when a run has ended. */
export async function refreshLastDay(news) {
  const time = performance.now();

  if (time < state.notBefore || (news === state.news && time < state.asked + LIFETIME)) return;
  await Promise.race([count(news), new Promise((resolve) => setTimeout(resolve, MOST_WAIT))]);
}

/** @param {Tally} tally */
function describe({ runs, missed_slots, is_pruned }) {
  const parts = [
    runs && `${counted(runs, "run")} went wrong`,
    missed_slots &&
      `${counted(missed_slots, "slot")} ${missed_slots === 1 ? "was" : "were"} missed`,
  ];

  return `${is_pruned ? "At least " : ""}${parts.filter(Boolean).join(" and ")}`;
}

/** @param {Failures["jobs"][number]} job */
function chip(job) {
  return h(
    "a.chip",
    { href: jobLink(job.job, job.newest), title: describe(job), "data-key": job.job },
    h("span", {}, job.job),
    h("b", {}, `×${(job.runs + job.missed_slots).toLocaleString()}${job.is_pruned ? "+" : ""}`),
  );
}

/** @param {Place} place */
export function lastDay(place) {
  const { failures } = state;

  if (!failures) return null;

  const shown = place.query.has("failures") ? failures.jobs : failures.jobs.slice(0, MOST_CHIPS);
  const rest = failures.job_count - shown.length;
  const href = shown.length < failures.jobs.length && linkTo(place, { failures: "all" });
  return h(
    "div.last-day",
    {},
    h("h2.label", {}, "Last 24 hours"),
    h(
      "p",
      {},
      failures.job_count
        ? `${describe(failures)}, in ${counted(failures.job_count, "job")}`
        : "No run went wrong",
    ),
    h(
      "div.chips",
      {},
      shown.map(chip),
      rest > 0 && h("a.more", { href }, `and ${rest.toLocaleString()} more`),
    ),
  );
}
