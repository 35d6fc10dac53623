// A job on several clusters: what it has on each, and why a cluster lends it nothing.

import { several, YARN } from "../api.js";
import { h } from "../dom.js";
import { CORES, count, MEMORY, NONE, resourceHours, sizeOf } from "../format.js";
import { badge, muted } from "../parts.js";
import { use } from "../store.js";
import { pagedTable, table } from "../table.js";
import { CONTAINERS } from "./attempts.js";

/** @typedef {{name: string, isHome: boolean, app?: Application, error?: import("../api.js").Problem}} Share */

/** @param {string} name @param {string} id */
const route = (name, id) => `/clusters/${encodeURIComponent(name)}${YARN}/apps/${id}`;

/** @param {(app: Application) => Child} cell @returns {(share: Share) => Child} */
const ofReport = (cell) => (share) => (share.app && cell(share.app)) || muted(NONE);

/** @param {Share} share */
function state({ app, error }) {
  if (error) return error.status === 404 ? muted("Not there") : badge("no answer", "warn");
  return app && badge(app.state);
}

/** @type {import("../table.js").Column<Share>[]} */
const SHARES = [
  { title: "Cluster", kind: "name", cell: ({ name, isHome }) => [name, isHome && muted(" (home)")] },
  { title: "State", kind: "plain", cell: state },
  { title: "Queue", cell: ofReport(({ queue }) => queue) },
  {
    title: "Containers",
    kind: "number",
    cell: ofReport((it) => it.runningContainers > 0 && count(it.runningContainers)),
  },
  {
    title: "Holds",
    kind: "number",
    cell: ofReport((it) => it.allocatedMB > 0 && sizeOf({ [MEMORY]: it.allocatedMB, [CORES]: it.allocatedVCores })),
  },
  { title: "Used so far", kind: "number", cell: ofReport((it) => it.memorySeconds > 0 && resourceHours(it)) },
];

/** @param {string} id @param {string} home @param {string[]} parts The other clusters. */
export function byCluster(id, home, parts) {
  const shares = [home, ...parts].map((name) => {
    /** @type {import("../store.js").Read<{app: Application}>} */
    const { data, error } = use(route(name, id), { every: 3 });
    return { name, isHome: name === home, app: data?.app, error };
  });
  /** @type {import("../store.js").Read<{appAttempts?: {appAttempt: Several<Attempt>}}>} */
  const attempts = use(`${YARN}/apps/${id}/appattempts`);
  const current = several(attempts.data?.appAttempts?.appAttempt).at(-1)?.appAttemptId;
  // A part has only one attempt, whatever the job's is.
  const first = `${id.replace("application", "appattempt")}_000001`;
  const rows = shares.flatMap(({ name, isHome, app, error }) => {
    const attempt = isHome ? current : first;
    if (!attempt || error || !(app && app.runningContainers > 0)) return [];
    /** @type {import("../store.js").Read<{container: Several<Container>}>} */
    const read = use(`${route(name, id)}/appattempts/${encodeURIComponent(attempt)}/containers`);
    const own = several(read.data?.container).map((it) => ({ ...it, cluster: name }));
    return own.sort((left, right) => left.containerId.localeCompare(right.containerId));
  });
  /** @type {import("../table.js").Column<Container & {cluster: string}>[]} */
  const columns = [CONTAINERS[0], { title: "Cluster", cell: ({ cluster }) => cluster }, ...CONTAINERS.slice(1)];
  return [
    table(SHARES, shares, { key: ({ name }) => name }),
    rows.length > 0 && pagedTable(columns, rows, (it) => `${it.cluster} ${it.containerId}`),
  ];
}

/** @type {import("../table.js").Column<Span["clusters"][number]>[]} */
const LENDERS = [
  { title: "Cluster", kind: "name", cell: ({ name }) => name },
  { title: "Lends", kind: "plain", cell: lends },
  { title: "Reason", kind: "prose", cell: ({ reason }) => reason },
];

/** @param {Span["clusters"][number]} lender */
function lends({ has_part, reason }) {
  return reason ? badge("nothing", "warn") : has_part ? badge("yes", "good") : badge("if asked");
}

/** @param {Span} span */
export function lenders({ at_home, clusters }) {
  if (at_home) return h("p.lead", null, h("strong", null, "It runs only at its home: "), at_home, ".");
  const lead = h("p.lead", null, "Its route lets it get containers from other clusters.");
  return [lead, clusters.length > 0 && table(LENDERS, clusters)];
}
