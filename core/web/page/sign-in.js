// Signs in with a token from the link, from an earlier visit or from the form.
// It is served inside its page to browsers that may load nothing else, so it imports nothing.

const KEY = `rota-token:${location.pathname}`;
const form = document.forms[0];
const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
const complaint = /** @type {HTMLElement} */ (form.querySelector("[role=alert]"));

/** @param {string} message */
function showForm(message) {
  complaint.textContent = message;
  form.hidden = false;
  field.focus();
}

/**
 * A paste may bring invisible characters along, or be the whole link.
 * @param {string} text
 */
function tokenIn(text) {
  const linked = /^https?:.*#(token=.*)/.exec(text.trim())?.[1];

  return ((linked && new URLSearchParams(linked).get("token")) || text).replace(/[^!-~]/g, "");
}

/**
 * False if the daemon refuses the token.
 * @param {string} token
 */
async function signIn(token) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch("sign-in", { method: "POST", headers }).catch(() => null);

  if (response?.status === 401) return false;
  if (!response) throw new Error("The daemon cannot be reached.");
  if (!response.ok)
    throw new Error(
      (await response.json().catch(() => null))?.message ?? "The daemon cannot be reached.",
    );
  if (!(await fetch("page/icon.svg")).ok)
    throw new Error("Allow this site's cookie, and try again.");
  localStorage.setItem(KEY, token);
  location.reload();
  return true;
}

/**
 * Tries a token that is given, and then the one of an earlier visit.
 * @param {string | null} given
 */
async function tryTokens(given) {
  const stored = localStorage.getItem(KEY);

  try {
    if (given !== null && (await signIn(tokenIn(given)))) return;
    if (stored && (await signIn(tokenIn(stored)))) return;
    localStorage.removeItem(KEY);
    showForm(
      given !== null
        ? "That is not this daemon's token."
        : stored
          ? "Your token is no longer valid."
          : "",
    );
  } catch (error) {
    showForm(/** @type {Error} */ (error).message);
  }
}

/** The view that was asked for, which the link that signs in must not replace. */
let view = "";

function start() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");

  if (linked === null) view = location.hash;
  else history.replaceState(null, "", location.pathname + view);
  tryTokens(linked);
}

document.documentElement.dataset.theme = localStorage.getItem("rota-theme") ?? "";
form.addEventListener("submit", (event) => {
  event.preventDefault();
  tryTokens(field.value);
});
addEventListener("hashchange", start);

// The link may be opened in another tab.
addEventListener("storage", ({ key, newValue }) => key === KEY && newValue && tryTokens(null));
start();
