// The pieces that several views share. An outcome always has a word or a shape beside its colour.

/** @import { Job, LiveRun, Place, Row, Run, Status, Summary } from "./types.js" */
/** @import { IconName } from "./icons.js" */
/** @import { Child } from "./dom.js" */

import { h } from "./dom.js";
import { FAILURES, counted, duration, lengthOf, moment, relative } from "./format.js";
import { icon } from "./icons.js";
import { linkTo } from "./place.js";
import { plainOutput } from "./terminal.js";

/** @type {Record<Status, string>} */
export const STATUS_WORDS = {
  running: "Running",
  ok: "OK",
  failed: "Failed",
  timeout: "Timed out",
  cancelled: "Cancelled",
  interrupted: "Interrupted",
  skipped: "Skipped",
  missed: "Missed",
  deferred: "Deferred",
};

/** @type {Record<string, string>} */
const PHASE_WORDS = {
  starting: "Starting",
  queued: "Waits for the run before",
  waiting: "Waits to start",
  held: "Held back",
  stopping: "Stopping",
  orphaned: "Stopping what a crash left",
};

/**
 * The colour and shape of a status.
 * @param {Status} status
 */
export function toneOf(status) {
  if (FAILURES.includes(status)) return "bad";
  return status === "ok" ? "good" : status === "running" ? "busy" : "quiet";
}

/**
 * @param {string} tone
 * @param {IconName} name
 * @param {string} word
 */
export function badge(tone, name, word) {
  return h("span.badge", { "data-tone": tone }, icon(name), word);
}

/**
 * Its tone, its icon and its word.
 * @param {Run} run
 * @returns {[string, IconName, string]}
 */
export function runLook(run) {
  if (run.status === "running" && !run.started) return ["warn", "waiting", "Waiting"];
  return [toneOf(run.status), run.status, STATUS_WORDS[run.status]];
}

/** @param {Run} run */
export function runBadge(run) {
  return badge(...runLook(run));
}

/** Only a cluster's runs have a node. @param {LiveRun} run */
function isOnLostNode(run) {
  return run.phase === "orphaned" && run.node !== null;
}

/** @param {Row} job */
export function jobBadge(job) {
  if (job.runs.some(isOnLostNode)) return badge("bad", "interrupted", "Node lost");
  if (job.locked) return badge("bad", "waiting", "Locked");
  if (job.state === "removed") return badge("busy", "running", "Removed");
  if (job.late) return badge("bad", "timeout", "Late");
  if (job.state === "running") return badge("busy", "running", "Running");
  const delayed = job.runs.filter((run) => run.phase === "delayed");
  if (delayed.some((run) => run.cause === "resume")) return badge("quiet", "deferred", "Deferred");
  if (delayed.length > 0) return badge("warn", "reload", "Retrying");
  if (job.state === "waiting") return badge("warn", "waiting", "Waiting");
  if (job.state === "paused") return badge("warn", "paused", "Paused");
  if (job.state === "disabled") return badge("quiet", "paused", "Disabled");
  if (job.failing && !(job.last && FAILURES.includes(job.last.status)))
    return badge("bad", "failed", "Failing");
  if (job.blocked_by?.state === "failed") return badge("warn", "waiting", "Blocked");
  if (!job.last && job.watcher === "watching") return badge("quiet", "search", "Watching");
  return job.last ? runBadge(job.last) : badge("quiet", "idle", "No runs");
}

/**
 * One line about a run, for a tooltip or a screen reader.
 * @param {Run} run
 */
export function describeRun(run) {
  const length = lengthOf(run);
  const parts = [
    run.count > 1 ? `${counted(run.count, "slot")} ${run.status}` : STATUS_WORDS[run.status],
    moment(run.started ?? run.ready),
    length !== null && duration(length),
    run.node,
    run.message,
  ];

  return parts.filter(Boolean).join(" · ");
}

/**
 * Whether naming nodes would tell these runs apart.
 * @param {({ node: string | null } | null)[]} runs
 */
export function nodesDiffer(runs) {
  return new Set(runs.map((run) => run?.node).filter(Boolean)).size > 1;
}

/** @param {string} instant */
export function when(instant) {
  return h("time", { datetime: instant, title: moment(instant) }, relative(instant));
}

/** @param {Job} job */
export function whyNoNextRun(job) {
  if (job.state === "removed") return "It has left the file";
  if (job.paused) return "Paused";
  if (job.enabled && job.watcher) return "At the next event";
  return job.enabled ? "Not by the clock" : "Disabled";
}

/**
 * How far a run that has not ended has come.
 * @param {LiveRun} run
 */
