// Forms in a modal dialog. It stands outside the page, so a refresh does not touch it.

import { h, update } from "../lib/dom.js";
import { fromJson, toJson } from "../lib/json.js";
import { button, notice } from "../components/parts.js";
import { changed } from "../components/toast.js";

const PREVIEW_DELAY_MS = 200;

export function modal(kind, label, content) {
  const dialog = h(
    `dialog.${kind}`,
    { "aria-label": label, onclose: () => dialog.remove() },
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * `submit` and `preview` get the form's values by name. `submit` returns a sentence that says what
 * was done, and `preview` elements that say what would be.
 */
export function ask({ title, about, fields = [], verb, danger, preview, submit }) {
  const trouble = h("div", { role: "alert" });
  const previewed = h("div.preview", { "aria-live": "polite" });
  const confirm = h(`button.button.${danger ? "danger" : "primary"}`, verb);
  const values = () => Object.fromEntries(new FormData(form));
  let timer, latest;

  async function look() {
    const mine = (latest = preview(values()).catch((error) => notice("warn", error.message)));
    const result = await mine;
    if (mine === latest) update(previewed, result);
  }

  function oninput() {
    update(trouble);
    clearTimeout(timer);
    if (preview) timer = setTimeout(look, PREVIEW_DELAY_MS);
  }

  async function onsubmit(event) {
    event.preventDefault();
    // A second click must not make a second run.
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      changed(await submit(values()));
      dialog.close();
    } catch (error) {
      update(trouble, notice("bad", error.message));
      trouble.scrollIntoView({ block: "center" });
      form.ariaBusy = null;
    }
  }

  const form = h(
    "form",
    { oninput, onsubmit },
    h("header", h("h2", title), about && h("p.muted", about)),
    h("div.fields", fields, previewed),
    trouble,
    h(
      "footer.actions",
      button("Close", () => dialog.close()),
      confirm,
    ),
  );
  const dialog = modal("form", title, form);
  if (preview) look();
}

/**
 * Names each different request once. If a reply is lost and the form is sent again as it was, the
 * API can then tell that it is the same request.
 */
export function onePerRequest(newName) {
  const names = new Map();
  return (request) => {
    const text = toJson(request);
    const isRepeat = names.has(text);
    if (!isRepeat) names.set(text, newName());
    return { name: names.get(text), isRepeat };
  };
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("small.muted", hint));
}

export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", ...attributes });

export function checkbox(name, label, checked = false) {
  return h("label.check", h("input", { type: "checkbox", name, checked }), label);
}

/** `choices` has pairs of value and label. */
export function select(name, choices, chosen) {
  return h(
    "select",
    { name },
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export function jsonInput(name, text = "") {
  return h("textarea", { name, rows: 3, spellcheck: "false", placeholder: "{}" }, text);
}

export function parsed(label, text) {
  try {
    return fromJson(text.trim() || "null");
  } catch (error) {
    throw new Error(`${label} is not JSON: ${error.message}`);
  }
}
