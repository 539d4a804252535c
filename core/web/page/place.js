// Keeps all that a view shows in the address, so that any view can be shared as a link.

/** @import { Place } from "./types.js" */

/** @returns {Place} */
export function currentPlace() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];

  return { path: path || "/", query: new URLSearchParams(query) };
}

/**
 * A link to the same view with some of its query changed. An empty value removes one.
 * @param {Place} place
 * @param {Record<string, string | number | null | undefined>} changes
 */
export function linkTo(place, changes) {
  const query = new URLSearchParams(place.query);

  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, String(value));
    else query.delete(name);
  }
  return `#${place.path}${query.size ? `?${query}` : ""}`;
}

/**
 * @param {string} job
 * @param {number} [run]
 */
export function jobLink(job, run) {
  return `#/jobs/${encodeURIComponent(job)}${run ? `?run=${run}` : ""}`;
}

/** @param {string} job */
export function chainLink(job) {
  return `#/chains/${encodeURIComponent(job)}`;
}

/**
 * The job that the address names, if it is that of such a view.
 * @param {Place} place
 * @param {"jobs" | "chains"} view
 */
export function jobOf({ path }, view) {
  return path.startsWith(`/${view}/`) ? decodeURIComponent(path.slice(view.length + 2)) : undefined;
}
