// The address bar holds all of a view's state, so every view can be shared, reloaded and gone back to.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Parameters */

/** What the browser calls `/cluster`. A proxy may put any path before it. */
const PAGES = new URL("..", import.meta.url).pathname.replace(/\/$/, "");

/** What the browser calls the gateway's root. */
export const ROOT = PAGES.replace(/\/cluster$/, "");

/** One of the gateway's own paths, as the browser must spell it. @param {string} address */
export function located(address) {
  if (PAGES === "/cluster" || !address.startsWith("/")) return address;
  if (/^\/cluster($|\?)/.test(address)) return address.replace("/cluster", () => `${PAGES}/cluster`);
  // Knox passes on only what is below `/cluster`, so the gateway has its API there too.
  return address.startsWith("/cluster/") ? PAGES + address.slice("/cluster".length) : `${PAGES}/api${address}`;
}

/** The gateway's own spelling of what the browser calls `address`. @param {string} address */
const own = (address) => (address.startsWith(PAGES) ? `/cluster${address.slice(PAGES.length)}` : "/cluster");

/** This view's path, as the gateway spells it. */
export const path = () => (location.pathname.startsWith(`${ROOT}/clusters/`) ? "/cluster" : own(location.pathname));

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * Leaves out what is empty.
 * @param {string} page
 * @param {Parameters} parameters
 */
export function url(page, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return query ? `${page}?${query.replaceAll("%2C", ",")}` : page;
}

/**
 * This view with some parameters changed, on its first page unless they name another.
 * @param {Parameters} changes
 */
export function here(changes) {
  const now = Object.fromEntries(new URLSearchParams(location.search));
  return url(path(), { ...now, page: null, before: null, ...changes });
}

/** @param {string} address @param {{replace?: boolean}} [options] */
export function go(address, { replace = false } = {}) {
  const isAnotherPage = new URL(located(address), location.href).pathname !== location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", located(address));
  dispatchEvent(new PopStateEvent("popstate"));
  if (isAnotherPage) {
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }
}

/** Follows a link to another view without loading the page anew. @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[href^='/']:not([download])");
  const address = link ? (link.getAttribute("href") ?? "") : "";
  if (address.startsWith(PAGES) && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(own(address));
  }
}

/** @param {string} id */
export const applicationPage = (id) => `/cluster/app/${encodeURIComponent(id)}`;
