// A chain: a grid of its jobs by slots, its graph, and the cell that is chosen.

/** @import { ChainJob, ChainSummary, Log, Place, View } from "./types.js" */
/** @import { Cell } from "./chain-cells.js" */

import { Refusal, ask } from "./api.js";
import { canRunAgain, cancelButton, rerunButton } from "./buttons.js";
import { cellsOf, columnsOf } from "./chain-cells.js";
import { chainGraph } from "./chain-graph.js";
import { h } from "./dom.js";
import { counted, slotText, partOf } from "./format.js";
import { icon } from "./icons.js";
import { describeWait } from "./job-state.js";
import * as parts from "./parts.js";
import { jobLink, jobOf, linkTo } from "./place.js";
import { loadLog, runFacts, runOutput, runValues } from "./run.js";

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
function listed(names) {
  const rest = names.length - MOST_NAMED;

  return names.slice(0, MOST_NAMED).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/**
 * @param {Place} place
 * @param {Cell} cell
 */
function linkOf(place, cell) {
  return linkTo(place, { job: cell.job.job, slot: cell.column });
}

/** @param {Cell[]} cells One column. */
function failedIn(cells) {
  return cells.filter((cell) => cell.look[0] === "bad").map((cell) => cell.job.job);
}

/**
 * @param {Cell[]} cells One column.
 * @param {boolean} isChosen
 */
function columnHeading(cells, isChosen) {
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
    h("span", {}, partOf(column, "minute")),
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
  const headings = rows[0].map(({ column }, index) =>
    columnHeading(
      rows.map((row) => row[index]),
      column === focal.column,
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
 * @param {Cell} cell
 * @param {boolean} isSlot Whether its column is one.
 */
function cellActions({ job, run, column, waits, stoppedBy }, isSlot) {
  const due = new Date(column).toISOString();

  return h(
    "div.actions",
    {},
    run?.status === "running" && cancelButton(run),
    run && canRunAgain(job, run) && rerunButton(job, run.due, run.params, "Run again from here…"),
    !run &&
      waits.length + stoppedBy.length === 0 &&
      isSlot &&
      job.has_slots &&
      rerunButton(job, due, {}, "Run from here…"),
    h("a.button", { href: jobLink(job.job, run?.id) }, run ? "Open" : "Open the job"),
  );
}

/** @param {Cell} cell */
function explainNoRun({ waits, stoppedBy }) {
  if (waits.length > 0) return null;
  if (stoppedBy.length > 0) return `It has not run, since ${listed(stoppedBy)} did not succeed.`;
  return "The history has no run of it for this slot.";
}

/**
 * @param {Place} place
 * @param {Cell} cell
 * @param {Log | Refusal | undefined} log
 * @param {ChainSummary} summary
 */
function cellPanel(place, cell, log, summary) {
  const { job, run, waits, column } = cell;

  return h(
    "aside.cell.card",
    { "aria-label": "The chosen cell" },
    h(
      "header",
      {},
      h("h2", {}, job.job, h("span.faint", {}, ` · ${slotText(column)}`)),
      h("a.close", { href: linkTo(place, { job: null }), "aria-label": "Close" }, icon("failed")),
    ),
    run ? [runFacts(run), ...runValues(run)] : h("p.facts", {}, explainNoRun(cell)),
    waits.length > 0 && h("div.waits", {}, h("h3.label", {}, "Waits for"), waits.map(describeWait)),
    cellActions(cell, summary.slots.includes(column)),
    log && !(log instanceof Refusal) && runOutput(log, summary.keeps_output),
  );
}

/** @param {Cell[]} cells One column. */
function verdict(cells) {
  const failed = failedIn(cells);
  /** @param {string} word */
  const named = (word) => cells.filter((cell) => cell.look[2] === word).map((cell) => cell.job.job);

  return [
    `${slotText(cells[0].column)}: ${named("OK").length} of ${cells.length} succeeded`,
    failed.length > 0 && `stopped at ${listed(failed)}`,
    named("Running").length > 0 && `running ${listed(named("Running"))}`,
    named("Waiting").length > 0 && `${named("Waiting").length} waiting`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Place} place
 * @param {string} name
 * @param {string} remark
 * @param {number | undefined} oldest The first column.
 */
function heading(place, name, remark, oldest) {
  const anew = { job: null, slot: null };

  return h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("a.back", { href: jobLink(name) }, icon("left"), "The job"),
      h("h1", {}, `The chain of ${name}`),
      h("p.faint", {}, remark),
    ),
    parts.segments("Move in time", [
      {
        href: linkTo(place, { ...anew, until: oldest && oldest - 1 }),
        isCurrent: false,
        content: [icon("left"), "Earlier"],
      },
      {
        href: linkTo(place, { ...anew, until: null }),
        isCurrent: !place.query.has("until"),
        content: ["Newest"],
      },
    ]),
  );
}

/**
 * The cell that the address names. Otherwise the first to have failed in the newest column that has
 * a run, or that column's top.
 * @param {Place} place
 * @param {Cell[][]} rows
 */
function findFocal({ query }, rows) {
  const named = rows[0].findIndex((cell) => String(cell.column) === query.get("slot"));
  const index =
    named >= 0 ? named : rows[0].findLastIndex((_, at) => rows.some((row) => row[at].run));
  const cells = rows.flatMap((row) => row.at(index) ?? []);

  return (
    cells.find((cell) => cell.job.job === query.get("job")) ??
    cells.find((cell) => cell.look[0] === "bad") ??
    cells[0]
  );
}

/**
 * Of a long chain, the grid begins with the jobs that have not succeeded somewhere.
 * @param {Place} place
 * @param {Cell[][]} rows
 * @param {Cell} focal
 */
function gridPanel(place, rows, focal) {
  const troubled = rows.filter((row) =>
    row.some(({ look }) => !["good", "none"].includes(look[0])),
  );
  const isFiltered =
    (place.query.get("show") ??
      (rows.length > MOST_UNFILTERED && troubled.length ? "unfinished" : "all")) !== "all";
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
      rows.filter((row) => !isFiltered || troubled.includes(row) || row.includes(focal)),
      focal,
    ),
  );
}

/** @type {View} */
export const chainView = {
  period: 2000,

  async load(place) {
    const name = jobOf(place, "chains") ?? "";
    const count = innerWidth < 700 ? 5 : 10;
    /** @type {[ChainSummary, ...ChainJob[]]} */
    const [summary, ...jobs] = await ask("chain", {
      job: name,
      columns: count,
      until: place.query.get("until"),
    });
    const columns = columnsOf(summary, jobs, count);
    const title = `The chain of ${name}`;
    const facts = [
      summary.is_cut ? `The nearest ${jobs.length} jobs` : counted(jobs.length, "job"),
      !summary.keeps_history && "no history is kept (--state none)",
    ];

    // A chain that has neither slots nor runs still has a graph.
    const rows = [...cellsOf(summary, jobs, columns.length ? columns : [0]).values()];
    const focal = findFocal(place, rows);
    const column = rows.flatMap((row) => row.filter((cell) => cell.column === focal.column));
    const isOpen = columns.length > 0 && place.query.get("job") === focal.job.job;
    const log =
      isOpen && focal.run?.started ? await loadLog(focal.job.job, focal.run.id) : undefined;
    const graph = chainGraph(column, isOpen ? focal.job.job : undefined, (cell) =>
      linkOf(place, cell),
    );
    const slots = columns.length
      ? gridPanel(place, rows, focal)
      : h(
          "section.card",
          {},
          parts.blank(place.query.has("until") ? "No earlier runs are kept" : "No runs yet"),
        );
    const hint = h(
      "aside.cell.hint.card",
      {},
      parts.blank(
        "Choose a cell",
        h(
          "p",
          {},
          "It shows the run, or what the job waits for. The arrow keys move between cells.",
        ),
      ),
    );

    return {
      title,
      content: [
        heading(place, name, facts.filter(Boolean).join(" · "), columns[0]),
        parts.panel(
          "Graph",
          columns.length > 0 && h("span.verdict-line", {}, verdict(column)),
          graph,
        ),
        h("div.chain", {}, slots, isOpen ? cellPanel(place, focal, log, summary) : hint),
      ],
    };
  },
};
