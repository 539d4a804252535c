// One run: its facts, its values and the end of its output.

/** @import { Log, Run } from "./types.js" */
/** @import { Child } from "./dom.js" */

import { Refusal, ask, askJob, tolerate } from "./api.js";
import { h } from "./dom.js";
import { bytes, duration, lengthOf, moment, slotText } from "./format.js";
import * as parts from "./parts.js";
import { plainOutput } from "./terminal.js";

/** How much of the output is fetched and shown, in bytes. */
const TAIL = 128 * 1024;

/** A process that a run has left behind may still print, so even an ended run is asked for again. */
const ENDED_LIFETIME = 15_000;

/** The run that was shown last. @type {{ log: Log, until: number } | undefined} */
let kept;

/** @param {Element} output */
export function isAtEnd(output) {
  return output.scrollHeight - output.scrollTop - output.clientHeight < 24;
}

function isBeingRead() {
  const output = document.querySelector(".output");
  const selection = getSelection();

  return (
    output &&
    (!isAtEnd(output) || (!selection?.isCollapsed && selection?.containsNode(output, true)))
  );
}

/**
 * New output may push the oldest out, which must not happen under a reader's eyes.
 * @param {Log} old
 * @param {Log} fresh
 * @returns {Log}
 */
function merge(old, fresh) {
  const { output, output_digest, left_out } = old;

  if (fresh.output === undefined) return { ...fresh, output };
  if (fresh.output.startsWith(output) || !isBeingRead()) return fresh;
  return { ...fresh, output, output_digest, left_out, is_held: true };
}

/**
 * @param {string} job
 * @param {number} run
 * @returns {Promise<Log | Refusal>}
 */
export async function loadLog(job, run) {
  const old = kept?.log.id === run && kept.log.job === job ? kept : undefined;

  if (old && performance.now() < old.until) return old.log;

  const fresh = await ask("output", { job, run, tail: TAIL, seen: old?.log.output_digest }).catch(
    tolerate,
  );
  if (fresh instanceof Refusal) return fresh;

  const log = old ? merge(old.log, fresh) : fresh;
  const isSettled = log.status !== "running" && !log.is_held;
  kept = { log, until: isSettled ? performance.now() + ENDED_LIFETIME : 0 };
  return log;
}

/** Saves all that is kept of the output of the run that is shown, as its exact bytes. */
export async function downloadOutput() {
  if (!kept) return;

  const { job, id, output, output_base64 } = await askJob(kept.log.job, "/logs", {
    run: kept.log.id,
  });
  const content = output_base64
    ? Uint8Array.from(atob(output_base64), (byte) => byte.charCodeAt(0))
    : output;
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));

  /** @type {HTMLElement} */ (h("a", { href, download: `${job}-${id}.log` })).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Run} run */
export function runFacts(run) {
  const length = lengthOf(run);
  const facts = [
    `Run ${run.id}`,
    run.cause,
    run.by && `by ${run.by}`,
    run.node && `on ${run.node}`,
    moment(run.started ?? run.ready),
    run.finished && length !== null && `took ${duration(length)}`,
    run.cpu_seconds && `${duration(1000 * run.cpu_seconds)} of processor time`,
    run.peak_memory && `${bytes(run.peak_memory)} at peak`,
  ];

  return h(
    "p.facts",
    {},
    parts.runBadge(run),
    h("span.faint", {}, facts.filter(Boolean).join(" · ")),
  );
}

/**
 * Its message, slot, params and results.
 * @param {Run} run
 */
export function runValues(run) {
  /** @type {(kind: string, values: Record<string, string>) => [string, Child][]} */
  const rowsOf = (kind, values) =>
    Object.entries(values).map(([name, value]) => [`${kind} ${name}`, h("code", {}, value)]);
  const rows = [...rowsOf("Param", run.params), ...rowsOf("Result", run.results)];
  const more = run.count > 1 && ` and the next ${(run.count - 1).toLocaleString()}`;

  if (run.has_slot)
    rows.unshift(["Slot", h("time", { datetime: run.due }, slotText(run.due), more)]);
  return [
    run.message && h("p.aside", { "data-tone": parts.toneOf(run.status) }, run.message),
    rows.length > 0 && h("div.values", { tabindex: 0 }, parts.definitions(rows)),
  ];
}

/**
 * @param {Log} log
 * @param {boolean} keepsOutput
 */
function whyNoOutput(log, keepsOutput) {
  if (!log.started)
    return log.status === "running" ? "It has not started yet." : "It did not start.";
  if (!keepsOutput) return "Output is not kept, as history.output is 0.";
  if (log.output_digest === undefined) return "This token may not see its output.";
  return log.status === "running" ? "No output yet." : "It printed nothing.";
}

/**
 * @param {Log} log
 * @param {boolean} keepsOutput
 */
export function runOutput(log, keepsOutput) {
  const notes = [
    log.left_out && `The first ${bytes(log.left_out)} are not shown.`,
    log.is_held && "There is more; scroll to the end to go on.",
  ].filter(Boolean);

  return [
    h(
      "pre.output",
      { "data-key": log.id, tabindex: 0, role: "region", "aria-label": "Output" },
      log.output ? plainOutput(log.output) : h("span.faint", {}, whyNoOutput(log, keepsOutput)),
    ),
    notes.length > 0 &&
      h(
        "p.output-note",
        {},
        notes.join(" "),
        h("button", { "data-command": "download" }, "Download all"),
      ),
  ];
}
