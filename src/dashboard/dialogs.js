// Questions that wait for an answer, and the word that something is done.

import { h } from "./dom.js";
import { button, notice } from "./parts.js";
import { refresh } from "./store.js";

const TOAST_MS = 6000;
let toastTimer = 0;

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} content
 * @property {string} action The text of the button that says yes.
 * @property {boolean} [isGrave]
 * @property {(form: FormData) => Promise<string>} run Says what came of it. After an error, the dialog stays.
 */

/** Cancel is the first button, so that it has the focus, and Enter alone harms nothing. @param {Question} question */
export function ask({ title, content, action, isGrave, run }) {
  const problem = h("div.problem");
  const yes = h(`button.button.${isGrave ? "grave" : "primary"}`, null, action);
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    yes.setAttribute("disabled", "");
    try {
      toast(await run(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      problem.replaceChildren(notice("bad", error instanceof Error ? error.message : `${error}`));
    }
    yes.removeAttribute("disabled");
    refresh();
  };
  const buttons = h(
    "div.actions",
    null,
    button("Cancel", () => dialog.close()),
    yes,
  );
  const dialog = show(title, h("form", { onsubmit }, content, problem, buttons));
}

/** @param {string} title @param {Child} content */
export function show(title, content) {
  const dialog = document.createElement("dialog");
  dialog.setAttribute("aria-label", title);
  dialog.append(h("h2", null, title), h("div", null, content));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {string} text */
function toast(text) {
  const place = document.getElementById("toast");
  place?.replaceChildren(h("p", null, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place?.replaceChildren(), TOAST_MS);
}
