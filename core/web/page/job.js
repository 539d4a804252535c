// One job: its figures, its history and one of its runs.

/** @import { JobDetails, Log, Place, Row, Run, Summary, View } from "./types.js" */
/** @import { Child } from "./dom.js" */
/** @import { History } from "./history.js" */

import { Refusal, ask, askJob, memo, tolerate } from "./api.js";
import { canRunAgain, cancelButton, jobActions, rerunButton } from "./buttons.js";
import { h } from "./dom.js";
import { durationChart, typicalLength } from "./durations.js";
import { FAILURES, counted, duration, moment } from "./format.js";
import { historyPanel, loadHistory } from "./history.js";
import { icon } from "./icons.js";
import { jobSettings } from "./job-settings.js";
import { statePanel } from "./job-state.js";
import * as parts from "./parts.js";
import { chainLink, jobLink, jobOf, linkTo } from "./place.js";
import { loadLog, runFacts, runOutput, runValues } from "./run.js";

/** @type {ReturnType<typeof memo<[Summary, ...Row[]]>>} */
const rememberRow = memo(3000);

/**
 * @param {string} name
 * @param {(Row & JobDetails) | undefined} job Undefined if it has left the file.
 */
function heading(name, job) {
  const isChained = job && job.after.length + job.followers.length > 0;
  const about = job
    ? [job.description, job.schedule]
    : ["It is no longer in the file. Its history is still kept."];

  return h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("a.back", { href: "#/" }, icon("left"), "Jobs"),
      h("div.title", {}, h("h1", {}, name), job && parts.jobBadge(job)),
      h(
        "p.faint",
        {},
        about.filter(Boolean).join(" · "),
        isChained && [" · ", h("a.link", { href: chainLink(name) }, "See its chain")],
      ),
    ),
    job && jobActions(job, false),
  );
}

/**
 * @param {Row} job
 * @param {Run[]} runs
 */
function figures(job, runs) {
  const { last, next } = job;
  const good = runs.filter((run) => run.status === "ok").length;
  const bad = runs.filter((run) => FAILURES.includes(run.status));
  const judged = bad.reduce((sum, run) => sum + run.count, good);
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
          job.failing
            ? h("span.bad", {}, parts.describeFailure(job, job.failure))
            : last && (last.message ?? parts.STATUS_WORDS[last.status]),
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
 * The heading already has the button that cancels an only run.
 * @param {Log} log
 * @param {Row | undefined} job
 * @param {History} history
 */
function runActions(log, job, { newest }) {
  const latest = newest.find((run) => run.started);
  const isOneOfSeveral = job && (job.runs.length > 1 || job.is_backfilling);

  return h(
    "div.actions",
    {},
    latest &&
      latest.id > log.id &&
      h("a.link", { href: jobLink(log.job, latest.id) }, `Go to the newest, run ${latest.id}`),
    log.status === "running" && isOneOfSeveral && cancelButton(log),
    job &&
      log.has_slot &&
      canRunAgain(job, log) &&
      rerunButton(job, log.due, log.params, "Run again…"),
  );
}

/**
 * @param {Log | Refusal | undefined} log
 * @param {Row | undefined} job
 * @param {History} history
 * @param {Summary} summary
 */
function runPanel(log, job, history, summary) {
  if (!log || log instanceof Refusal) {
    const reason = log?.message ?? "A run's output appears here as it is printed.";
    return parts.panel("Output", null, parts.blank("Nothing to show", h("p", {}, reason)));
  }
  return parts.panel(
    "Output",
    runActions(log, job, history),
    runFacts(log),
    runValues(log),
    runOutput(log, summary.keeps_output),
  );
}

/** @type {View} */
export const jobView = {
  period: 1000,

  async load(place) {
    const name = jobOf(place, "jobs") ?? "";
    /** @type {JobDetails | Refusal} */
    const answer = await askJob(name).catch(tolerate);
    const details = answer instanceof Refusal ? undefined : answer;
    const live = details ?? { job: name, last: null, runs: [] };
    const news = [
      name,
      live.last?.id,
      live.last?.count,
      live.runs.map((run) => run.started),
      details?.backfill?.phase,
    ];
    const history = await loadHistory(place, live, news);

    if (!details && history.newest.length === 0) throw answer;

    const [summary, row] = await rememberRow(news, () =>
      ask("overview", { job: name, rows: 1, recent: 1 }),
    );
    const job = details && row && { ...row, ...details };
    const { shown } = history;
    const chosen =
      Number(place.query.get("run")) || (shown.find((run) => run.started) ?? shown.at(0))?.id;
    const log = chosen ? await loadLog(name, chosen) : undefined;

    // From here on the address names the run, so that a newer one does not take its place.
    if (chosen) place.query.set("run", String(chosen));
    return {
      title: name,
      address: linkTo(place, {}),
      content: [
        heading(name, job),
        job && figures(job, history.trouble ? [] : history.newest),
        job && statePanel(job),
        parts.panel(
          "Duration",
          null,
          durationChart(shown, chosen, (run) => linkTo(place, { run: run.id })),
        ),
        h("div.runs", {}, historyPanel(place, name, history), runPanel(log, job, history, summary)),
        job && jobSettings(job),
      ],
    };
  },
};
