// The page's icons: each one stroke on a grid of 16.

import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const PATHS = {
  ok: "M3.25 8.5l3.25 3.25 6.25-7",
  failed: "M4 4l8 8M12 4l-8 8",
  timeout: "M4 2h8M4 14h8M5 2v2.5l6 7V14M11 2v2.5l-6 7V14",
  interrupted: "M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z",
  missed: "M8 3v6M8 12.5v.1",
  cancelled: `${RING}M3.75 12.25l8.5-8.5`,
  skipped: "M3 4l4 4-4 4M9 4l4 4-4 4",
  deferred: `${RING}M8 4.75V8l2.25 1.5`,
  running: "M14 8a6 6 0 1 1-6-6",
  waiting: `${RING}M8 4.75V8l2.25 1.5`,
  paused: "M5.5 3.5v9M10.5 3.5v9",
  idle: "M4 8h8",
  play: "M4.75 3l8 5-8 5z",
  stop: "M4 4h8v8H4z",
  resume: "M8 1.75v6M4.5 3.9a5.25 5.25 0 1 0 7 0",
  backfill: "M2.5 3.5h11v10h-11zM2.5 6.5h11M5.5 2v2.5M10.5 2v2.5",
  reload: "M13.5 8a5.5 5.5 0 1 1-1.8-4.07M13 1.75v3h-3",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",
  theme: "M13.5 9.5a6 6 0 1 1-7-7 5 5 0 0 0 7 7z",
  leave: "M6 2.5H3v11h3M7 8h7M11.25 5.25L14 8l-2.75 2.75",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

/** @typedef {keyof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", "aria-hidden": "true", "data-icon": name };

  return h("svg", attributes, h("path", { d: PATHS[name] }));
}
