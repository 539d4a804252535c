// Talks to the daemon. The token stays in localStorage, which no other port of this host can read.

const KEY = `rota-token:${location.pathname}`;
const TIMEOUT = 20_000;

/** An answer that is an error, as opposed to no answer. */
export class Refusal extends Error {}

/** Moves a token from the address into storage. */
export function adoptToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");

  if (!token) return;
  localStorage.setItem(KEY, token);
  history.replaceState(null, "", location.pathname);
}

/** Without its cookie, the browser gets the page that signs in. */
function showSignIn() {
  for (const [name] of document.cookie.matchAll(/\brota-\w+(?==)/g)) {
    document.cookie = `${name}=; max-age=0`;
  }
  location.reload();
}

export function signOut() {
  localStorage.removeItem(KEY);
  showSignIn();
}

/**
 * Arguments that are empty are left out.
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} [parameters]
 * @param {"GET" | "POST"} [method]
 * @returns {Promise<any>}
 */
export async function ask(path, parameters = {}, method = "GET") {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const response = await fetch(given.length ? `${path}?${query}` : path, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(KEY)}` },
    signal: AbortSignal.timeout(TIMEOUT),
  });

  if (response.status === 401) showSignIn();

  const body = await response.json();
  if (response.ok) return body;
  throw body.error === "unavailable" ? new Error(body.message) : new Refusal(body.message);
}

/**
 * The name goes into the query, where it survives any proxy and may even be "..".
 * @param {string} job
 * @param {string} [tail] Such as "/logs".
 * @param {Record<string, number>} [parameters]
 * @param {"GET" | "POST"} [method]
 */
export function askJob(job, tail = "", parameters = {}, method = "GET") {
  return ask(`api/v1/jobs/-${tail}`, { job, ...parameters }, method);
}

/**
 * Remembers one answer, and asks again when the key changes or the answer is too old.
 * @template T
 * @param {number} lifetime In milliseconds.
 * @returns {(key: unknown, fetcher: () => Promise<T>) => Promise<T>}
 */
export function memo(lifetime) {
  /** @type {{ key: string, until: number, value: T } | undefined} */
  let kept;

  return async (parts, fetcher) => {
    const key = JSON.stringify(parts);

    if (kept?.key === key && performance.now() < kept.until) return kept.value;

    const value = await fetcher();
    kept = { key, until: performance.now() + lifetime, value };
    return value;
  };
}
