// The forms that an action needs before it is sent.

/** @import { Declared, Order } from "./types.js" */
/** @import { Child } from "./dom.js" */
/** @import { Feedback } from "./toasts.js" */

import { Refusal, askJob } from "./api.js";
import { h } from "./dom.js";
import { counted, slotText } from "./format.js";

/**
 * @typedef {object} Dialog
 * @property {string} title
 * @property {string} verb On the button that sends it.
 * @property {(Child | Child[])[]} content
 * @property {(form: HTMLFormElement) => Promise<Feedback>} send
 * @property {(form: HTMLFormElement) => void} [onInput] It is also called at the start.
 */

/**
 * A refusal is shown in the form, which stays open so that it can be mended.
 * @param {Dialog} dialog
 * @returns {Promise<Feedback | undefined>} Nothing if it was dismissed.
 */
export function showDialog({ title, verb, content, send, onInput }) {
  const complaint = h("p.complaint", { role: "alert" });
  const close = h("button", { type: "button" }, "Close");
  const submit = h("button.primary", {}, verb);
  const form = /** @type {HTMLFormElement} */ (
    h("form", {}, h("h2", {}, title), ...content, complaint, h("div.actions", {}, close, submit))
  );
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog.card", { "aria-label": title }, form));

  document.body.append(dialog);
  dialog.showModal();
  onInput?.(form);
  form.addEventListener("input", () => onInput?.(form));
  close.addEventListener("click", () => dialog.close());
  return new Promise((resolve, reject) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (!submit.ariaBusy) resolve(undefined);
    });
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (submit.ariaBusy) return;
      submit.ariaBusy = "true";
      try {
        resolve(await send(form));
      } catch (error) {
        if (error instanceof Refusal && dialog.open) {
          complaint.textContent = error.message;
          submit.ariaBusy = null;
          return;
        }
        reject(error);
      }
      dialog.close();
    });
  });
}

/**
 * @param {string} label
 * @param {Element} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  return h("label.field", {}, h("span", {}, label), control, hint && h("small.faint", {}, hint));
}

/**
 * The daemon judges a value, since its patterns are not quite JavaScript's. An empty one is left to
 * the daemon too: it takes the round's value, or the default.
 * @param {string} name
 * @param {Declared[string]} param
 * @param {string} value
 * @param {boolean} mayInherit
 */
function paramField(name, { default: fallback, choices, pattern }, value, mayInherit) {
  const required = fallback === null && !mayInherit;
  const unset = mayInherit ? "as before, or the default" : (fallback ?? "");
  const attributes = { name: `param.${name}`, required };

  if (choices) {
    const options = choices.map((text) =>
      h("option", { value: text, selected: text === value }, text),
    );
    const blank = !choices.includes(value) && h("option", { value: true }, unset);
    return field(name, h("select", attributes, blank, options));
  }

  const typing = { ...attributes, placeholder: unset, autocapitalize: "off", spellcheck: "false" };
  return field(
    name,
    value.includes("\n") ? h("textarea", typing, value) : h("input", { ...typing, value }),
    pattern ? h("span", {}, "Must match ", h("code", {}, pattern)) : "One word, or a relative path",
  );
}

/** @param {Order} order */
export function paramFields({ declared = {}, params = {}, due, action }) {
  const given = new Map(Object.entries(params));

  return Object.entries(declared).map(([name, param]) =>
    paramField(name, param, given.get(name) ?? "", Boolean(due) || action === "backfill"),
  );
}

/** @param {HTMLFormElement} form */
export function paramsIn(form) {
  const given = [...new FormData(form)].filter(
    ([name, value]) => name.startsWith("param.") && value,
  );

  return Object.fromEntries(given.map(([name, value]) => [name.slice("param.".length), value]));
}

/** @param {HTMLFormElement} form */
function backfillIn(form) {
  const data = new FormData(form);

  return {
    from: data.get("from"),
    until: data.get("until"),
    again: data.has("again"),
    params: paramsIn(form),
  };
}

/** @param {{ total: number, first: string, last: string, succeeded: number, running: number }} plan */
function describePlan({ total, first, last, succeeded, running }) {
  const span = total > 1 ? `${slotText(first)} to ${slotText(last)}` : slotText(first);

  return [
    `${counted(total, "slot")} will run, with the job's followers: ${span}.`,
    succeeded && `Left out: ${succeeded.toLocaleString()} that succeeded.`,
    running && `Left out: ${running.toLocaleString()} still running.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * It can be sent only once its preview is that of what the form holds.
 * @param {Order} order
 */
export function backfillDialog(order) {
  const preview = h("p.preview", { role: "status" });
  let edits = 0;

  /** @param {HTMLFormElement} form */
  async function onInput(form) {
    const edit = ++edits;
    const submit = /** @type {HTMLButtonElement} */ (form.querySelector(".primary"));

    submit.disabled = true;
    preview.textContent =
      order.obstacle ?? "Choose the first and the last day, in the job's time zone.";
    if (order.obstacle || !form.checkValidity()) return;

    const plan = await askJob(
      order.job,
      "/backfill",
      { ...backfillIn(form), dry_run: true },
      "POST",
    ).catch((error) => error);
    if (edit !== edits) return;
    submit.disabled = plan instanceof Error;
    preview.textContent = plan instanceof Error ? plan.message : describePlan(plan);
  }

  /** @param {string} name */
  const day = (name) => h("input", { type: "date", name, required: true, min: "1970-01-02" });
  return showDialog({
    title: `Backfill ${order.job}`,
    verb: "Start backfill",
    content: [
      h("div.side-by-side", {}, field("From", day("from")), field("Until", day("until"))),
      h(
        "label.check",
        {},
        h("input", { type: "checkbox", name: "again" }),
        "Also the slots that have succeeded (--again)",
      ),
      paramFields(order),
      preview,
    ],
    onInput,
    async send(form) {
      const { total } = await askJob(order.job, "/backfill", backfillIn(form), "POST");
      return ["good", `Backfilling ${counted(total, "slot")} of ${order.job}`];
    },
  });
}
