// Keeps a click from reaching a button that has only just taken the place of another target.

/** Longer than a double click, and than it takes to notice that the page has changed. */
const SETTLING = 600;

/** When each button may be pressed again. @type {WeakMap<Element, number>} */
const timers = new WeakMap();

/** @param {Element} element */
function purposeOf(element) {
  const { action, job, run, due } = JSON.parse(element.getAttribute("data-order") ?? "{}");

  return JSON.stringify([action, job, run, due]);
}

function survey() {
  return [...document.querySelectorAll("[data-order], .toast")].map((element) => ({
    element,
    purpose: purposeOf(element),
    box: element.getBoundingClientRect(),
  }));
}

/**
 * Edges that merely touch after a small shift do not count.
 * @param {DOMRect} a
 * @param {DOMRect} b
 */
function overlap(a, b) {
  return (
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 4 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4
  );
}

/** @param {Element} button */
function unsettle(button) {
  clearTimeout(timers.get(button));
  button.ariaDisabled = "true";
  timers.set(
    button,
    setTimeout(() => (button.ariaDisabled = null), SETTLING),
  );
}

/**
 * Makes a change to the page. A button that then stands where something else has gone from is
 * disabled for a moment.
 * @param {() => void} change
 */
export function changeSafely(change) {
  const before = survey();

  change();

  const after = survey();
  const places = Map.groupBy(after, ({ purpose }) => purpose);
  const gone = before.filter(
    ({ purpose, box }) =>
      !places.get(purpose)?.some((now) => now.box.x === box.x && now.box.y === box.y),
  );
  for (const { element, purpose, box } of after) {
    if (
      element.matches("button") &&
      gone.some((old) => old.purpose !== purpose && overlap(old.box, box))
    )
      unsettle(element);
  }
}

/**
 * Whether a click is to count. The second of a double click never does.
 * @param {MouseEvent} event
 * @param {HTMLElement} button
 */
export function isAimed(event, button) {
  return event.detail < 2 && !button.ariaDisabled && !button.ariaBusy;
}
