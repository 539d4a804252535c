// The first view: a verdict, then every job with the failing ones on top.

/** @import { Place, Row, Run, Summary, View } from "./types.js" */

import { ask, memo } from "./api.js";
import { h } from "./dom.js";
import { DAY, FAILURES, counted, duration, lengthOf, moment, now } from "./format.js";
import { icon } from "./icons.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const ROWS = 50;
const RECENT = 20;
const MOST_FAILURES = 200;
const MOST_CHIPS = 6;

/** @type {Record<string, string>} */
const FILTER_HINTS = { running: "Running, or waiting to", paused: "Paused or disabled" };

/** @type {ReturnType<typeof memo<Map<string, Run[]>>>} */
const rememberStrips = memo(30_000);

/** The newest failures of any job. Finding them can read all history, so no view waits for it. */
const failures = { key: "", until: 0, runs: /** @type {Run[] | null} */ (null) };

/** @param {string} key Changes when there is reason to think that they have. */
async function refreshFailures(key) {
  const began = performance.now();

  if (began < failures.until + (key === failures.key ? 30_000 : 0)) return;
  Object.assign(failures, { key, until: Infinity });
  failures.runs = await ask("api/v1/runs", { status: FAILURES.join(), limit: MOST_FAILURES }).catch(
    () => null,
  );
  failures.until = performance.now() + 20 * (performance.now() - began);
}

/** @param {Run[]} newest */
function lastDay(newest) {
  const runs = newest.filter((run) => Date.parse(run.finished ?? run.ready) > now() - DAY);
  const jobs = [...Map.groupBy(runs, (run) => run.job)];
  const count = `${runs.length === MOST_FAILURES ? "At least " : ""}${counted(runs.length, "run")}`;
  const chips = jobs
    .slice(0, MOST_CHIPS)
    .map(([job, its]) =>
      h(
        "a.chip",
        { href: jobLink(job, its[0].id), title: parts.describeRun(its[0]), "data-key": job },
        h("span", {}, job),
        h("b", {}, `×${its.length}`),
      ),
    );

  return h(
    "div.last-day",
    {},
    h("h2.label", {}, "Last 24 hours"),
    h(
      "p",
      {},
      runs.length ? `${count} went wrong, in ${counted(jobs.length, "job")}` : "No run went wrong",
    ),
    h(
      "div.chips",
      {},
      chips,
      jobs.length > MOST_CHIPS && h("span.faint", {}, `and ${jobs.length - MOST_CHIPS} more`),
    ),
  );
}

/** @param {Summary} summary */
function verdict({ in_file: counts, keeps_history }) {
  const facts = [
    `${counted(counts.all, "job")} in all`,
    !keeps_history && "no history is kept (--state none)",
  ];
  const heading = counts.failing
    ? `${counted(counts.failing, "job")} ${counts.failing === 1 ? "is" : "are"} failing`
    : "No job is failing";

  return h(
    "section.verdict.card",
    { "data-tone": counts.failing ? "bad" : "good" },
    h("span.emblem", {}, icon(counts.failing ? "missed" : "ok")),
    h("div", {}, h("h1", {}, heading), h("p.faint", {}, facts.filter(Boolean).join(" · "))),
    failures.runs && lastDay(failures.runs),
  );
}

/**
 * @param {Place} place
 * @param {Summary} summary
 */
function toolbar(place, summary) {
  const choices = Object.entries(summary.found).map(([show, count]) => ({
    href: linkTo(place, { show: show === "all" ? null : show, page: null }),
    title: FILTER_HINTS[show],
    isCurrent: show === (place.query.get("show") ?? "all"),
    content: [show[0].toUpperCase() + show.slice(1), h("small", {}, count.toLocaleString())],
  }));

  return h("div.toolbar", {}, parts.searchBox(place), parts.segments("Filter", choices));
}

/** @param {Run[]} runs Newest first. */
function strip(runs) {
  const tally = [...Map.groupBy(runs, (run) => run.status)].map(
    ([status, its]) => `${its.length} ${status}`,
  );
  const cells = runs.map((run) =>
    h("a", {
      href: jobLink(run.job, run.id),
      title: parts.describeRun(run),
      tabindex: -1,
      "data-tone": parts.toneOf(run.status),
    }),
  );

  return h(
    "div.strip",
    { role: "img", "aria-label": `Recent runs: ${tally.join(", ") || "none"}` },
    Array.from({ length: RECENT - runs.length }, () => h("span")),
    cells.reverse(),
  );
}

