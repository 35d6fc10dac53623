// One queue: who uses it, and where.

import { h } from "../dom.js";
import { amount, CORES, count, MEMORY, percent } from "../format.js";
import { badge, empty, gauge, heading, link, muted, panel, shown } from "../parts.js";
import { pagedTable, table } from "../table.js";
import {
  chosenResource,
  flatten,
  liveApplications,
  queuePage,
  resourceMenu,
  shareColumns,
  useQueues,
} from "./queues.js";

/** @param {string} path @returns {View} */
export function queue(path) {
  const read = useQueues();
  const all = read.data ? flatten(read.data.root) : [];
  const found = all.find((it) => it.path === path);
  const above = all.filter((it) => path.startsWith(`${it.path}.`));
  const crumbs = above.map((it) => link(queuePage(it.path), it.path.slice(it.path.lastIndexOf(".") + 1)));
  return {
    title: path,
    content: [
      h("nav.crumbs", { "aria-label": "Path" }, link("/cluster/scheduler", "Queues"), crumbs),
      heading(path, found?.state && badge(found.state), resourceMenu(read.data?.root)),
      shown(read, () => (found ? breakdown(found) : empty(`No cluster that answered has a queue “${path}”.`))),
    ],
  };
}

/** @typedef {{name: Child, shares: Shares}} Part */
/** @typedef {Part & {shares: QueueLoad, filters: import("../address.js").Parameters}} CountedPart */

/** @type {import("../table.js").Column<CountedPart>[]} */
const COUNTS = [
  { title: "Containers", kind: "number.minor", cell: ({ shares }) => count(shares.containers) },
  { title: "Apps", kind: "number", cell: ({ shares, filters }) => liveApplications(shares.applications, filters) },
];

/** @param {string} title @returns {import("../table.js").Column<Part>[]} */
function partColumns(title) {
  return [
    { title, kind: "name.fixed", cell: ({ name }) => name },
    ...shareColumns((/** @type {Part} */ part) => part.shares),
  ];
}

/** @param {Queue} queue */
function breakdown(queue) {
  /** @param {string} cluster @param {QueueLoad} shares @returns {CountedPart} */
  const on = (cluster, shares) => ({ name: cluster || "All", shares, filters: { queue: queue.path, cluster } });
  const members = Object.entries(queue.members).map(([cluster, load]) => on(cluster, load));
  if (members.length > 1) members.push(on("", queue));
  const partitions = Object.entries(queue.partitions).map(([label, shares]) => ({ name: label || "Default", shares }));
  /** @type {CountedPart[]} */
  const below = queue.queues.map((it) => ({
    name: link(queuePage(it.path), it.path),
    shares: it,
    filters: { queue: it.path },
  }));
  return [
    panel("By cluster", table([...partColumns("Cluster"), ...COUNTS], members)),
    panel("By user", users(queue)),
    partitions.length > 1 && panel("By partition", table(partColumns("Partition"), partitions)),
    below.length > 0 && panel("Queues below", table([...partColumns("Queue"), ...COUNTS], below)),
  ];
}

/** @param {Queue} queue */
function users({ path, users, used: total }) {
  const resource = chosenResource();
  /** @param {Amounts} amounts */
  const of = (amounts) => amounts[resource] ?? 0;
  const rows = Object.entries(users).map(([user, holding]) => ({ user, ...holding }));
  rows.sort((left, right) => of(right.used) - of(left.used));
  /** @type {import("../table.js").Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "User", kind: "name.fixed", cell: ({ user }) => user },
    {
      title: "Share of the queue's use",
      kind: "wide",
      cell: ({ used }) => gauge(of(used), of(total), percent(of(used), of(total))),
    },
    { title: "Memory", kind: "number", cell: ({ used }) => amount(MEMORY, used[MEMORY]) },
    { title: "Cores", kind: "number", cell: ({ used }) => amount(CORES, used[CORES]) },
    { title: "Clusters", kind: "minor", cell: ({ members }) => muted(Object.keys(members).join(", ")) },
    {
      title: "Apps",
      kind: "number",
      cell: ({ user, applications }) => liveApplications(applications, { queue: path, user }),
    },
  ];
  return rows.length ? pagedTable(columns, rows) : empty("Nobody whom you may see uses it.");
}
