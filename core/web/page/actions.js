// Sends an order to the daemon, and says what came of it.

/** @import { Order } from "./types.js" */
/** @import { Feedback } from "./toasts.js" */

import { NoAnswer, Refusal, ask, askJob } from "./api.js";
import { backfillDialog, field, paramFields, paramsIn, showDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { counted, moment, slotText } from "./format.js";
import { currentPlace, jobLink, jobOf } from "./place.js";
import { toast } from "./toasts.js";

/**
 * @typedef {{ job: string, id: number, outcome: string, due: string, repairs: boolean,
 *   waits_for: string | null, remark?: string }} Triggered
 */

/**
 * @param {Triggered} answer
 * @param {boolean} isForSlot Whether one was asked for.
 * @returns {Feedback}
 */
function describeTrigger({ job, id, outcome, due, repairs, waits_for }, isForSlot) {
  const slot =
    repairs || isForSlot ? `, for ${slotText(due)}${repairs ? ", which had failed" : ""}` : "";

  if (waits_for) return ["warn", `Run ${id} of ${job} waits for ${waits_for}`];
  if (outcome === "skipped") return ["warn", `Skipped ${job}: it is already running, or waits to`];
  if (outcome === "queued") return ["good", `Queued ${job} behind the run that is going${slot}`];
  if (outcome === "replacing")
    return ["good", `Stopping the run of ${job} that is going, to start anew${slot}`];
  return ["good", outcome === "repeated" ? `Asked for ${job}: run ${id}` : `Started ${job}${slot}`];
}

/**
 * With a key, it is safe to ask again when an answer is lost.
 * @param {Order} order
 * @param {Record<string, unknown>} params
 */
async function trigger({ job, due }, params) {
  const key = `page ${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  const send = () => askJob(job, "/trigger", { due, params, key }, "POST");
  /** @type {Triggered} */
  const answer = await send().catch((error) => {
    if (!(error instanceof NoAnswer)) throw error;
    return send().catch(() => Promise.reject(error));
  });

  if (answer.outcome !== "skipped" && jobOf(currentPlace(), "jobs") === job)
    location.hash = jobLink(job, answer.id);
  return describeTrigger(answer, Boolean(due));
}

/**
 * @param {Order} order
 * @returns {Promise<Feedback>}
 */
async function cancel({ job, run }) {
  const answer = await askJob(job, "/cancel", { run }, "POST").catch((error) => {
    if (run && error instanceof Refusal && error.kind === "not-found") return { cancelled: 0 };
    throw error;
  });
  const runs = run ? `run ${run}` : counted(answer.cancelled, "run");

  if (answer.unreachable) return ["warn", `Cancelled ${job}, but a cut-off node has not been told`];
  if (answer.ended_backfill && !answer.cancelled) return ["good", `Ended the backfill of ${job}`];
  if (answer.ended_backfill) return ["good", `Ended the backfill of ${job}, and cancelled ${runs}`];
  if (answer.cancelled > 0) return ["good", `Cancelled ${runs} of ${job}`];
  return ["warn", run ? `Run ${run} of ${job} had already ended` : `${job} had no run to cancel`];
}

/**
 * @param {Order} order
 * @param {Record<string, unknown>} [terms] `for` and `reason`.
 * @returns {Promise<Feedback>}
 */
async function pause({ job }, terms = {}) {
  const { changed, paused_until } = await askJob(job, "/pause", terms, "POST");

  if (!changed && !Object.values(terms).some(Boolean)) return ["warn", `${job} was already paused`];
  return ["good", `Paused ${job}${paused_until ? ` until ${moment(paused_until)}` : ""}`];
}

/**
 * @param {Order} order
 * @returns {Promise<Feedback>}
 */
async function resume({ job }) {
  const { changed } = await askJob(job, "/resume", {}, "POST");

  return changed ? ["good", `Resumed ${job}`] : ["warn", `${job} was not paused`];
}

/** @returns {Promise<Feedback>} */
async function reload() {
  const changes = await ask("api/v1/reload", {}, "POST");
  const parts = ["added", "changed", "removed"]
    .filter((verb) => changes[verb].length > 0)
    .map((verb) => `${counted(changes[verb].length, "job")} ${verb}`);

  return ["good", `Reloaded: ${parts.join(", ") || "no job changed"}`];
}

/** @param {Order} order */
function triggerDialog(order) {
  const { job, due } = order;
  const fields = paramFields(order);

  if (!due && fields.length === 0) return trigger(order, {});
  return showDialog({
    title: `Run ${job}`,
    verb: "Run",
    content: [
      due && h("p", {}, `It runs for ${slotText(due)}, and its followers after it.`),
      fields,
    ],
    send: (form) => trigger(order, paramsIn(form)),
  });
}

/** @param {Order} order */
function pauseDialog(order) {
  const period = h("input", {
    name: "for",
    placeholder: "until it is resumed",
    autocapitalize: "off",
  });

  return showDialog({
    title: `Pause ${order.job}`,
    verb: "Pause",
    content: [
      field("For", period, "Such as 30m, 2h or 1d"),
      field("Reason", h("input", { name: "reason" })),
    ],
    send: (form) => pause(order, Object.fromEntries(new FormData(form))),
  });
}

/** @param {Order} order */
function cancelAllDialog(order) {
  const warning =
    "This stops every run of the job, and drops those that wait. It also ends a backfill, and any catching up.";

  return showDialog({
    title: `Cancel all runs of ${order.job}`,
    verb: "Cancel all runs",
    content: [h("p", {}, warning)],
    send: () => cancel(order),
  });
}

/** What does each action, and its verb. @type {Record<Order["action"], [(order: Order) => Promise<Feedback | undefined>, string]>} */
const ACTIONS = {
  trigger: [triggerDialog, "run"],
  backfill: [backfillDialog, "backfill"],
  cancel: [cancel, "cancel"],
  "cancel-all": [cancelAllDialog, "cancel"],
  pause: [pause, "pause"],
  "pause-for": [pauseDialog, "pause"],
  resume: [resume, "resume"],
  reload: [reload, "reload"],
};

/**
 * @param {Error} error
 * @param {string} what Such as "pause backup".
 * @returns {Feedback}
 */
function describeError(error, what) {
  if (error instanceof NoAnswer)
    return [
      "warn",
      `Asked to ${what}, but the daemon did not answer. It may have done so; look before you ask again.`,
    ];
  return ["bad", `Could not ${what}: ${error.message.split("\n")[0]}`];
}

/**
 * Does what a button stands for.
 * @param {HTMLElement} button
 */
export async function perform(button) {
  /** @type {Order} */
  const order = JSON.parse(button.dataset.order ?? "");
  const [act, verb] = ACTIONS[order.action];

  button.ariaBusy = "true";

  const feedback = await act(order).catch((error) =>
    describeError(error, `${verb} ${order.job}`.trim()),
  );
  button.ariaBusy = null;
  if (feedback) toast(feedback);
}
