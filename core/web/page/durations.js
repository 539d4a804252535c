// A job's durations: the figures, and the chart.

/** @import { Run } from "./types.js" */

import { h } from "./dom.js";
import { DAY, HOUR, MINUTE, duration, lengthOf, moment } from "./format.js";
import { blank, describeRun, toneOf } from "./parts.js";

/** Tops for the chart, each with a round half. */
const TOPS = [
  ...[2, 4, 10, 20, 40, 100, 200, 400, 600],
  ...[1, 2, 4, 6, 10, 20, 30, 40].map((count) => count * 1000),
  ...[1, 2, 4, 6, 10, 20, 30, 40].map((count) => count * MINUTE),
  ...[1, 2, 4, 6, 12].map((count) => count * HOUR),
];

/**
 * The median length of the runs that succeeded; undefined if none did.
 * @param {Run[]} runs
 */
export function typicalLength(runs) {
  const lengths = runs.filter((run) => run.status === "ok").map((run) => lengthOf(run) ?? 0);

  return lengths.sort((a, b) => a - b).at(Math.floor(lengths.length / 2));
}

/**
 * @param {Run[]} newest Newest first.
 * @param {number | undefined} chosen
 * @param {(run: Run) => string} linkOf
 */
export function durationChart(newest, chosen, linkOf) {
  const runs = newest.filter((run) => run.started).reverse();

  if (runs.length === 0) return blank("No run to show");

  const longest = Math.max(...runs.map((run) => lengthOf(run) ?? 0));
  const top = TOPS.find((round) => round >= longest) ?? Math.ceil(longest / DAY) * DAY;
  const columns = runs.map((run) =>
    h(
      "a",
      {
        href: linkOf(run),
        title: describeRun(run),
        tabindex: -1,
        "data-key": run.id,
        "data-chosen": run.id === chosen,
      },
      h("i", {
        "data-tone": toneOf(run.status),
        style: `height: ${(100 * (lengthOf(run) ?? 0)) / top}%`,
      }),
    ),
  );

  return h(
    "div.chart",
    {
      role: "img",
      "aria-label": `Durations of ${runs.length} runs; the longest took ${duration(longest)}`,
    },
    h(
      "div.scale",
      {},
      [duration(top), duration(top / 2), "0"].map((text) => h("span", {}, text)),
    ),
    h("div.columns", {}, columns),
    h(
      "div.span",
      {},
      [...new Set([runs[0], runs[runs.length - 1]])].map((run) => h("span", {}, moment(run.ready))),
    ),
  );
}
