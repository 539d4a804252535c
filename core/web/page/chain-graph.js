// Draws a chain as a graph, with leaders to the left of their followers.

/** @import { Cell } from "./chain-cells.js" */

import { h } from "./dom.js";
import { icon } from "./icons.js";

const BOX = { width: 150, height: 28 };
const GAP = { x: 44, y: 8 };
const LONGEST_NAME = 16;
const MOST_IN_VIEW = 7;

/**
 * A job, or the place where the edges from a job further left pass a layer, clear of its boxes.
 * @typedef {{ cell?: Cell, job: string, from: Stop[], x: number, y: number }} Stop
 */

/**
 * @param {Cell[]} cells Leaders before their followers.
 * @returns {Stop[][]}
 */
function makeLayers(cells) {
  /** @type {Stop[][]} */
  const layers = [];
  /** Each job's own layer, and its stops by layer. @type {Map<string, { depth: number, stops: Stop[] }>} */
  const routes = new Map();
  /** @type {(depth: number, job: string, from: Stop[], cell?: Cell) => Stop} */
  const add = (depth, job, from, cell) => {
    const stop = { cell, job, from, x: depth * (BOX.width + GAP.x), y: 0 };

    (layers[depth] ??= []).push(stop);
    return stop;
  };

  for (const cell of cells) {
    const leaders = cell.job.after.flatMap((name) => routes.get(name) ?? []);
    const depth = Math.max(-1, ...leaders.map((leader) => leader.depth)) + 1;
    const stops = [];

    for (const { stops: route } of leaders) {
      while (route.length < depth)
        route.push(add(route.length, route[route.length - 1].job, route.slice(-1)));
    }
    stops[depth] = add(
      depth,
      cell.job.job,
      leaders.map((leader) => leader.stops[depth - 1]),
      cell,
    );
    routes.set(cell.job.job, { depth, stops });
  }
  return layers;
}

/**
 * Each stop is put level with the middle of those that lead to it, or as little below as there is
 * room. One that many lead to stays near the first, where it is in view.
 * @param {Stop[]} layer
 */
function place(layer) {
  const step = BOX.height + GAP.y;
  /** @param {Stop} stop */
  const wanted = ({ from }) => {
    const levels = from.length ? from.map(({ y }) => y) : [0];
    const top = Math.min(...levels);

    return Math.min((top + Math.max(...levels)) / 2, top + 3 * step);
  };
  /** In a tall layer, what has failed comes first. @param {Stop} stop */
  const urgency = (stop) => Number(layer.length > MOST_IN_VIEW && stop.cell?.look[0] === "bad");
  let free = 0;

  for (const stop of layer.toSorted((a, b) => wanted(a) - wanted(b) || urgency(b) - urgency(a))) {
    stop.y = Math.max(free, wanted(stop));
    free = stop.y + step;
  }
}

/**
 * @param {Stop} from
 * @param {Stop} to
 * @param {string | undefined} chosen
 */
function edge(from, to, chosen) {
  const [left, right] = [from.x + BOX.width, to.x];
  const [start, end] = [from, to].map(({ y }) => y + BOX.height / 2);
  const bend = (left + right) / 2;
  const onward = to.cell ? "m-5 -3.5l5 3.5-5 3.5" : `h${BOX.width}`;

  return h("path", {
    d: `M${left} ${start}C${bend} ${start} ${bend} ${end} ${right - 6} ${end}h6${onward}`,
    "data-chosen": from.job === chosen || to.job === chosen,
  });
}

/** Names often differ only at their ends. @param {string} name */
function shorten(name) {
  const letters = [...name];

  if (letters.length <= LONGEST_NAME) return name;
  return `${letters.slice(0, 6).join("")}…${letters.slice(7 - LONGEST_NAME).join("")}`;
}

/**
 * The grid has the same links, and is the way for a keyboard.
 * @param {Cell[]} cells One column.
 * @param {string | undefined} chosen
 * @param {(cell: Cell) => string} linkOf
 */
export function chainGraph(cells, chosen, linkOf) {
  const layers = makeLayers(cells);

  layers.forEach(place);

  const stops = layers.flat();
  const width = layers.length * (BOX.width + GAP.x) - GAP.x;
  const height = Math.max(...stops.map(({ y }) => y)) + BOX.height;
  const boxes = stops.map(
    ({ cell, job, x, y }) =>
      cell &&
      h(
        "a",
        {
          href: linkOf(cell),
          title: `${job}: ${cell.look[2]}`,
          tabindex: -1,
          style: `left: ${x}px; top: ${y}px; width: ${BOX.width}px; height: ${BOX.height}px`,
          "data-key": job,
          "data-tone": cell.look[0],
          "aria-current": job === chosen && "true",
        },
        cell.look[1] && icon(cell.look[1]),
        h("span", {}, shorten(job)),
      ),
  );

  return h(
    "div.graph",
    { tabindex: 0, role: "region", "aria-label": "Graph" },
    h(
      "div",
      { style: `width: ${width}px; height: ${height}px` },
      h(
        "svg.edges",
        { "aria-hidden": "true" },
        stops.flatMap((to) => to.from.map((from) => edge(from, to, chosen))),
      ),
      boxes,
    ),
  );
}
