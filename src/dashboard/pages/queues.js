// The queue tree, with each queue's use against its guarantee.

import { go, here, parameter, url } from "../address.js";
import { HEDDLE } from "../api.js";
import { h } from "../dom.js";
import { amount, CORES, count, MEMORY, NONE, percent, resourceName } from "../format.js";
import { badge, empty, heading, link, menu, muted, quietLink, searchBox, shown } from "../parts.js";
import { use } from "../store.js";
import { table } from "../table.js";
import { DEFAULT_PARTITION } from "./nodes.js";

/** Where on its track a bar reaches the guarantee, in percent. */
const MARK = 60;
/** A larger tree starts folded. */
const UNFOLDED_QUEUES = 100;
const MOST_ROWS = 500;
const BUSIEST = 6;
/** @type {Shares} */
const NOTHING = { used: {}, pending: {}, reserved: {}, min: {}, max: {} };

/** @typedef {{queue: Queue, name: string, depth: number, isOpen: boolean}} Line */

/** @returns {import("../store.js").Read<{root: Queue}>} */
export const useQueues = () => use(`${HEDDLE}/queues?partial=true`, { every: 10 });

/** @param {Queue} queue @returns {Queue[]} */
export const flatten = (queue) => [queue, ...queue.queues.flatMap(flatten)];

export const chosenResource = () => parameter("resource") || MEMORY;

/** @param {string} path */
export const queuePage = (path) =>
  url(`/cluster/queue/${encodeURIComponent(path)}`, { resource: parameter("resource") });

/** @param {Queue | undefined} root */
export function resourceMenu(root) {
  const others = new Set([CORES, ...Object.keys(root?.used ?? {})].filter((name) => name !== MEMORY));
  /** @type {[string, string][]} */
  const choices = [...others].map((name) => [name, resourceName(name)]);
  return menu("resource", "Resource", [["", resourceName(MEMORY)], ...choices]);
}

/** Every guarantee is at the same mark, so that a queue which borrows stands out. @param {number} used @param {number} min */
function guaranteeBar(used, min) {
  const width = used ? Math.min(100, (MARK * used) / min) : 0;
  const within = min ? Math.min(width, MARK) : 0;
  const parts = [within, width - within].map((part) => h("span", { style: `width: ${part.toFixed(1)}%` }));
  const track = h(min ? "span.bar.marked" : "span.bar", { "aria-hidden": "true", style: `--mark: ${MARK}%` }, parts);
  return h("span.gauge", null, track, h(used > min ? "span.warn" : "span", null, percent(used, min)));
}

/**
 * @template Row
 * @param {(row: Row) => Shares} sharesOf
 * @returns {import("../table.js").Column<Row>[]}
 */
export function shareColumns(sharesOf) {
  const resource = chosenResource();
  /** @param {Row} row @param {keyof Shares} key */
  const of = (row, key) => sharesOf(row)[key][resource] ?? 0;
  /** @param {keyof Shares} key @returns {(row: Row) => Child} */
  const figure = (key) => (row) => (of(row, key) ? amount(resource, of(row, key)) : muted(NONE));
  return [
    { title: "Use of guarantee", kind: "wide", cell: (row) => guaranteeBar(of(row, "used"), of(row, "min")) },
    { title: "Used", kind: "number", cell: figure("used") },
    { title: "Waiting", kind: "number", cell: figure("pending") },
    { title: "Guaranteed", kind: "number", cell: figure("min") },
    { title: "Limit", kind: "number.minor", cell: figure("max") },
  ];
}

/** @param {number} number @param {import("../address.js").Parameters} filters */
export function liveApplications(number, filters) {
  return number ? link(url("/cluster/apps", { ...filters, state: "RUNNING,ACCEPTED" }), count(number)) : muted(NONE);
}

/** @returns {View} */
export function queues() {
  const read = useQueues();
  const labels = Object.keys(read.data?.root.partitions ?? {});
  /** @type {[string, string][]} */
  const partitions = labels.map((label) => [label || DEFAULT_PARTITION, label || "Default partition"]);
  const filters = [
    searchBox("q", "Search by queue or user"),
    resourceMenu(read.data?.root),
    menu("partition", "Partition", [["", "All partitions"], ...partitions]),
  ];
  const legend = h(
    "span.legend",
    null,
    h("span.memory", null, "Within guarantee"),
    h("span.borrowed", null, "Borrowed"),
  );
  return {
    title: "Queues",
    content: [
      heading("Queues", null, legend),
      h("div.filters", { role: "search" }, filters),
      h(
        "section.panel",
        null,
        shown(read, ({ root }) => tree(root)),
      ),
    ],
  };
}

