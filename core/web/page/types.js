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
 * @property {number | null} cpu_seconds
 * @property {number | null} peak_memory
 *
 * @typedef {Run & { output: string, output_digest?: number, left_out?: number,
 *   is_held?: boolean }} Log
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
 * @property {string | null} paused_until
 * @property {string | null} paused_by
 * @property {string | null} pause_reason
 * @property {boolean} late
 * @property {"watching" | "full" | "failing" | "off" | null} watcher
 * @property {string | null} watcher_error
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
 *   on_success: string[],
 *   on_output: string[],
 *   on_late: string[],
 *   handles: string[],
 *   checkpoint: { run: number, size: number, in_doubt: boolean } | null,
 *   backfill: Backfill | null,
 * } & Waits} JobDetails
 *
 * @typedef {{ leader: string, due: string | null, state: string, reason: string }} Wait
 * @typedef {{ open_rounds: number, waiting_for: Wait[] }} Waits
 * @typedef {{ phase: "going" | "held" | "finished" | "cancelled" | "rescheduled", asked: string,
 *   total: number, begun: number, failures: number, failed: Run[] }} Backfill
 * @typedef {{ node: string, state: "up" | "stopping" | "stopped" | "lost", labels: string[],
 *   running: number | null, version: string, file_differs: boolean, seen: string }} ClusterNode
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
 *   is_known: boolean, keeps_history: boolean, keeps_output: boolean, news: number }} Summary
 * @typedef {{ id: number, oldest: number, status: Status, node: string | null, from: number,
 *   until: number, count: number }} Bar
 * @typedef {Record<string, { default: string | null, choices: string[] | null,
 *   pattern: string | null }>} Declared
 * @typedef {Job & { failing: boolean, has_failed: boolean, has_slots: boolean,
 *   is_on_all_nodes: boolean, is_backfilling: boolean, declared: Declared,
 *   recent?: Run[], failure?: Run & { output: string } }} Row
 * @typedef {{ runs: number, missed_slots: number, is_pruned: boolean }} Tally
 * @typedef {Tally & { job_count: number,
 *   jobs: (Tally & { job: string, newest: number })[] }} Failures
 * @typedef {{ slots: number[], is_cut: boolean, keeps_history: boolean,
 *   keeps_output: boolean }} ChainSummary
 * @typedef {Run & { column: number, slot: string }} CellRun `slot` is the cell's own.
 * @typedef {Row & Waits & { after: string[], cells: CellRun[] }} ChainJob
 * @typedef {Row & { bars: Bar[], coming: number[], known_from: number }} Lane
 */

/**
 * What the part of the address after "#" says.
 * @typedef {{ path: string, query: URLSearchParams }} Place
 */

/**
 * What a view shows just now. Its `address` replaces the one that it was loaded for.
 * @typedef {{ title: string, address?: string, content: import("./dom.js").Child[] }} Scene
 */

/**
 * What a button asks for. `params` are those that its form begins with, and `obstacle`
 * is why it would be refused.
 * @typedef {{ action: "trigger" | "backfill" | "cancel" | "cancel-all" | "pause" | "resume"
 *   | "pause-for" | "reload", job: string, run?: number, due?: string, declared?: Declared,
 *   params?: Record<string, string>, obstacle?: string }} Order
 */

/**
 * @typedef {object} View
 * @property {number} period Milliseconds between two loads.
 * @property {(place: Place) => Promise<Scene>} load
 */

export {};
