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

/** @param {string} token */
async function getPass(token) {
  const headers = { Authorization: `Bearer ${token.replace(/[^!-~]/g, "")}` };
  const response = await fetch("sign-in", { method: "POST", headers }).catch(() => {
    throw new Error("The daemon cannot be reached.");
  });

  if (response.status === 401) {
    localStorage.removeItem(KEY);
    throw new Error("That is not this daemon's token.");
  }
  if (!response.ok) throw new Error((await response.json()).message);
  if (!(await fetch("page/icon.svg")).ok)
    throw new Error("Allow this site's cookie, and try again.");
}

/** @param {string} token */
async function signIn(token) {
  try {
    await getPass(token);
    localStorage.setItem(KEY, token);
    location.reload();
  } catch (error) {
    showForm(/** @type {Error} */ (error).message);
  }
}

function start() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  const token = linked ?? localStorage.getItem(KEY);

  if (linked) history.replaceState(null, "", location.pathname);
  if (token) signIn(token);
  else showForm("");
}

document.documentElement.dataset.theme = localStorage.getItem("rota-theme") ?? "";
form.addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(field.value.trim());
});
addEventListener("hashchange", start);
start();