/**
 * @param {Row} job
 * @param {boolean} namesNodes
 */
function lastRun(job, namesNodes) {
  const run = job.runs[0] ?? job.last;

  if (!run) return [h("span.faint", {}, "Never")];

  const length = lengthOf(run);
  const node = namesNodes && run.node && `on ${run.node}`;
  const more = job.runs.length > 1 && `and ${job.runs.length - 1} more`;
  const reason = job.last && (job.last.message ?? parts.STATUS_WORDS[job.last.status]);
  const failure = job.failing && reason && (job.runs.length ? `last time: ${reason}` : reason);
  const took = job.runs.length === 0 && length !== null && `took ${duration(length)}`;
  const detail = [failure || took, node, more].filter(Boolean).join(" · ");

  return [
    job.runs[0] ? parts.liveProgress(job.runs[0]) : parts.when(run.finished ?? run.ready),
    detail && h(failure ? "div.detail.bad" : "div.detail", { title: detail }, detail),
  ];
}

/**
 * @param {Row} job
 * @param {Run[]} recent
 * @param {boolean} namesNodes
 */
function row(job, recent, namesNodes) {
  const next = job.next
    ? [parts.when(job.next), h("div.detail", {}, moment(job.next))]
    : [h("span.faint", { title: parts.whyNoNextRun(job) }, job.paused ? "Paused" : "—")];

  return h(
    "tr",
    { "data-key": job.job, "data-failing": job.failing },
    h("td.state", {}, parts.jobBadge(job)),
    h(
      "th.name",
      { scope: "row" },
      h("a", { href: jobLink(job.job), title: job.description }, job.job),
      h("div.detail", { title: job.schedule }, job.schedule),
    ),
    h("td.recent", {}, strip(recent)),
    h("td.last", {}, lastRun(job, namesNodes)),
    h("td.next", {}, next),
    h("td.controls", {}, parts.jobActions(job, true)),
  );
}

/**
 * @param {Row[]} jobs
 * @param {Map<string, Run[]>} strips
 */
function table(jobs, strips) {
  const namesNodes = parts.nodesDiffer(jobs.flatMap((job) => [job.last, ...job.runs]));
  const headings = {
    state: "Status",
    name: "Job",
    recent: "Recent runs",
    last: "Last run",
    next: "Next run",
    controls: "Actions",
  };

  return h(
    "table.jobs",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        Object.entries(headings).map(([column, text]) => h(`th.${column}`, { scope: "col" }, text)),
      ),
    ),
    h(
      "tbody",
      {},
      jobs.map((job) => row(job, strips.get(job.job) ?? [], namesNodes)),
    ),
  );
}

/** @type {View} */
export const overview = {
  period: 1000,

  async load(place) {
    const { search, show, page } = Object.fromEntries(place.query);
    const selection = { search, show, page, rows: ROWS };
    /** @type {[Summary, ...Row[]]} */
    const [summary, ...jobs] = await ask("overview", selection);

    if (summary.in_file.all === 0) return { title: "No jobs", content: [parts.noJobsYet()] };
    if (summary.keeps_history) refreshFailures(String(summary.in_file.failing));

    // The history is read only when a run has begun or ended.
    const news = jobs.map((job) => [job.job, job.last?.id, job.runs.map((run) => run.started)]);
    const strips = await rememberStrips(news, async () => {
      /** @type {[Summary, ...Row[]]} */
      const [, ...rows] = await ask("overview", { ...selection, recent: RECENT });
      return new Map(
        rows.map(({ job, recent, last }) => [job, recent?.length ? recent : last ? [last] : []]),
      );
    });
    const list = h(
      "section.card",
      {},
      jobs.length ? table(jobs, strips) : parts.noJobMatches(),
      parts.pager(place, summary),
    );

    return {
      title: summary.in_file.failing ? `${summary.in_file.failing} failing` : "Jobs",
      content: [verdict(summary), toolbar(place, summary), list],
    };
  },
};
