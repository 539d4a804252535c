// Draws a chain as a grid of its jobs by slots.

/** @import { Place } from "./types.js" */
/** @import { Cell } from "./chain-cells.js" */

import { h } from "./dom.js";
import { MINUTE, counted, partOf, slotText } from "./format.js";
import { icon } from "./icons.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const MOST_NAMED = 3;
const MOST_UNFILTERED = 15;

/** Where each key moves the focus in the grid, as rows and columns. @type {Record<string, number[]>} */
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

/**
 * The grid is one stop for Tab. The choice follows the focus within it.
 * @param {KeyboardEvent} event
 */
export function moveInGrid(event) {
  const from = event.target instanceof Element && event.target.closest(".slots td");

  if (!from || !Object.hasOwn(MOVES, event.key) || event.altKey) return;

  const rows = [...document.querySelectorAll(".slots tbody tr")].map((row) => [
    ...row.querySelectorAll("td"),
  ]);
  const at = rows.findIndex((row) => row.some((cell) => cell === from));
  /** @type {<T>(list: T[], index: number) => T} */
  const nearest = (list, index) => list[Math.min(Math.max(index, 0), list.length - 1)];
  const [down, right] = MOVES[event.key];
  const link = nearest(
    nearest(rows, at + down),
    rows[at].findIndex((cell) => cell === from) + right,
  ).querySelector("a");

  event.preventDefault();
  link?.focus();
  if (link) location.replace(link.href);
}

/** @param {string[]} names */
export function listed(names) {
  const rest = names.length - MOST_NAMED;

  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/**
 * @param {Place} place
 * @param {Cell} cell
 */
export function linkOf(place, cell) {
  return linkTo(place, { job: cell.job.job, slot: cell.column });
}

/** @param {Cell[]} cells One column. */
export function failedIn(cells) {
  return cells.filter((cell) => cell.look[0] === "bad").map((cell) => cell.job.job);
}

/**
 * @param {Cell[]} cells One column.
 * @param {boolean} isChosen
 * @param {"minute" | "second"} precision
 */
function columnHeading(cells, isChosen, precision) {
  const { column } = cells[0];

  return h(
    "th",
    {
      scope: "col",
      title: slotText(column),
      "data-key": column,
      "data-failed": failedIn(cells).length > 0,
      "data-chosen": isChosen,
    },
    h("b", {}, partOf(column, "day")),
    h("span", {}, partOf(column, precision)),
  );
}

/**
 * @param {Place} place
 * @param {Cell} cell
 * @param {Cell} focal The one that Tab leads to.
 */
function gridCell(place, cell, focal) {
  const [tone, name, word] = cell.look;
  const count = cell.run && cell.run.count > 1 && cell.run.count;
  const label = `${cell.job.job}, ${slotText(cell.column)}: ${word}${count ? `, ${counted(count, "slot")}` : ""}`;

  return h(
    "td",
    { "data-key": cell.column, "data-chosen": cell.column === focal.column },
    h(
      "a",
      {
        href: linkOf(place, cell),
        title: label,
        tabindex: cell === focal ? 0 : -1,
        "aria-label": label,
        "aria-current": cell === focal && place.query.has("job") && "true",
        "data-tone": tone,
      },
      name && icon(name),
    ),
  );
}

/**
 * @param {Place} place
 * @param {Cell[][]} rows
 * @param {Cell} focal
 */
function grid(place, rows, focal) {
  const minutes = new Set(rows[0].map(({ column }) => Math.floor(column / MINUTE)));
  const headings = rows[0].map(({ column }, index) =>
    columnHeading(
      rows.map((row) => row[index]),
      column === focal.column,
      minutes.size < rows[0].length ? "second" : "minute",
    ),
  );
  const lines = rows.map((row) => {
    const { job, after, paused } = row[0].job;
    const remarks = [paused && "paused", after.length > 0 && `after ${listed(after)}`];

    return h(
      "tr",
      { "data-key": job },
      h(
        "th",
        { scope: "row" },
        h("a", { href: jobLink(job), tabindex: -1 }, job),
        h("div.detail", {}, remarks.filter(Boolean).join(" · ")),
      ),
      row.map((cell) => gridCell(place, cell, focal)),
    );
  });

  return h(
    "table.slots",
    { role: "grid", "aria-label": "Jobs by slots" },
    h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Job"), headings)),
    h("tbody", {}, lines),
  );
}

/**
 * Of a long chain, the grid begins with the jobs that have not succeeded somewhere.
 * @param {Place} place
 * @param {Cell[][]} rows
 */
export function filterRows(place, rows) {
  const troubled = rows.filter((row) =>
    row.some(({ look }) => !["good", "none"].includes(look[0])),
  );
  const isFiltered =
    (place.query.get("show") ??
      (rows.length > MOST_UNFILTERED && troubled.length ? "unfinished" : "all")) !== "all";

  return { troubled, isFiltered, shown: isFiltered ? troubled : rows };
}

/**
 * @param {Place} place
 * @param {Cell[][]} rows
 * @param {Cell} focal
 */
export function gridPanel(place, rows, focal) {
  const { troubled, isFiltered, shown } = filterRows(place, rows);
  /** @type {(show: string, word: string, count: number) => Parameters<typeof parts.segments>[1][number]} */
  const choice = (show, word, count) => ({
    href: linkTo(place, { show }),
    isCurrent: isFiltered === (show !== "all"),
    content: [word, h("small", {}, count)],
  });

  return parts.panel(
    "Slots",
    parts.segments("Filter", [
      choice("all", "All", rows.length),
      choice("unfinished", "Not all OK", troubled.length),
    ]),
    grid(
      place,
      rows.filter((row) => shown.includes(row) || row.includes(focal)),
      focal,
    ),
  );
}
