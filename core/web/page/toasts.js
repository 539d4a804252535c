// Short messages on what an action has done. A click dismisses one.

import { changeSafely } from "./aim.js";
import { byId, h } from "./dom.js";
import { icon } from "./icons.js";

const MOST_TOASTS = 3;
const TOAST_TIME = { good: 5000, warn: 15_000, bad: 15_000 };

/** @typedef {[keyof TOAST_TIME, string]} Feedback */

/** @param {Feedback} feedback */
export function toast([tone, text]) {
  const toasts = byId("toasts");
  const element = h(
    "div.toast",
    { "data-tone": tone },
    icon(tone === "good" ? "ok" : "warning"),
    h("span", {}, text),
  );
  const dismiss = () => changeSafely(() => element.remove());

  changeSafely(() => {
    toasts.append(element);
    if (toasts.childElementCount > MOST_TOASTS) toasts.firstElementChild?.remove();
  });
  element.addEventListener("click", dismiss);
  setTimeout(dismiss, TOAST_TIME[tone]);
}
