// The address bar holds all of a view's state, so every view can be shared, reloaded and gone back to.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Parameters */

/** @param {string} name */
export function parameter(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * Leaves out what is empty.
 * @param {string} path
 * @param {Parameters} parameters
 */
export function url(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const query = new URLSearchParams(given.map(([name, value]) => [name, `${value}`])).toString();
  return query ? `${path}?${query.replaceAll("%2C", ",")}` : path;
}

/**
 * This view with some parameters changed, on its first page unless they name another.
 * @param {Parameters} changes
 */
export function here(changes) {
  const now = Object.fromEntries(new URLSearchParams(location.search));
  return url(location.pathname, { ...now, page: null, before: null, ...changes });
}

/** @param {string} address @param {{replace?: boolean}} [options] */
export function go(address, { replace = false } = {}) {
  const isAnotherPage = new URL(address, location.href).pathname !== location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  if (isAnotherPage) {
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }
}

/** Follows a link to another view without loading the page anew. @param {MouseEvent} event */
export function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[href^='/cluster']");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(link.getAttribute("href") ?? "");
  }
}

/** @param {string} id */
export const applicationPage = (id) => `/cluster/app/${encodeURIComponent(id)}`;
