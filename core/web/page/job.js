// One job: its figures, its history, a run's output, its links and its settings.

/** @import { JobDetails, Place, Run, View } from "./types.js" */
/** @import { Child } from "./dom.js" */

import { Refusal, ask, askJob, memo } from "./api.js";
import { h } from "./dom.js";
import { durationChart, typicalLength } from "./durations.js";
import { FAILURES, counted, duration, lengthOf, moment, plainOutput } from "./format.js";
import { icon } from "./icons.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const RUNS = 60;
const MOST_LINKS = 40;

/** @typedef {Run & { output: string }} Log */

/** @type {ReturnType<typeof memo<Run[] | Refusal>>} */
const rememberHistory = memo(5000);

/** @type {ReturnType<typeof memo<Log | Refusal>>} */
const rememberLog = memo(60_000);

/**
 * Lets the rest of the view stand when the daemon cannot tell one part of it.
 * @param {unknown} error
 */
function tolerate(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {(Child | Child[])[]} content
 */
function panel(title, aside, ...content) {
  return h(
    "section.card",
    { "data-key": title },
    h("header", {}, h("h2", {}, title), aside),
    ...content,
  );
}

/** @param {JobDetails} job */
function heading(job) {
  return h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("a.back", { href: "#/" }, icon("left"), "Jobs"),
      h("div.title", {}, h("h1", {}, job.job), parts.jobBadge(job)),
      h("p.faint", {}, [job.description, job.schedule].filter(Boolean).join(" · ")),
    ),
    parts.jobActions(job, false),
  );
}

/**
 * @param {JobDetails} job
 * @param {Run[]} runs
 */
function figures(job, runs) {
  const { last, next } = job;
  const good = runs.filter((run) => run.status === "ok").length;
  const judged = good + runs.filter((run) => FAILURES.includes(run.status)).length;
  const typical = typicalLength(runs);
  /** @type {(label: string, value: Child, detail: Child) => Element} */
  const figure = (label, value, detail) =>
    h(
      "div",
      {},
      h("dt.label", {}, label),
      h("dd", {}, h("strong", {}, value || "—"), h("div.detail", {}, detail)),
    );

  return h(
    "dl.figures.card",
    {},
    job.runs[0]
      ? figure(
          "Now",
          parts.liveProgress(job.runs[0]),
          job.runs.length > 1 && `and ${job.runs.length - 1} more`,
        )
      : figure(
          "Last run",
          last && parts.when(last.finished ?? last.ready),
          last?.message ?? (last && parts.STATUS_WORDS[last.status]),
        ),
    figure("Next run", next && parts.when(next), next ? moment(next) : parts.whyNoNextRun(job)),
    figure(
      "Succeeded",
      judged > 0 && `${Math.floor((100 * good) / judged)}%`,
      judged > 0 && `${good} of ${counted(judged, "run")}`,
    ),
    figure(
      "Typical duration",
      typical !== undefined && duration(typical),
      good > 0 && `median of ${counted(good, "good run")}`,
    ),
  );
}

/**
 * @param {Place} place
 * @param {Run[]} runs
 * @param {number | undefined} chosen
 * @param {Refusal | false} trouble
 */
