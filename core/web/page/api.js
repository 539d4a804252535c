// Talks to the daemon. The token stays in localStorage, which no other port of this host can read.

const KEY = `rota-token:${location.pathname}`;
const TIMEOUT = 20_000;

/** The daemon's answer is an error. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} kind The API's `error`.
   */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

/** Nothing came back, so it is not known what the daemon has done. */
export class NoAnswer extends Error {}

/** What the token allows. Until that is known, the page offers nothing. */
export const rights = {
  name: /** @type {string | null} */ (null),
  access: "read",
  is_limited: false,
};

/** @param {"trigger" | "all"} access */
export function may(access) {
  return rights.access === "all" || rights.access === access;
}

/**
 * Lets the rest of a view stand when the daemon cannot tell one part of it.
 * @param {unknown} error
 */
export function tolerate(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/** No token has other characters, and a header could not carry them. @param {string | null} token */
function headersFor(token) {
  return { Authorization: `Bearer ${token?.replace(/[^!-~]/g, "")}` };
}

/**
 * Signs in with the token of a link. False if the daemon refuses it; the present one then stays.
 * @param {string} token
 */
export async function adoptToken(token) {
  const response = await fetch("sign-in", { method: "POST", headers: headersFor(token) }).catch(
    () => null,
  );

  if (response?.ok) localStorage.setItem(KEY, token);
  return response?.status !== 401;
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
 * @param {string} path
 * @param {Record<string, unknown>} parameters
 * @param {"GET" | "POST"} method
 */
function send(path, parameters, method) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const options = {
    method,
    headers: headersFor(localStorage.getItem(KEY)),
    signal: AbortSignal.timeout(TIMEOUT),
  };

  if (method === "POST")
    return fetch(path, { ...options, body: JSON.stringify(Object.fromEntries(given)) });

  return fetch(given.length ? `${path}?${query}` : path, options);
}

/**
 * Arguments that are empty are left out. A proxy's page about an error counts as no answer.
 * @param {string} path
 * @param {Record<string, unknown>} [parameters]
 * @param {"GET" | "POST"} [method]
 * @returns {Promise<any>}
 */
export async function ask(path, parameters = {}, method = "GET") {
  const response = await send(path, parameters, method).catch(() => null);
  const body = await response?.json().catch(() => null);

  if (response?.status === 401) showSignIn();
  if (!response || !body) throw new NoAnswer("The daemon did not answer.");
  if (response.ok) return body;
  throw body.error === "unavailable"
    ? new Error(body.message)
    : new Refusal(body.message, body.error);
}

/**
 * The name goes among the arguments, where it survives any proxy and may even be "..".
 * @param {string} job
 * @param {string} [tail] Such as "/logs".
 * @param {Record<string, unknown>} [parameters]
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
