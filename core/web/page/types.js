// The types of the daemon's JSON, and of a view. Only the type checker reads this file.

/**
 * @typedef {"running" | "ok" | "failed" | "timeout" | "cancelled" | "interrupted" | "skipped"
 *   | "missed" | "deferred"} Status
 *
 * @typedef {object} Run
 * @property {number} id
 * @property {string} job
 * @property {Status} status
 * @property {string} cause
 * @property {number} attempt
 * @property {number} count
 * @property {string} due
 * @property {boolean} has_slot
 * @property {string} ready
 * @property {string | null} by
 * @property {Record<string, string>} params
 * @property {Record<string, string>} results
 * @property {number[]} leaders
 * @property {string | null} started
 * @property {string | null} finished
 * @property {string | null} message
 * @property {string | null} node
 *
 * @typedef {Run & {
 *   phase: string,
 *   not_before: string | null,
 *   progress: { done: number, total: number | null } | null,
 * }} LiveRun
 *
 * @typedef {object} Job
 * @property {string} job
 * @property {string | null} description
 * @property {string} plugin
 * @property {string} schedule
 * @property {"removed" | "running" | "waiting" | "paused" | "disabled" | "idle"} state
 * @property {boolean} enabled
 * @property {boolean} paused
 * @property {boolean} locked
 * @property {{ leader: string, state: string, reason: string } | null} blocked_by
 * @property {string | null} next
 * @property {Run | null} last
 * @property {LiveRun[]} runs
 *
 * @typedef {Job & {
 *   settings: Record<string, unknown>,
 *   options: Record<string, unknown>,
 *   after: string[],
 *   followers: string[],
 *   on_failure: string[],
 *   handles: string[],
 * }} JobDetails
 *
 * @typedef {object} Daemon
 * @property {string} version
 * @property {number} pid
 * @property {string} node
 * @property {string} file
 * @property {string} now
 * @property {boolean} clustered
 * @property {boolean} stopping
 * @property {boolean} file_changed
 * @property {string | null} reload_error
 * @property {string | null} history_error
 *
 * @typedef {Record<"all" | "failing" | "running" | "paused", number>} Counts
 * @typedef {{ in_file: Counts, found: Counts, page: number, pages: number,
 *   keeps_history: boolean }} Summary
 * @typedef {{ id: number, status: Status, node: string | null, from: number, until: number,
 *   count: number }} Bar
 * @typedef {Job & { failing: boolean, recent?: Run[] }} Row
 * @typedef {Row & { bars: Bar[], coming: number[], known_from: number }} Lane
 */

/**
 * What the part of the address after "#" says.
 * @typedef {{ path: string, query: URLSearchParams }} Place
 */

/**
 * What a view shows just now.
 * @typedef {{ title: string, content: Element[] }} Scene
 */

/**
 * @typedef {object} View
 * @property {number} period Milliseconds between two loads.
 * @property {(place: Place) => Promise<Scene>} load
 */

export {};
