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

/**
 * How far each zoom looks back and ahead, and the distance of its labels.
 * @type {Record<string, { back: number, ahead: number, step: number }>}
 */
const ZOOMS = {
  "10m": { back: 10 * MINUTE, ahead: 200_000, step: 2 * MINUTE },
  "1h": { back: HOUR, ahead: 20 * MINUTE, step: 10 * MINUTE },
  "6h": { back: 6 * HOUR, ahead: 2 * HOUR, step: HOUR },
  "24h": { back: DAY, ahead: DAY, step: 6 * HOUR },
  "7d": { back: 7 * DAY, ahead: 7 * DAY, step: DAY },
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
  const { back, ahead } = ZOOMS[zoom];

  return { zoom, at, from: at - back, until: at + ahead };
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
 * Round local times. It walks real time, so an hour that the clock repeats has its labels twice.
 * A narrow screen has no room for the minor ones. Of several days it keeps the dates, since every
 * third time of day would seem to run backwards.
 * @param {Axis} axis
 */
function ticksOf(axis) {
  const { step } = ZOOMS[axis.zoom];
  const stride = step < HOUR ? MINUTE : 15 * MINUTE;
  /** @type {{ time: number, label: string, isMinor: boolean }[]} */
  const ticks = [];

  for (let time = Math.ceil(axis.from / stride) * stride; time < axis.until; time += stride) {
    const date = new Date(time);
    const isNewDay = date.getDate() !== new Date(time - stride).getDate();

    if (isNewDay || (date.getHours() * HOUR + date.getMinutes() * MINUTE) % step === 0) {
      const isMinor = axis.zoom === "24h" ? !isNewDay : ticks.length % 3 !== 2;

      ticks.push({ time, label: partOf(time, isNewDay ? "day" : "minute"), isMinor });
    }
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
 * Runs that have yet to start: a retry or a deferred run at its time, and any other at the present.
 * @param {Lane} lane
 * @param {Axis} axis
 */
function waiting(lane, axis) {
  return lane.runs
    .filter((run) => !run.started)
    .map((run) => ({ run, time: Math.max(Date.parse(run.not_before ?? run.ready), now()) }))
    .filter(({ time }) => time >= axis.from && time <= axis.until)
    .map(({ run, time }) =>
      h("a.run", {
        href: jobLink(lane.job, run.id),
        title: run.not_before ? `Attempt ${run.attempt} is due ${moment(time)}` : "Waits to start",
        tabindex: -1,
        style: placed(axis, time),
        "data-tone": "warn",
      }),
    );
}

/**
 * A bar of several runs leads to a list of just those.
 * @param {string} job
 * @param {Bar} bar
 */
function barLink(job, { id, oldest, status }) {
  return (
    jobLink(job, id) + (oldest === id ? "" : `&before=${id + 1}&oldest=${oldest}&status=${status}`)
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
      href: barLink(lane.job, bar),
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
      waiting(lane, axis),
    ),
  );
}

/**
 * @param {Lane[]} lanes
 * @param {Axis} axis
 */
function chart(lanes, axis) {
  const lines = ticksOf(axis).map(({ time, label, isMinor }) =>
    h("div.tick", { style: placed(axis, time), "data-minor": isMinor }, h("span", {}, label)),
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
  const tones = {
    good: "OK",
    bad: "Went wrong",
    busy: "Running",
    warn: "Waiting, or to be retried",
    quiet: "Skipped, deferred or cancelled",
  };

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
          parts.pager(place, summary),
          lanes.length ? [chart(lanes, axis), legend()] : parts.noJobMatches(),
          parts.pager(place, summary),
        ),
      ],
    };
  },
};