/** @param {Queue} root */
function tree(root) {
  const flipped = new Set(parameter("flip").split(",").filter(Boolean));
  const lines = visible(root, flipped);
  if (!lines.length) return empty("No queue matches.", link(here({ q: "" }), "Show all"));
  const partition = parameter("partition");
  const label = partition === DEFAULT_PARTITION ? "" : partition;
  /** @param {string} path */
  const flip = (path) => {
    const paths = flipped.has(path) ? [...flipped].filter((it) => it !== path) : [...flipped, path];
    go(here({ flip: paths.join(",") }), { replace: true });
  };
  /** @param {Line} line */
  const nameCell = ({ queue: { path, queues, state }, name, depth, isOpen }) => {
    const fold = { "aria-expanded": `${isOpen}`, "aria-label": `Queues below ${path}`, onclick: () => flip(path) };
    const handle = h("span.handle", null, queues.length > 0 && !parameter("q") && h("button.fold", fold));
    const stopped = state && state !== "RUNNING" && badge(state);
    return h(
      "span.branch",
      { style: `--depth: ${depth}` },
      handle,
      h("a", { href: queuePage(path), title: path }, name),
      stopped,
    );
  };
  /** @type {import("../table.js").Column<Line>[]} */
  const columns = [
    { title: "Queue", kind: "name", cell: nameCell },
    ...shareColumns((/** @type {Line} */ { queue }) => (partition ? shareOf(queue, label) : queue)),
    { title: "Apps", kind: "number", cell: ({ queue }) => liveApplications(queue.applications, { queue: queue.path }) },
    { title: "Users", kind: "number.minor", cell: ({ queue }) => Object.keys(queue.users).length || muted(NONE) },
    { title: "Clusters", kind: "minor", cell: ({ queue }) => muted(Object.keys(queue.members).join(", ")) },
  ];
  const rest = lines.length > MOST_ROWS && `${count(lines.length - MOST_ROWS)} more. Search, or fold some.`;
  return [table(columns, lines.slice(0, MOST_ROWS)), rest && h("p.pager", null, rest)];
}

/** A search shows what it finds, with the way there. @param {Queue} root @param {Set<string>} flipped */
function visible(root, flipped) {
  const sought = parameter("q").trim().toLowerCase();
  const startsOpen = flatten(root).length <= UNFOLDED_QUEUES;
  /** @param {Queue} queue @param {string} above @param {number} depth @returns {Line[]} */
  const walk = (queue, above, depth) => {
    const isOpen = Boolean(sought) || (startsOpen || !depth) !== flipped.has(queue.path);
    const below = isOpen ? queue.queues.flatMap((child) => walk(child, `${queue.path}.`, depth + 1)) : [];
    const matches = [queue.path, ...Object.keys(queue.users)].some((text) => text.toLowerCase().includes(sought));
    return matches || below.length ? [{ queue, name: queue.path.slice(above.length), depth, isOpen }, ...below] : [];
  };
  return walk(root, "", 0);
}

/** The leaves that use and ask for the most, beside what they are guaranteed. */
export function busiestQueues() {
  /** @param {Queue} queue */
  const demand = ({ used, pending, min }) => ((used[MEMORY] ?? 0) + (pending[MEMORY] ?? 0)) / (min[MEMORY] || 1);
  /** @type {import("../table.js").Column<Queue>[]} */
  const columns = [
    { title: "Queue", kind: "name", cell: ({ path }) => quietLink(queuePage(path), path) },
    ...shareColumns((/** @type {Queue} */ queue) => queue).slice(0, 3),
  ];
  return shown(useQueues(), ({ root }) => {
    const busy = flatten(root).filter((queue) => !queue.queues.length && demand(queue) > 0);
    busy.sort((left, right) => demand(right) - demand(left));
    return busy.length ? table(columns, busy.slice(0, BUSIEST)) : empty("All queues are idle.");
  });
}

/** The label comes from the address, and may be `constructor`. @param {Queue} queue @param {string} label */
function shareOf({ partitions }, label) {
  return (Object.hasOwn(partitions, label) && partitions[label]) || NOTHING;
}
