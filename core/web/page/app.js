// Shows the view that the address names, and keeps it up to date.
//
// The page asks again and again instead of listening, so it also sees what other nodes do, needs no
// connection held open, and costs the daemon nothing while its tab is hidden.

/** @import { Daemon, Place, Scene, View } from "./types.js" */

import { perform } from "./actions.js";
import { changeSafely, isAimed } from "./aim.js";
import { Refusal, adoptToken, ask, memo, rights, signOut } from "./api.js";
import { moveInGrid } from "./chain-grid.js";
import { chainView } from "./chain.js";
import { byId, h, patch } from "./dom.js";
import { moment, now, setClock } from "./format.js";
import { jobView } from "./job.js";
import { nodesView } from "./nodes.js";
import { overview } from "./overview.js";
import { blank } from "./parts.js";
import { currentPlace, linkTo } from "./place.js";
import { downloadOutput, isAtEnd } from "./run.js";
import { applyTheme, drawShell, switchTheme } from "./shell.js";
import { timeline } from "./timeline.js";
import { toast } from "./toasts.js";

/** By the first segment of the address. @type {Map<string, View>} */
const VIEWS = new Map([
  ["jobs", jobView],
  ["chains", chainView],
  ["timeline", timeline],
  ["nodes", nodesView],
]);

/** @type {Record<string, () => unknown>} */
const COMMANDS = {
  theme: switchTheme,
  "sign-out": signOut,
  download: () => downloadOutput().catch((error) => toast(["bad", error.message])),
};

/** After this long without an answer, the page no longer says that it is live. */
const MOST_SILENCE = 3000;

const TYPING_PAUSE = 80;
const CHOSEN = ":is(.history, .graph) [aria-current]";

/** A daemon that is slow to answer is asked less often: it waits this many times as long. */
const COURTESY = 4;
const LONGEST_REST = 10_000;

/** @type {ReturnType<typeof memo<Daemon>>} */
const rememberDaemon = memo(3000);

const state = {
  round: 0, // an answer of an earlier round is dropped
  actions: 0,
  timer: 0,
  silence: 0, // the timer for MOST_SILENCE, while an answer is awaited
  path: "",
  page: "",
  heard: 0,
  daemon: /** @type {Daemon | undefined} */ (undefined),
};

/**
 * @param {View} view
 * @param {Place} place
 * @returns {Promise<Scene>}
 */
