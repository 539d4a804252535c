// What the file says of a job: its work, its settings and its links.

/** @import { JobDetails } from "./types.js" */

import { h } from "./dom.js";
import { definitions, panel } from "./parts.js";
import { jobLink } from "./place.js";

const MOST_LINKS = 40;

/** @param {string[]} names */
function chips(names) {
  return h(
    "div.chips",
    {},
    names
      .slice(0, MOST_LINKS)
      .map((name) => h("a.chip", { href: jobLink(name) }, h("span", {}, name))),
    names.length > MOST_LINKS && `and ${names.length - MOST_LINKS} more`,
  );
}

/** @param {JobDetails} job */
function linksPanel(job) {
  /** @type {[string, string[]][]} */
  const groups = [
    ["Follows", job.after],
    ["Leads to", job.followers],
    ["On failure, runs", job.on_failure],
    ["On success, runs", job.on_success],
    ["On output, runs", job.on_output],
    ["When late, runs", job.on_late],
    ["Is a handler of", job.handles],
  ];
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

/** @param {JobDetails} job */
export function jobSettings(job) {
  const work = panel(
    "Work",
    h("span.faint", {}, "*** stands for a secret"),
    settings({ plugin: job.plugin, ...job.options }),
  );

  return h(
    "div.pair",
    {},
    h("div.stack", {}, linksPanel(job), work),
    panel("Settings", null, settings(job.settings)),
  );
}
