// The keyboard's shortcuts. All that they do can also be reached with Tab.

import { go } from "./address.js";
import { show } from "./dialogs.js";
import { h } from "./dom.js";
import { button } from "./parts.js";
import { pathOf, SECTIONS } from "./routes.js";
import { refresh, togglePause } from "./store.js";

/** @type {Record<string, [string, () => void]>} */
const KEYS = {
  "/": ["Search", () => first("main input")?.focus()],
  j: ["Next row", () => moveFocus(1)],
  k: ["Previous row", () => moveFocus(-1)],
  "]": ["Next page", () => first("main a[rel=next]")?.click()],
  "[": ["Previous page", () => first("main a[rel=prev]")?.click()],
  r: ["Refresh now", refresh],
  p: ["Pause or resume", togglePause],
  "?": ["This list", showKeys],
};

let lastKey = "";

/** @param {string} selector @returns {HTMLElement | null} */
const first = (selector) => document.querySelector(selector);

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || first("dialog[open]")) return;
  if (event.target instanceof Element && event.target.matches("input, select")) {
    if (event.target.matches(".search") && ["Enter", "ArrowDown"].includes(event.key)) {
      event.preventDefault();
      moveFocus(1);
    }
    return;
  }
  const section = lastKey === "g" && SECTIONS.find(({ key }) => key === event.key);
  lastKey = event.key;
  if (section) go(pathOf(section));
  else if (Object.hasOwn(KEYS, event.key)) KEYS[event.key][1]();
  else return;
  event.preventDefault();
}

/** @param {number} by */
function moveFocus(by) {
  const rows = [...document.querySelectorAll("main tbody tr:has(a)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.querySelector("a")?.focus();
}

export function showKeys() {
  /** @param {string[]} keys @param {string} text */
  const line = (keys, text) =>
    h(
      "li",
      null,
      text,
      h(
        "span",
        null,
        keys.map((key) => h("kbd", null, key)),
      ),
    );
  const actions = Object.entries(KEYS).map(([key, [text]]) => line([key], text));
  const sections = SECTIONS.map(({ key, title }) => line(["g", key], title));
  const dialog = show("Keyboard shortcuts", [
    h("div.shortcuts", null, h("ul", null, actions), h("ul", null, sections)),
    h(
      "div.actions",
      null,
      button("Close", () => dialog.close()),
    ),
  ]);
}