async function loadScene(view, place) {
  state.daemon = await rememberDaemon(state.actions, async () => {
    const [daemon, allowed] = await Promise.all([ask("api/v1/daemon"), ask("rights")]);

    Object.assign(rights, allowed);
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
 * Scrolls a list or the graph, and not the page, so that this item is in it.
 * @param {Element} item
 */
function reveal(item) {
  const box = /** @type {HTMLElement} */ (item.closest(".history, .graph"));
  const [inner, outer] = [item, box].map((element) => element.getBoundingClientRect());

  if (inner.top < outer.top || inner.bottom > outer.bottom)
    box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  if (inner.left < outer.left || inner.right > outer.right)
    box.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;

  // On a phone, the panel of a chain's cell opens over the foot of the page.
  document.querySelector(".slots a:focus")?.scrollIntoView({ block: "nearest" });
}

/** A new page is shown from its top, so the focus goes from the lower pager to the upper one. */
function focusUpperPager() {
  const links = [...document.querySelectorAll(".pager a")];
  const upper = links[links.findIndex((link) => link === document.activeElement) % 2];

  if (upper instanceof HTMLElement) upper.focus({ preventScroll: true });
}

/**
 * Output stays scrolled to its end, unless the reader has scrolled away from there.
 * @param {Scene} scene
 * @param {Place} place
 */
function show(scene, place) {
  const view = byId("view");
  const before = view.querySelector(".output");
  const wasAtEnd = before && isAtEnd(before);
  const chosenBefore = view.querySelector(CHOSEN);
  const page = place.query.get("page") ?? "";

  if (place.path !== state.path) {
    view.replaceChildren();
    if (state.path) view.focus({ preventScroll: true });
  }
  if (place.path !== state.path || page !== state.page) scrollTo(0, 0);
  if (page !== state.page) focusUpperPager();
  if (scene.address && scene.address !== location.hash)
    history.replaceState(null, "", scene.address);
  Object.assign(state, { path: place.path, page, heard: now() });
  document.title = `${scene.title} · rota`;
  patch(view, scene.content);

  const output = view.querySelector(".output");
  if (output && (output !== before || wasAtEnd)) output.scrollTop = output.scrollHeight;

  const chosen = view.querySelector(CHOSEN);
  if (chosen && chosen !== chosenBefore) reveal(chosen);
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
  const address = linkTo(place, {});
  const view = VIEWS.get(place.path.split("/")[1]) ?? overview;
  const showOutage = () => changeSafely(() => drawShell(place, state.daemon, describeOutage()));

  clearTimeout(state.timer);
  state.silence ||= setTimeout(showOutage, MOST_SILENCE);

  const scene = await loadScene(view, place).catch((error) => {
    // Only a fault of the page itself is a TypeError, and that must not pass unseen as an outage.
    if (error instanceof TypeError) reportError(error);
  });
  if (round !== state.round) return;
  clearTimeout(state.silence);
  state.silence = 0;

  // The address has changed, and its event is on its way.
  if (linkTo(currentPlace(), {}) !== address) return;
  changeSafely(() => {
    if (scene) show(scene, place);
    else if (place.path !== state.path) showNothing();
    drawShell(place, state.daemon, scene ? undefined : describeOutage());
  });

  const rest = scene ? Math.min(COURTESY * (performance.now() - began), LONGEST_REST) : 0;
  if (!document.hidden) state.timer = setTimeout(refresh, Math.max(view.period, rest));
}

/** @param {MouseEvent} event */
async function onClick(event) {
  const button = event.target instanceof Element ? event.target.closest("button") : null;

  if (!button) return;
  if (!isAimed(event, button)) return event.preventDefault();
  if (button.dataset.command) COMMANDS[button.dataset.command]();
  if (!button.dataset.order) return;
  await perform(button);
  state.actions++;
  refresh();
}

/** @param {Event} event */
function onSearch({ target }) {
  if (!(target instanceof HTMLInputElement) || target.id !== "search") return;
  history.replaceState(null, "", linkTo(currentPlace(), { search: target.value, page: null }));
  state.round++;
  clearTimeout(state.timer);
  state.timer = setTimeout(refresh, TYPING_PAUSE);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const search = document.getElementById("search");
  const isTyping = event.target instanceof Element && event.target.closest("input, dialog");

  // A key that is held down presses a button once.
  if (event.repeat && event.target instanceof HTMLButtonElement && event.key === "Enter")
    event.preventDefault();
  moveInGrid(event);
  if (event.key !== "/" || event.ctrlKey || event.metaKey || !search || isTyping) return;
  event.preventDefault();
  search.focus();
}

/**
 * A link that signs in leaves the view as it was.
 * @param {HashChangeEvent} [event]
 */
async function onArrival(event) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  const search = document.getElementById("search");

  if (token !== null) {
    history.replaceState(null, "", event?.oldURL ?? location.pathname);
    if (!(await adoptToken(token)))
      toast(["warn", "That link's token is not valid. You stay signed in as before."]);
    state.actions++;
  }
  if (search instanceof HTMLInputElement) search.value = currentPlace().query.get("search") ?? "";
  refresh();
}

addEventListener("click", onClick, { capture: true });
addEventListener("input", onSearch);
addEventListener("keydown", onKey);
addEventListener("hashchange", onArrival);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
applyTheme();
drawShell(currentPlace(), undefined);
onArrival();
