// A job's list of runs: which page of it the address asks for, and how it is drawn.

/** @import { Place, Run } from "./types.js" */

import { Refusal, ask, memo, tolerate } from "./api.js";
import { h } from "./dom.js";
import { counted, duration, lengthOf, moment, slotText } from "./format.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const RUNS = 60;

/**
 * @typedef {object} History
 * @property {Run[]} newest With those that have not ended.
 * @property {Run[]} shown
 * @property {boolean} isNewest Whether those are the same.
 * @property {boolean} hasOlder
 * @property {Refusal | undefined} trouble
 */

/** @type {ReturnType<typeof memo<Run[] | Refusal>>[]} */
const [rememberNewest, rememberOlder] = [memo(5000), memo(5000)];

/**
 * The stored runs, below those that have not ended or that no store has.
 * @param {{ last: Run | null, runs: Run[] }} job
 * @param {Run[]} stored
 */
function withLiveRuns(job, stored) {
  const runs = [...stored, ...(job.last && stored.length === 0 ? [job.last] : []), ...job.runs];

  return [...new Map(runs.map((run) => [run.id, run])).values()].sort((a, b) => b.id - a.id);
}

/**
 * The address may name a page by `before`, and narrow it to one bar of the timeline by `status` and
 * `oldest`. Without those, it gets a page that has its `run`.
 * @param {Place} place
 * @param {{ job: string, last: Run | null, runs: Run[] }} job
 * @param {unknown} news Changes when a run has begun or ended.
 * @returns {Promise<History>}
 */
export async function loadHistory({ query }, job, news) {
  /** @param {Record<string, unknown>} filter */
  const read = (filter) =>
    ask("api/v1/runs", { job: job.job, limit: RUNS + 1, ...filter }).catch(tolerate);
  const first = await rememberNewest(news, () => read({}));
  const trouble = first instanceof Refusal ? first : undefined;
  const stored = first instanceof Refusal ? [] : first;
  const newest = withLiveRuns(job, stored.slice(0, RUNS));
  const run = Number(query.get("run"));
  const isFarBack =
    stored.length > RUNS &&
    run > 0 &&
    run <= stored[RUNS].id &&
    !newest.some(({ id }) => id === run);
  const filter = {
    before: query.get("before") ?? (isFarBack && run + 1),
    status: query.get("status"),
  };

  if (!filter.before)
    return { newest, shown: newest, isNewest: true, hasOlder: stored.length > RUNS, trouble };

  const page = await rememberOlder([news, filter], () => read(filter));
  if (page instanceof Refusal)
    return { newest, shown: [], isNewest: false, hasOlder: false, trouble: page };

  const older = page.filter(({ id }) => id >= Number(query.get("oldest")));
  query.set("before", String(filter.before));
  return {
    newest,
    shown: older.slice(0, RUNS),
    isNewest: false,
    hasOlder: older.length > RUNS,
    trouble,
  };
}

/**
 * @param {Place} place
 * @param {Run} run
 * @param {boolean} namesNodes
 */
function item(place, run, namesNodes) {
  const length = lengthOf(run);
  const remarks = [
    run.count > 1 && counted(run.count, "slot"),
    run.has_slot && run.cause !== "schedule" && `for ${slotText(run.due)}`,
    run.attempt > 1 && `attempt ${run.attempt}`,
    run.by && `by ${run.by}`,
    namesNodes && run.node,
  ];

  return h(
    "a",
    {
      href: linkTo(place, { run: run.id }),
      "data-key": run.id,
      "aria-current": String(run.id) === place.query.get("run") && "true",
    },
    parts.runBadge(run),
    h(
      "span",
      {},
      moment(run.started ?? run.ready),
      " ",
      h("span.faint", {}, remarks.filter(Boolean).join(" · ")),
    ),
    h("span.faint", {}, length !== null && duration(length)),
  );
}

/**
 * @param {Place} place
 * @param {string} job
 * @param {History} history
 */
export function historyPanel(place, job, { shown, isNewest, hasOlder, trouble }) {
  const namesNodes = parts.nodesDiffer(shown);
  const paging = h(
    "div.paging",
    {},
    !isNewest && h("a", { href: jobLink(job) }, "Newest"),
    hasOlder && h("a", { href: linkTo(place, { before: shown.at(-1)?.id, run: null }) }, "Older"),
  );

  return parts.panel(
    "History",
    paging,
    trouble && h("p.aside", {}, trouble.message),
    place.query.has("oldest") && h("p.aside", {}, "Only the runs of one bar of the timeline"),
    shown.length
      ? h(
          "nav.history",
          { "aria-label": "Runs" },
          shown.map((run) => item(place, run, namesNodes)),
        )
      : !trouble && parts.blank(isNewest ? "No runs yet" : "No older runs are kept"),
  );
}
