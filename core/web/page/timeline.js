// Past and coming runs on one axis, a lane for each job.

/** @import { Bar, Lane, Place, Summary, View } from "./types.js" */

import { ask } from "./api.js";
import { h } from "./dom.js";
import { DAY, HOUR, MINUTE, counted, duration, lengthOf, moment, now, partOf } from "./format.js";
import { icon } from "./icons.js";
import * as parts from "./parts.js";
import { jobLink, linkTo } from "./place.js";

const LANES = 30;
const MOST_TIERS = 4;

/** A zoom's length is how far the axis looks back. It looks ahead by this part of that. */
const AHEAD = 1 / 3;

/** Each zoom's length, and the distance of its labels. @type {Record<string, [number, number]>} */
const ZOOMS = {
  "10m": [10 * MINUTE, 2 * MINUTE],
  "1h": [HOUR, 10 * MINUTE],
  "6h": [6 * HOUR, HOUR],
  "24h": [DAY, 3 * HOUR],
  "7d": [7 * DAY, DAY],
};

/** @typedef {{ zoom: string, at: number, from: number, until: number }} Axis */

/**
 * @param {Place} place
 * @returns {Axis}
 */
function axisOf(place) {
  const asked = place.query.get("zoom") ?? "";
  const zoom = Object.hasOwn(ZOOMS, asked) ? asked : "24h";
  const at = Date.parse(place.query.get("at") ?? "") || now();
  const [length] = ZOOMS[zoom];

  return { zoom, at, from: at - length, until: Math.round(at + AHEAD * length) };
}

/**
 * The CSS that puts an element on the axis.
 * @param {Axis} axis
 * @param {number} from
 * @param {number} until
 */
function placed(axis, from, until = from) {
  /** @param {number} time */
  const percent = (time) =>
    Math.min(Math.max((100 * (time - axis.from)) / (axis.until - axis.from), 0), 100);

  return `left: ${percent(from).toFixed(2)}%; width: ${(percent(until) - percent(from)).toFixed(2)}%`;
}

/**
 * Round local times. Stepping the date's fields keeps them round across a change of offset.
 * @param {Axis} axis
 */
function ticksOf(axis) {
  const date = new Date(axis.from);
  const ticks = [];

  date.setHours(0, 0, 0, 0);
  while (date.getTime() < axis.until) {
    const time = date.getTime();
    const isMidnight = date.getHours() === 0 && date.getMinutes() === 0;

    if (time > axis.from) ticks.push({ time, label: partOf(time, isMidnight ? "day" : "minute") });
    date.setMinutes(date.getMinutes() + ZOOMS[axis.zoom][1] / MINUTE);
  }
  return ticks;
}

/**
 * Gives runs that overlap a tier each. What stands for several runs, or for none, needs no room.
 * @param {Bar[]} bars
 */
function stack(bars) {
  /** @type {number[]} */
  const ends = [];
  const tiers = bars
    .toSorted((a, b) => a.from - b.from)
    .map((bar) => {
      if (bar.count > 1 || bar.until === bar.from) return { bar, tier: 0 };

      const free = ends.findIndex((end) => end <= bar.from);
      const tier = free >= 0 ? free : Math.min(ends.length, MOST_TIERS - 1);
      ends[tier] = bar.until;
      return { bar, tier };
    });

  return { tiers, count: Math.max(ends.length, 1) };
}

/** @param {Bar} bar */
function describeBar(bar) {
  const what =
    bar.count > 1 ? `${counted(bar.count, "run")} ${bar.status}` : parts.STATUS_WORDS[bar.status];
  const length = bar.count > 1 ? `to ${moment(bar.until)}` : duration(bar.until - bar.from);

  return [what, moment(bar.from), length, bar.count === 1 && bar.node].filter(Boolean).join(" · ");
}

/**
 * Coming runs, each as long as the last one was. Those that would touch become one band.
 * @param {Lane} lane
 * @param {Axis} axis
 */
function coming(lane, axis) {
  const length = (lane.last && lengthOf(lane.last)) ?? 0;
  const grain = (axis.until - axis.from) / 150;
  /** @type {{ from: number, last: number }[]} */
  const bands = [];

  for (const start of lane.coming) {
    const band = bands.at(-1);

    if (band && start - band.last < grain) band.last = start;
    else bands.push({ from: start, last: start });
  }
  return bands.map(({ from, last }) =>
    h("span.coming", {
      style: placed(axis, from, last + length),
      "data-repeats": last > from,
      title: last > from ? `Due again and again from ${moment(from)}` : `Due ${moment(from)}`,
    }),
  );
}

/**
 * @param {Lane} lane
 * @param {Axis} axis
 */
