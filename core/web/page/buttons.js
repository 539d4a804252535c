// The buttons that act on jobs. Each carries its whole order, and a token gets only those it may use.

/** @import { Order, Row, Run } from "./types.js" */
/** @import { IconName } from "./icons.js" */

import { may } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * A compact one shows its icon alone.
 * @param {Order} order
 * @param {IconName} name
 * @param {string} word
 * @param {"plain" | "primary" | "compact"} style
 */
export function orderButton(order, name, word, style = "plain") {
  const isToggle = ["pause", "pause-for", "resume"].includes(order.action);
  const attributes = {
    "data-order": JSON.stringify(order),
    "data-key": isToggle ? "pause" : order.action,
  };

  if (!may(order.action === "trigger" && !order.due ? "trigger" : "all")) return null;
  if (style !== "compact") return h(`button.${style}`, attributes, icon(name), word);
  return h(
    "button.compact",
    { ...attributes, title: word, "aria-label": `${word}: ${order.job}` },
    icon(name),
  );
}

/**
 * @param {Run} run
 * @param {"plain" | "compact"} style
 */
export function cancelButton({ job, id }, style = "plain") {
  const word = style === "compact" ? "Cancel" : `Cancel run ${id}`;

  return orderButton({ action: "cancel", job, run: id }, "stop", word, style);
}

/**
 * An only run is cancelled by its id, so that one which has begun since is left alone.
 * @param {Row} row
 * @param {"plain" | "compact"} style
 */
function cancelAllButton({ job, runs, is_backfilling }, style) {
  if (runs.length === 1 && !is_backfilling) return cancelButton(runs[0], style);
  if (runs.length === 0 && !is_backfilling) return null;
  return orderButton({ action: "cancel-all", job }, "stop", "Cancel all…", style);
}

/**
 * A plain trigger takes a slot that has failed, and so the form begins with that run's params.
 * @param {Row} row
 * @param {"primary" | "compact"} style
 */
function triggerButton({ job, declared, has_failed, last }, style) {
  const names = Object.keys(declared);
  const defaults = Object.fromEntries(names.map((name) => [name, declared[name].default ?? ""]));
  const params = has_failed && last?.has_slot ? last.params : defaults;

  return orderButton(
    { action: "trigger", job, declared, params },
    "play",
    names.length ? "Run now…" : "Run now",
    style,
  );
}

/** @param {Row} row */
function backfillObstacle({ is_on_all_nodes, is_backfilling, enabled, paused }) {
  if (is_on_all_nodes)
    return "A job for all nodes cannot be backfilled. Run each slot again instead.";
  if (is_backfilling) return "The job has a backfill under way. Wait for it, or cancel it first.";
  if (!enabled) return "The job is disabled. Enable it first.";
  return paused ? "The job is paused. Resume it first." : undefined;
}

/** @param {Row} row */
function backfillButton(row) {
  const { job, declared } = row;
  const obstacle = backfillObstacle(row);

  return orderButton({ action: "backfill", job, declared, obstacle }, "backfill", "Backfill…");
}

/**
 * @param {Row} row
 * @param {boolean} isCompact
 */
export function jobActions(row, isCompact) {
  const { job } = row;
  const style = isCompact ? "compact" : "plain";

  return h(
    "div.actions",
    {},
    cancelAllButton(row, style),
    row.state !== "removed" && [
      !isCompact && row.has_slots && backfillButton(row),
      row.paused
        ? orderButton({ action: "resume", job }, "resume", "Resume", style)
        : isCompact
          ? orderButton({ action: "pause", job }, "paused", "Pause", style)
          : orderButton({ action: "pause-for", job }, "paused", "Pause…"),
      triggerButton(row, isCompact ? "compact" : "primary"),
    ],
  );
}

/**
 * Runs a job and its followers for the slot or the round of an earlier run.
 * @param {Row} row
 * @param {string} due
 * @param {Record<string, string>} params
 * @param {string} word
 */
export function rerunButton({ job, declared }, due, params, word) {
  return orderButton({ action: "trigger", job, due, declared, params }, "reload", word);
}

/**
 * Whether `due` can name the run's round: a job with slots takes nothing but a slot.
 * @param {Row} row
 * @param {Run} run
 */
export function canRunAgain(row, run) {
  return run.status !== "running" && row.state !== "removed" && (run.has_slot || !row.has_slots);
}
