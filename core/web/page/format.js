// Puts times and numbers into words. Times are milliseconds, and shown in the browser's zone.

/** @import { Run, Status } from "./types.js" */

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** @type {Status[]} */
export const FAILURES = ["failed", "timeout", "interrupted", "missed"];

let skew = 0;

/** The daemon's time, which the browser's may differ from. */
export function now() {
  return Date.now() + skew;
}

/** @param {string} instant What the daemon's clock shows just now. */
export function setClock(instant) {
  skew = Date.parse(instant) - Date.now();
}

/** @param {number} time */
export function duration(time) {
  /** @type {(big: number, bigUnit: string, small: number, smallUnit: string) => string} */
  const pair = (big, bigUnit, small, smallUnit) => {
    const rest = Math.floor((time % big) / small);
    return `${Math.floor(time / big)}${bigUnit}${rest ? ` ${rest}${smallUnit}` : ""}`;
  };

  if (time < 1000) return `${Math.max(Math.round(time), 0)}ms`;
  if (time < 10_000) return `${Math.floor(time / 100) / 10}s`;
  if (time < MINUTE) return `${Math.floor(time / 1000)}s`;
  if (time < HOUR) return pair(MINUTE, "m", 1000, "s");
  return time < DAY ? pair(HOUR, "h", MINUTE, "m") : pair(DAY, "d", HOUR, "h");
}

/**
 * "in 4m", or "3h 10m ago".
 * @param {string} instant
 */
export function relative(instant) {
  const ahead = Date.parse(instant) - now();
  const unit = Math.abs(ahead) < MINUTE ? 1000 : MINUTE;
  const distance = Math.round(Math.abs(ahead) / unit) * unit;

  if (distance === 0) return "now";
  return ahead > 0 ? `in ${duration(distance)}` : `${duration(distance)} ago`;
}

const formats = {
  minute: new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" }),
  second: new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }),
  date: new Intl.DateTimeFormat(undefined, { dateStyle: "medium" }),
};

/**
 * @param {number} time
 * @param {keyof formats} part
 */
export function partOf(time, part) {
  return formats[part].format(time);
}

/**
 * The time of day, with as much of the date as differs from today's.
 * @param {string | number} instant
 */
export function moment(instant) {
  const date = new Date(instant);
  const today = new Date(now());
  const day = date.getFullYear() === today.getFullYear() ? formats.day : formats.date;
  const time = formats.second.format(date);

  return date.toDateString() === today.toDateString() ? time : `${day.format(date)}, ${time}`;
}

/**
 * A slot is known by its day, so that is always told.
 * @param {string | number} instant
 */
export function slotText(instant) {
  const date = new Date(instant);
  const day = date.getFullYear() === new Date(now()).getFullYear() ? formats.day : formats.date;

  return `${day.format(date)}, ${(date.getSeconds() ? formats.second : formats.minute).format(date)}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * How long a run took, or has taken so far; null if it never started.
 * @param {Run} run
 */
export function lengthOf(run) {
  if (!run.started) return null;
  return (run.finished ? Date.parse(run.finished) : now()) - Date.parse(run.started);
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  const amount = (size / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });

  return power ? `${amount} ${"KMGT"[power - 1]}iB` : counted(size, "byte");
}
