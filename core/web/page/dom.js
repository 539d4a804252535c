// Builds elements and patches them into the page. Text only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** These belong to a button's own life, and last however often the view is drawn meanwhile. */
const BUTTON_STATES = ["aria-busy", "aria-disabled"];

/**
 * An element, named as in "a.button.primary". An attribute that is false or has no value is left
 * out. `style` goes through the CSSOM, which the content security policy allows.
 * @param {string} name
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);

  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value || value === 0) setAttribute(element, key, value === true ? "" : String(value));
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string} value
 */
function setAttribute(element, name, value) {
  if (name === "style") /** @type {HTMLElement} */ (element).style.cssText = value;
  else element.setAttribute(name, value);
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element
    ? `${node.nodeName} ${node.className} ${node.getAttribute("data-key")}`
    : node.nodeName;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patchNode(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    patchText(/** @type {Text} */ (old), /** @type {Text} */ (fresh).data);
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !BUTTON_STATES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  if (old instanceof HTMLInputElement && old !== document.activeElement)
    old.value = old.defaultValue;
  patch(old, [...fresh.childNodes]);
}

/**
 * Output that only grows keeps what the reader has selected in it.
 * @param {Text} node
 * @param {string} text
 */
function patchText(node, text) {
  if (text === node.data) return;
  if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
  else node.data = text;
}

/**
 * Gives `parent` these children. A node stays if it is still wanted, and with it the focus and the
 * scroll position. `data-key` tells like elements apart, so a button never changes its job.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, children) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = children
    .filter((child) => child instanceof Node)
    .map((fresh) => {
      const old = spare.get(identity(fresh))?.shift();

      if (old) patchNode(old, fresh);
      return old ?? fresh;
    });

  for (const node of [...spare.values()].flat()) node.remove();

  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // A node that is moved loses the focus, as the row of a job that begins to fail would.
  if (focused !== document.activeElement && focused instanceof HTMLElement)
    focused.focus({ preventScroll: true });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
