// Draws the page, and draws it again whenever the address or an answer changes.

import { followLink, located } from "./address.js";
import { h, patch } from "./dom.js";
import { applyTheme, frame } from "./frame.js";
import { onKey } from "./keys.js";
import { notice } from "./parts.js";
import { tidyAddress } from "./routes.js";
import { start, track } from "./store.js";

const root = document.getElementById("root") ?? document.body;

/** On a phone, the bar of sections scrolls. */
function showSection() {
  const link = document.querySelector("header [aria-current]");
  if (link instanceof HTMLElement)
    link.parentElement?.scrollTo(link.offsetLeft + (link.offsetWidth - innerWidth) / 2, 0);
}

function draw() {
  try {
    const { title, content } = track(frame);
    document.title = title ? `${title} · Heddle` : "Heddle";
    patch(root, h("div", null, content));
  } catch (error) {
    root.replaceChildren(h("div.banner", null, notice("bad", `This page cannot be drawn: ${error}`)));
    throw error;
  }
}

// Its address is relative, and a browser looks it up again whenever the page's changes.
document.querySelector("link[rel=icon]")?.setAttribute("href", located("/cluster/assets/icon.svg"));
tidyAddress();
addEventListener("popstate", draw);
addEventListener("popstate", showSection);
addEventListener("click", followLink);
addEventListener("keydown", onKey);
start(draw);
showSection();
// Last, since a browser that is set to keep no data throws here.
applyTheme();