export function liveProgress(run) {
  if (run.not_before)
    return h(
      "div",
      {},
      run.cause === "resume" ? "Goes on " : `Attempt ${run.attempt} `,
      when(run.not_before),
    );
  if (isOnLostNode(run)) return h("div", {}, "May still be going");
  if (run.phase !== "running") return h("div", {}, PHASE_WORDS[run.phase]);

  const { done, total } = run.progress ?? { done: 0, total: null };
  const percent = total ? Math.min(Math.floor((100 * done) / total), 100) : null;
  const elapsed = duration(Math.max(Math.round((lengthOf(run) ?? 0) / 1000), 1) * 1000);
  const meter = { role: "progressbar", "aria-label": run.job, "aria-valuenow": percent };

  return h(
    "div.progress",
    {},
    h(
      "span",
      {},
      percent !== null ? `${percent}%` : done ? `${done.toLocaleString()} done` : "Running",
    ),
    h("span.faint", {}, elapsed),
    h("div.meter", meter, h("div", { style: percent !== null && `width: ${percent}%` })),
  );
}

/** @param {Job} job */
export function describePause({ paused_until, paused_by, pause_reason }) {
  const until = paused_until ? ` until ${moment(paused_until)}` : "";

  return `Paused${until}${paused_by ? ` by ${paused_by}` : ""}${pause_reason ? `: ${pause_reason}` : ""}`;
}

/**
 * Every reason why a job counts as failing.
 * @param {Row} job
 * @param {Row["failure"]} [stored] Its last failure, as the history has it.
 */
export function describeFailure(job, stored) {
  const reasons = [
    job.late && "late",
    job.watcher === "failing" && (job.watcher_error ?? "its watcher failed"),
    job.runs.some(isOnLostNode)
      ? "its node was lost"
      : job.has_failed && describeFailedRun(job, stored),
  ];

  return reasons.filter(Boolean).join(" · ");
}

/**
 * Its message, and the last line that it printed.
 * @param {Row} job
 * @param {Row["failure"]} [stored]
 */
function describeFailedRun(job, stored) {
  const run = stored ?? (job.last && FAILURES.includes(job.last.status) ? job.last : null);
  const line = plainOutput(stored?.output ?? "").trim();
  const reason = run?.message ?? STATUS_WORDS[run?.status ?? "failed"];

  // The history is read after the job, so it may have a newer failure.
  const isLast = !job.last || (run && run.id >= job.last.id);
  const prefix = job.runs.length ? "last time: " : isLast ? "" : "before that: ";

  return `${prefix}${reason}${line && line !== reason ? ` · ${line}` : ""}`;
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {(Child | Child[])[]} content
 */
export function panel(title, aside, ...content) {
  return h(
    "section.card",
    { "data-key": title },
    h("header", {}, h("h2", {}, title), aside),
    ...content,
  );
}

/** @param {[string, Child | Child[]][]} rows */
export function definitions(rows) {
  return h(
    "dl.settings",
    {},
    rows.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/**
 * Links of which one is current.
 * @param {string} label
 * @param {{ href: string, title?: string, isCurrent: boolean, content: Child[] }[]} choices
 */
export function segments(label, choices) {
  const links = choices.map(({ href, title, isCurrent, content }) =>
    h("a", { href, title, "aria-current": isCurrent && "true" }, content),
  );

  return h("nav.segments", { "aria-label": label }, links);
}

/** @param {Place} place */
export function searchBox(place) {
  const input = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search jobs",
    "aria-label": "Search jobs",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    value: place.query.get("search"),
  });

  return h("div.search", {}, icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

/**
 * A view has one above its list, within reach of the keyboard, and one below.
 * @param {Place} place
 * @param {Summary} summary
 */
export function pager(place, { page, pages }) {
  /** @type {(to: number, ...content: Child[]) => Element} */
  const step = (to, ...content) =>
    h(
      "a.button",
      { href: to >= 1 && to <= pages && linkTo(place, { page: to }), tabindex: 0 },
      content,
    );

  return (
    pages > 1 &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      step(page - 1, icon("left"), "Previous"),
      h("span.faint", {}, `Page ${page} of ${pages.toLocaleString()}`),
      step(page + 1, "Next", icon("right")),
    )
  );
}

/**
 * What stands where there is nothing to show.
 * @param {string} heading
 * @param {Child[]} explanation
 */
export function blank(heading, ...explanation) {
  return h("div.blank", {}, h("h2", {}, heading), explanation);
}

export function noJobsYet() {
  return h(
    "section.card",
    {},
    blank(
      "No jobs yet",
      h("p", {}, "Add one to the daemon's file, then press Reload."),
      h("pre", {}, "jobs:\n  hello:\n    every: 10s\n    run: echo hello"),
    ),
  );
}

export function noJobMatches() {
  return blank("No job matches", h("p", {}, "Try fewer words, or another filter."));
}
