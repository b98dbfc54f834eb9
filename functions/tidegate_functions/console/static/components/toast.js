import { h } from "../lib/dom.js";
import { refresh } from "../lib/links.js";

const SHOWN_MS = { good: 4000, bad: 12_000 };
// Lists come from an index, which takes a moment to show a change.
const SECOND_LOOK_MS = 1000;

function toast(tone, message) {
  const note = h(`div.toast.${tone}`, message);
  document.querySelector("#toast").replaceChildren(note);
  setTimeout(() => note.remove(), SHOWN_MS[tone]);
}

/** Says that a change was made, and shows its effect. */
export function changed(message) {
  toast("good", message);
  refresh();
  setTimeout(refresh, SECOND_LOOK_MS);
}

/** A click handler for a change that is easily undone, and so needs no dialog. */
export function atOnce(change, message) {
  return () =>
    change().then(
      () => changed(message),
      (error) => toast("bad", error.message),
    );
}
