// The first view: a verdict, then every job with the failing ones on top.

/** @import { Place, Row, Run, Summary, View } from "./types.js" */
/** @import { IconName } from "./icons.js" */

import { ask, memo } from "./api.js";
import { jobActions } from "./buttons.js";
import { h } from "./dom.js";
import { FAILURES, counted, duration, lengthOf, slotText } from "./format.js";
import { icon } from "./icons.js";
import { lastDay, refreshLastDay } from "./last-day.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const ROWS = 50;
const RECENT = 20;

/** @type {Record<string, string>} */
const FILTER_HINTS = { running: "Running, or waiting to", paused: "Paused or disabled" };

/** @type {ReturnType<typeof memo<Map<string, Row>>>} */
const rememberPasts = memo(30_000);

/**
 * Its tone, its icon and its words.
 * @param {Summary} summary
 * @returns {[string, IconName, string]}
 */
function judge({ in_file: { failing }, is_known }) {
  if (failing)
    return ["bad", "missed", `${counted(failing, "job")} ${failing === 1 ? "is" : "are"} failing`];
  if (!is_known) return ["warn", "warning", "The jobs' state is not known"];
  return ["good", "ok", "No job is failing"];
}

/**
 * @param {Place} place
 * @param {Summary} summary
 */
function verdict(place, summary) {
  const { in_file: counts, keeps_history, is_known } = summary;
  const [tone, name, heading] = judge(summary);
  const facts = [
    `${counted(counts.all, "job")} in all`,
    !keeps_history && "no history is kept (--state none)",
  ];

  return h(
    "section.verdict.card",
    { "data-tone": tone },
    h("span.emblem", {}, icon(name)),
    h("div", {}, h("h1", {}, heading), h("p.faint", {}, facts.filter(Boolean).join(" · "))),
    keeps_history && is_known && lastDay(place),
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
 * @param {Row | undefined} past
 * @param {boolean} namesNodes
 */
function lastRun(job, past, namesNodes) {
  const run = job.runs[0] ?? job.last;

  const failure = job.failing && parts.describeFailure(job, past?.failure);

  if (!run)
    return [
      h("span.faint", {}, "Never"),
      failure && h("div.detail.bad", { title: failure }, failure),
    ];

  const length = lengthOf(run);
  const node = namesNodes && run.node && `on ${run.node}`;
  const more = job.runs.length > 1 && `and ${job.runs.length - 1} more`;
  const ending =
    job.runs.length === 0 && job.has_failed && !FAILURES.includes(run.status) && run.status;
  const took = job.runs.length === 0 && length !== null && `took ${duration(length)}`;
  const detail = [ending, failure || took, node, more].filter(Boolean).join(" · ");

  return [
    job.runs[0] ? parts.liveProgress(job.runs[0]) : parts.when(run.finished ?? run.ready),
    detail && h(failure ? "div.detail.bad" : "div.detail", { title: detail }, detail),
  ];
}

/**
 * @param {Row} job
 * @param {Row | undefined} past The same job, with what the history has of it.
 * @param {boolean} namesNodes
 * @param {boolean} isKnown If not, a job that has no runs here may still have had some.
 */
function row(job, past, namesNodes, isKnown) {
  const isBlank = !isKnown && !job.last && job.runs.length === 0;
  const recent = past?.recent?.length ? past.recent : job.last ? [job.last] : [];
  const next = job.next
    ? [parts.when(job.next), h("div.detail", {}, slotText(job.next))]
    : [h("span.faint", { title: parts.whyNoNextRun(job) }, job.paused ? "Paused" : "—")];

  return h(
    "tr",
    { "data-key": job.job, "data-failing": job.failing },
    h("td.state", {}, isBlank ? parts.badge("quiet", "idle", "Unknown") : parts.jobBadge(job)),
    h(
      "th.name",
      { scope: "row" },
      h("a", { href: jobLink(job.job), title: job.description }, job.job),
      h("div.detail", { title: job.schedule }, job.schedule),
      job.paused && h("div.detail.warn", {}, parts.describePause(job)),
    ),
    h("td.recent", {}, strip(recent)),
    h("td.last", {}, isBlank ? h("span.faint", {}, "—") : lastRun(job, past, namesNodes)),
    h("td.next", {}, next),
    h("td.controls", {}, jobActions(job, true)),
  );
}

/**
 * @param {Row[]} jobs
 * @param {Map<string, Row>} pasts
 * @param {boolean} isKnown
 */
function table(jobs, pasts, isKnown) {
  const namesNodes = parts.nodesDiffer(
    jobs.flatMap((job) => [job.last, ...job.runs, ...(pasts.get(job.job)?.recent ?? [])]),
  );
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
      jobs.map((job) => row(job, pasts.get(job.job), namesNodes, isKnown)),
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
    if (summary.keeps_history) await refreshLastDay(summary.news);

    // The history is read only when a run has begun or ended.
    const news = jobs.map((job) => [
      job.job,
      job.last?.id,
      job.last?.count,
      job.runs.map((run) => run.started),
    ]);
    const pasts = await rememberPasts(news, async () => {
      /** @type {[Summary, ...Row[]]} */
      const [, ...rows] = await ask("overview", { ...selection, recent: RECENT });
      return new Map(rows.map((past) => [past.job, past]));
    });
    const list = h(
      "section.card",
      {},
      parts.pager(place, summary),
      jobs.length ? table(jobs, pasts, summary.is_known) : parts.noJobMatches(),
      parts.pager(place, summary),
    );

    return {
      title: summary.in_file.failing ? `${summary.in_file.failing} failing` : "Jobs",
      content: [verdict(place, summary), toolbar(place, summary), list],
    };
  },
};
