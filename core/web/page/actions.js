// Sends an action to the daemon, and says what came of it.

import { Refusal, ask, askJob } from "./api.js";
import { byId, h } from "./dom.js";
import { counted } from "./format.js";
import { icon } from "./icons.js";

const MOST_TOASTS = 3;
const TOAST_TIME = { good: 5000, warn: 8000, bad: 15_000 };

/** @typedef {[keyof TOAST_TIME, string]} Feedback */

/** @param {Feedback} feedback */
function toast([tone, text]) {
  const toasts = byId("toasts");
  const element = h(
    "div.toast",
    { "data-tone": tone },
    icon(tone === "good" ? "ok" : "warning"),
    h("span", {}, text),
  );

  toasts.append(element);
  if (toasts.childElementCount > MOST_TOASTS) toasts.firstElementChild?.remove();
  setTimeout(() => element.remove(), TOAST_TIME[tone]);
}

/** @type {Record<string, (job: string) => Feedback>} */
const TRIGGERED = {
  started: (job) => ["good", `Started ${job}`],
  queued: (job) => ["good", `Queued ${job} behind the run that is going`],
  replacing: (job) => ["good", `Stopping the run of ${job} that is going, to start anew`],
  skipped: (job) => ["warn", `Skipped ${job}: it is already running`],
};

/**
 * @param {Record<string, string[]>} changes
 * @returns {Feedback}
 */
function describeReload(changes) {
  const parts = ["added", "changed", "removed"]
    .filter((verb) => changes[verb].length > 0)
    .map((verb) => `${counted(changes[verb].length, "job")} ${verb}`);

  return ["good", `Reloaded: ${parts.join(", ") || "no job changed"}`];
}

/**
 * @param {string} action
 * @param {string} job
 * @returns {Promise<Feedback>}
 */
async function send(action, job) {
  if (action === "reload") return describeReload(await ask("api/v1/reload", {}, "POST"));

  const answer = await askJob(job, `/${action}`, {}, "POST");
  if (action === "trigger") return TRIGGERED[answer.outcome](job);
  if (action !== "cancel") return ["good", `${answer.paused ? "Paused" : "Resumed"} ${job}`];
  if (answer.cancelled === 0) return ["warn", `${job} had no run to cancel`];
  if (answer.unreachable) return ["warn", `Cancelled ${job}, but a cut-off node has not been told`];
  return ["good", `Cancelled ${counted(answer.cancelled, "run")} of ${job}`];
}

/**
 * Does what a button stands for, unless it is still doing so.
 * @param {HTMLElement} button
 */
export async function perform(button) {
  const { action = "", job = "" } = button.dataset;

  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  try {
    toast(await send(action, job));
  } catch (error) {
    const reason =
      error instanceof Refusal ? error.message.split("\n")[0] : "the daemon did not answer";
    toast(["bad", `Could not ${action}${job && ` ${job}`}: ${reason}`]);
  }
  button.ariaBusy = null;
}