function historyPanel(place, runs, chosen, trouble) {
  const namesNodes = parts.nodesDiffer(runs);
  const items = runs.map((run) => {
    const length = lengthOf(run);
    const remarks = [
      run.count > 1 && counted(run.count, "slot"),
      run.has_slot && run.cause !== "schedule" && `for ${moment(run.due)}`,
      run.attempt > 1 && `attempt ${run.attempt}`,
      namesNodes && run.node,
    ];

    return h(
      "a",
      {
        href: linkTo(place, { run: run.id }),
        "data-key": run.id,
        "aria-current": run.id === chosen && "true",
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
  });
  const paging = h(
    "div.paging",
    {},
    place.query.has("before") &&
      h("a", { href: linkTo(place, { before: null, run: null }) }, "Newest"),
    runs.length >= RUNS &&
      h("a", { href: linkTo(place, { before: runs[runs.length - 1].id, run: null }) }, "Older"),
  );

  return panel(
    "History",
    paging,
    trouble && h("p.aside", {}, trouble.message),
    items.length ? h("nav.history", { "aria-label": "Runs" }, items) : parts.blank("No runs yet"),
  );
}

/**
 * A run's slot, params and results.
 * @param {Run} run
 */
function runValues(run) {
  /** @type {(kind: string, values: Record<string, string>) => [string, Child][]} */
  const rowsOf = (kind, values) =>
    Object.entries(values).map(([name, value]) => [`${kind} ${name}`, h("code", {}, value)]);
  const rows = [...rowsOf("Param", run.params), ...rowsOf("Result", run.results)];

  if (run.has_slot) rows.unshift(["Slot", h("time", { datetime: run.due }, moment(run.due))]);
  return rows.length > 0 && h("div.values", { tabindex: 0 }, definitions(rows));
}

/** @param {Log | Refusal | undefined} log */
function outputPanel(log) {
  if (!log)
    return panel(
      "Output",
      null,
      parts.blank("Nothing to show", h("p", {}, "A run's output appears here as it is printed.")),
    );
  if (log instanceof Refusal)
    return panel("Output", null, parts.blank("Nothing to show", h("p", {}, log.message)));

  const isLive = log.status === "running";
  const facts = [
    `Run ${log.id}`,
    log.cause,
    log.by && `by ${log.by}`,
    log.node && `on ${log.node}`,
    moment(log.started ?? log.ready),
  ];
  const nothing = h(
    "span.faint",
    {},
    isLive ? "No output yet." : log.started ? "It printed nothing." : "It did not start.",
  );

  return panel(
    "Output",
    h(
      "span.facts",
      {},
      h("span.faint", {}, facts.filter(Boolean).join(" · ")),
      parts.runBadge(log),
    ),
    log.message && h("p.aside", { "data-tone": parts.toneOf(log.status) }, log.message),
    runValues(log),
    h(
      "pre.output",
      { "data-key": log.id, tabindex: 0, role: "region", "aria-label": "Output" },
      plainOutput(log.output) || nothing,
    ),
  );
}

/** @param {[string, Child | Child[]][]} rows */
function definitions(rows) {
  return h(
    "dl.settings",
    {},
    rows.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @param {JobDetails} job */
function linksPanel(job) {
  /** @type {[string, string[]][]} */
  const groups = [
    ["Follows", job.after],
    ["Leads to", job.followers],
    ["On failure, runs", job.on_failure],
    ["Handles failures of", job.handles],
  ];
  /** @param {string[]} names */
  const chips = (names) =>
    h(
      "div.chips",
      {},
      names
        .slice(0, MOST_LINKS)
        .map((name) => h("a.chip", { href: jobLink(name) }, h("span", {}, name))),
      names.length > MOST_LINKS && `and ${names.length - MOST_LINKS} more`,
    );
  const linked = groups.filter(([, names]) => names.length > 0);

  return (
    linked.length > 0 &&
    panel("Linked jobs", null, definitions(linked.map(([label, names]) => [label, chips(names)])))
  );
}

/**
 * A value much as the file would have it.
 * @param {unknown} value
 * @returns {string}
 */
function spell(value) {
  if (Array.isArray(value))
    return value.length === 1 ? spell(value[0]) : `[${value.map(spell).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  return Object.entries(value)
    .map(([key, item]) => `${key}: ${spell(item)}`)
    .join("\n");
}

/** @param {Record<string, unknown>} values */
function settings(values) {
  return definitions(
    Object.entries(values).map(([name, value]) => [name, h("code", {}, spell(value))]),
  );
}

/**
 * The stored runs, below those that have not ended or that no store has.
 * @param {JobDetails} job
 * @param {Run[]} stored
 */
function withLiveRuns(job, stored) {
  const runs = [...stored, ...(job.last && stored.length === 0 ? [job.last] : []), ...job.runs];

  return [...new Map(runs.map((run) => [run.id, run])).values()].sort((a, b) => b.id - a.id);
}

/**
 * @param {JobDetails} job
 * @param {number} run
 * @param {unknown} news
 */
function loadLog(job, run, news) {
  const fetcher = () => askJob(job.job, "/logs", { run }).catch(tolerate);

  return job.runs.some(({ id }) => id === run) ? fetcher() : rememberLog([run, news], fetcher);
}

/** @type {View} */
export const jobView = {
  period: 1000,

  async load(place) {
    const before = place.query.get("before");
    /** @type {JobDetails} */
    const job = await askJob(decodeURIComponent(place.path.slice("/jobs/".length)));
    const news = [job.job, before, job.last?.id, job.runs.map((run) => run.started)];
    const history = await rememberHistory(news, () =>
      ask("api/v1/runs", { job: job.job, before, limit: RUNS }).catch(tolerate),
    );
    const stored = history instanceof Refusal ? [] : history;
    const runs = before ? stored : withLiveRuns(job, stored);
    const chosen =
      Number(place.query.get("run")) || (runs.find((run) => run.started) ?? runs.at(0))?.id;
    const log = chosen ? await loadLog(job, chosen, news) : undefined;
    const work = panel(
      "Work",
      h("span.faint", {}, "*** stands for a secret"),
      settings({ plugin: job.plugin, ...job.options }),
    );

    return {
      title: job.job,
      content: [
        heading(job),
        figures(job, runs),
        panel(
          "Duration",
          null,
          durationChart(runs, chosen, (run) => linkTo(place, { run: run.id })),
        ),
        h(
          "div.runs",
          {},
          historyPanel(place, runs, chosen, history instanceof Refusal && history),
          outputPanel(log),
        ),
        h(
          "div.pair",
          {},
          h("div.stack", {}, linksPanel(job), work),
          panel("Settings", null, settings(job.settings)),
        ),
      ],
    };
  },
};
