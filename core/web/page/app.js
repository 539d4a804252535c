// Shows the view that the address names, and keeps it up to date.
//
// The page asks again and again instead of listening, so it also sees what other nodes do, needs no
// connection held open, and costs the daemon nothing while its tab is hidden.

/** @import { Daemon, Place, Scene, View } from "./types.js" */

import { perform } from "./actions.js";
import { Refusal, adoptToken, ask, memo, signOut } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { moment, now, setClock } from "./format.js";
import { jobView } from "./job.js";
import { overview } from "./overview.js";
import { blank } from "./parts.js";
import { currentPlace, linkTo } from "./place.js";
import { applyTheme, drawShell, switchTheme } from "./shell.js";
import { timeline } from "./timeline.js";

const TYPING_PAUSE = 80;
const CHOSEN_RUN = ".history [aria-current]";

/** A daemon that is slow to answer is asked less often: it waits this many times as long. */
const COURTESY = 4;

/** @type {ReturnType<typeof memo<Daemon>>} */
const rememberDaemon = memo(3000);

const state = {
  round: 0, // an answer of an earlier round is dropped
  actions: 0,
  timer: 0,
  path: "",
  page: "",
  heard: 0,
  daemon: /** @type {Daemon | undefined} */ (undefined),
};

/** @param {Place} place */
function viewOf({ path }) {
  if (path.startsWith("/jobs/")) return jobView;
  return path === "/timeline" ? timeline : overview;
}

/**
 * @param {View} view
 * @param {Place} place
 * @returns {Promise<Scene>}
 */
async function loadScene(view, place) {
  state.daemon = await rememberDaemon(state.actions, async () => {
    const daemon = await ask("api/v1/daemon");
    setClock(daemon.now);
    return daemon;
  });
  try {
    return await view.load(place);
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof URIError)) throw error;

    const back = h("a.button", { href: "#/" }, "All jobs");
    const content = blank("Nothing to show", h("p", {}, error.message), back);
    return { title: "Nothing to show", content: [h("section.card", {}, content)] };
  }
}

/**
 * Scrolls a list of runs, and not the page, so that this one is in it.
 * @param {Element} item
 */
function reveal(item) {
  const list = /** @type {HTMLElement} */ (item.parentElement);
  const [inner, outer] = [item, list].map((element) => element.getBoundingClientRect());

  if (inner.top < outer.top || inner.bottom > outer.bottom)
    list.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}

/**
 * Output stays scrolled to its end, unless the reader has scrolled away from there.
 * @param {Scene} scene
 * @param {Place} place
 */
function show(scene, place) {
  const view = byId("view");
  const before = view.querySelector(".output");
  const wasAtEnd = before && before.scrollHeight - before.scrollTop - before.clientHeight < 24;
  const chosenBefore = view.querySelector(CHOSEN_RUN);
  const page = place.query.get("page") ?? "";

  if (place.path !== state.path) {
    view.replaceChildren();
    if (state.path) view.focus({ preventScroll: true });
  }
  if (place.path !== state.path || page !== state.page) scrollTo(0, 0);
  Object.assign(state, { path: place.path, page });
  document.title = `${scene.title} · rota`;
  patch(view, scene.content);

  const output = view.querySelector(".output");
  if (output && (output !== before || wasAtEnd)) output.scrollTop = output.scrollHeight;

  const chosen = view.querySelector(CHOSEN_RUN);
  if (chosen && chosen !== chosenBefore && place.query.has("run")) reveal(chosen);
}

/** What another view showed must not stand in for the one that the address names. */
function showNothing() {
  byId("view").replaceChildren();
  state.heard = 0;
}

function describeOutage() {
  const age = state.heard ? ` What you see is from ${moment(state.heard)}.` : "";

  return `It has stopped, is stuck, or is cut off from here. This page keeps trying.${age}`;
}

async function refresh() {
  const round = ++state.round;
  const began = performance.now();
  const place = currentPlace();
  const view = viewOf(place);

  clearTimeout(state.timer);

  const scene = await loadScene(view, place).catch(() => null);
  if (round !== state.round) return;
  if (scene) {
    state.heard = now();
    show(scene, place);
  } else if (place.path !== state.path) {
    showNothing();
  }
  drawShell(place, state.daemon, scene ? undefined : describeOutage());

  const rest = scene ? COURTESY * (performance.now() - began) : 0;
  if (!document.hidden) state.timer = setTimeout(refresh, Math.max(view.period, rest));
}

/** @param {MouseEvent} event */
async function onClick({ target }) {
  const button = target instanceof Element ? target.closest("button") : null;

  if (button?.dataset.command === "theme") switchTheme();
  if (button?.dataset.command === "sign-out") signOut();
  if (!button?.dataset.action) return;
  await perform(button);
  state.actions++;
  refresh();
}

/** @param {Event} event */
function onSearch({ target }) {
  const search = /** @type {HTMLInputElement} */ (target).value;

  history.replaceState(null, "", linkTo(currentPlace(), { search, page: null }));
  state.round++;
  clearTimeout(state.timer);
  state.timer = setTimeout(refresh, TYPING_PAUSE);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const search = document.getElementById("search");

  if (event.key !== "/" || event.ctrlKey || event.metaKey) return;
  if (!search || event.target === search) return;
  event.preventDefault();
  search.focus();
}

function onArrival() {
  adoptToken();
  refresh();
}

addEventListener("click", onClick);
addEventListener("input", onSearch);
addEventListener("keydown", onKey);
addEventListener("hashchange", onArrival);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
applyTheme();
drawShell(currentPlace(), undefined);
onArrival();
