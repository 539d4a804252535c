// What stands around every view: the bar, and notices about the daemon.

/** @import { Daemon, Place } from "./types.js" */
/** @import { IconName } from "./icons.js" */
/** @import { Child } from "./dom.js" */

import { may, rights } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { icon } from "./icons.js";

const THEME_KEY = "rota-theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
}

/** Switching back to what the system has follows the system again. */
export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark";

  if (theme === system) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, theme);
  applyTheme();
}

/**
 * @param {string} command
 * @param {IconName} name
 * @param {string} label
 */
function tool(command, name, label) {
  return h(
    "button.compact",
    { "data-command": command, title: label, "aria-label": label },
    icon(name),
  );
}

function mayReload() {
  return may("all") && !rights.is_limited;
}

/**
 * @param {Place} place
 * @param {Daemon | undefined} daemon
 * @param {boolean} isReachable
 */
function bar(place, daemon, isReachable) {
  const views = [
    ["/", "Jobs"],
    ["/timeline", "Timeline"],
    ...(daemon?.clustered ? [["/nodes", "Nodes"]] : []),
  ];
  const [current] = views.find(([path]) => path === place.path) ?? views[0];
  const about = daemon && `rota ${daemon.version} · pid ${daemon.pid} · ${daemon.file}`;

  return h(
    "div.page",
    {},
    h(
      "a.brand",
      { href: "#/", "aria-label": "rota" },
      h("img", { src: "page/icon.svg", alt: "" }),
      h("span", {}, "rota"),
    ),
    h(
      "nav",
      { "aria-label": "Views" },
      views.map(([path, name]) =>
        h("a", { href: `#${path}`, "aria-current": path === current && "page" }, name),
      ),
    ),
    h(
      "span.pulse",
      { "data-tone": isReachable ? "good" : "bad", title: about },
      isReachable
        ? daemon && `Live on ${daemon.node}${rights.name ? `, as ${rights.name}` : ""}`
        : "Offline",
    ),
    mayReload() &&
      h(
        "button.reload",
        {
          "data-order": JSON.stringify({ action: "reload", job: "" }),
          title: "Read the daemon's file again",
          "aria-label": "Reload",
        },
        icon("reload"),
        h("span", {}, "Reload"),
      ),
    tool("theme", "theme", "Switch between light and dark"),
    tool("sign-out", "leave", "Sign out"),
  );
}

/**
 * @param {string} tone
 * @param {string} heading
 * @param {Child} detail
 */
function notice(tone, heading, detail) {
  return h(
    "div.notice",
    { "data-tone": tone, "data-key": heading },
    icon("warning"),
    h("div", {}, h("strong", {}, heading), " ", detail),
  );
}

/** @param {Daemon} daemon */
function notices({ stopping, clustered, history_error, reload_error, file_changed, file }) {
  const storeHeading = clustered ? "This may be out of date." : "History is not being kept.";

  return [
    stopping && notice("warn", "The daemon is stopping.", "It starts nothing new."),
    history_error && notice("bad", storeHeading, history_error),
    reload_error &&
      notice(
        "bad",
        "The file was not reloaded, and the earlier one stays in force.",
        h("pre", {}, reload_error),
      ),
    file_changed &&
      !reload_error &&
      notice(
        "warn",
        "The file has changed.",
        `${mayReload() ? "Press Reload to put" : "A reload will put"} ${file} in force.`,
      ),
  ];
}

/**
 * @param {Place} place
 * @param {Daemon | undefined} daemon As it last described itself.
 * @param {string} [outage] What to say while the daemon does not answer.
 */
export function drawShell(place, daemon, outage) {
  patch(byId("bar"), [bar(place, daemon, !outage)]);
  patch(
    byId("notices"),
    outage ? [notice("bad", "Daemon unreachable.", outage)] : daemon ? notices(daemon) : [],
  );
  document.body.toggleAttribute("data-stale", Boolean(outage));
}