function drawLane(lane, axis) {
  const { tiers, count } = stack(lane.bars);
  const bars = tiers.map(({ bar, tier }) =>
    h("a.run", {
      href: jobLink(lane.job, bar.id),
      title: describeBar(bar),
      tabindex: -1,
      style: `${placed(axis, bar.from, bar.until)}; --tier: ${tier}`,
      "data-tone": parts.toneOf(bar.status),
    }),
  );
  const total = lane.bars.reduce((sum, bar) => sum + bar.count, 0);
  const label = `${counted(total, "past run")}${lane.coming.length ? `, next ${moment(lane.coming[0])}` : ""}`;
  const unknown =
    lane.known_from > axis.from &&
    h(
      "span.unknown",
      {
        style: placed(axis, axis.from, lane.known_from),
        title: `Runs before ${moment(lane.known_from)} are no longer kept, or too many to show`,
      },
      "no record",
    );

  return h(
    "div.lane",
    { "data-key": lane.job, "data-failing": lane.failing },
    h(
      "a.lane-name",
      { href: jobLink(lane.job), title: lane.schedule },
      h("span", {}, lane.job),
      lane.failing && icon("warning"),
    ),
    h(
      "div.track",
      { style: `--tiers: ${count}`, role: "img", "aria-label": label },
      unknown,
      coming(lane, axis),
      bars,
    ),
  );
}

/**
 * @param {Lane[]} lanes
 * @param {Axis} axis
 */
function chart(lanes, axis) {
  const lines = ticksOf(axis).map(({ time, label }) =>
    h("div.tick", { style: placed(axis, time) }, h("span", {}, label)),
  );
  const showsNow = now() > axis.from && now() < axis.until;

  return h(
    "div.timeline",
    {},
    h(
      "div.grid",
      { "aria-hidden": "true" },
      h("div.future", { style: placed(axis, now(), axis.until) }),
      lines,
      showsNow && h("div.now", { style: placed(axis, now()) }, h("span", {}, "now")),
    ),
    lanes.map((lane) => drawLane(lane, axis)),
  );
}

/**
 * @param {Place} place
 * @param {Axis} axis
 */
function toolbar(place, axis) {
  /** @param {number} direction */
  const shifted = (direction) =>
    linkTo(place, {
      at: new Date(axis.at + (direction * (axis.until - axis.from)) / 2).toISOString(),
    });
  const zooms = Object.keys(ZOOMS).map((zoom) => ({
    href: linkTo(place, { zoom }),
    isCurrent: zoom === axis.zoom,
    content: [zoom],
  }));

  return h(
    "div.toolbar",
    {},
    parts.searchBox(place),
    h(
      "nav.segments",
      { "aria-label": "Move in time" },
      h("a", { href: shifted(-1), "aria-label": "Earlier" }, icon("left")),
      h(
        "a",
        { href: linkTo(place, { at: null }), "aria-current": !place.query.has("at") && "true" },
        "Now",
      ),
      h("a", { href: shifted(1), "aria-label": "Later" }, icon("right")),
    ),
    parts.segments("Zoom", zooms),
  );
}

function legend() {
  const tones = { good: "OK", bad: "Went wrong", busy: "Running", quiet: "Skipped, deferred or cancelled" };

  return h(
    "div.legend",
    {},
    Object.entries(tones).map(([tone, word]) =>
      h("span", {}, h("i.run", { "data-tone": tone }), word),
    ),
    h("span", {}, h("i.coming"), "Coming"),
  );
}

/** @type {View} */
export const timeline = {
  period: 2000,

  async load(place) {
    const { search, page } = Object.fromEntries(place.query);
    const axis = axisOf(place);
    /** @type {[Summary, ...Lane[]]} */
    const [summary, ...lanes] = await ask("overview", {
      search,
      page,
      rows: LANES,
      from: axis.from,
      until: axis.until,
    });
    const [from, until] = [axis.from, axis.until].map(
      (time) => `${partOf(time, "day")}, ${partOf(time, "minute")}`,
    );
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const remark = summary.keeps_history ? "" : " · no history is kept (--state none)";

    if (summary.in_file.all === 0) return { title: "No jobs", content: [parts.noJobsYet()] };
    return {
      title: "Timeline",
      content: [
        h(
          "header.heading",
          {},
          h(
            "div",
            {},
            h("h1", {}, "Timeline"),
            h("p.faint", {}, `${from} to ${until} · ${zone}${remark}`),
          ),
        ),
        toolbar(place, axis),
        h(
          "section.card",
          {},
          lanes.length ? [chart(lanes, axis), legend()] : parts.noJobMatches(),
          parts.pager(place, summary),
        ),
      ],
    };
  },
};
