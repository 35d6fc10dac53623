// An application's attempts, and the containers of one.

import { applicationPage, url } from "../address.js";
import { several, YARN } from "../api.js";
import { h } from "../dom.js";
import { duration, NONE, size } from "../format.js";
import { badge, empty, facts, heading, link, muted, panel, quietLink, shown, time } from "../parts.js";
import { linkAsViewer } from "../session.js";
import { use } from "../store.js";
import { pagedTable, table } from "../table.js";

/** @param {string} [id] */
const nodeLink = (id) => (id ? quietLink(url("/cluster/nodes", { q: id }), id) : muted(NONE));

/** @param {string} [id] */
const containerLink = (id) => id && h("a.id", { href: `/cluster/container/${encodeURIComponent(id)}` }, id);

/** Hadoop 2 does not tell an attempt's state. @param {Attempt} attempt */
const attemptState = ({ appAttemptState, finishedTime }) => badge(appAttemptState ?? (finishedTime ? "ended" : "live"));

/** @type {import("../table.js").Column<Attempt>[]} */
const ATTEMPTS = [
  {
    title: "Attempt",
    kind: "name",
    cell: ({ id, appAttemptId }) => link(`/cluster/appattempt/${encodeURIComponent(appAttemptId)}`, `Attempt ${id}`),
  },
  { title: "State", kind: "plain", cell: attemptState },
  { title: "Node", cell: ({ nodeId }) => nodeLink(nodeId) },
  { title: "Started", cell: ({ startTime }) => time(startTime) },
  { title: "Logs", kind: "plain", cell: ({ logsLink }) => linkAsViewer(logsLink, "Logs") },
];

/** @type {import("../table.js").Column<Container>[]} */
export const CONTAINERS = [
  { title: "Container", kind: "name.whole", cell: ({ containerId }) => containerLink(containerId) },
  { title: "Node", cell: ({ assignedNodeId }) => nodeLink(assignedNodeId) },
  { title: "State", kind: "plain", cell: ({ containerState }) => badge(containerState) },
  { title: "Memory", kind: "number", cell: ({ allocatedMB }) => size(Number(allocatedMB)) },
  { title: "Cores", kind: "number", cell: ({ allocatedVCores }) => allocatedVCores },
  { title: "Started", kind: "number", cell: ({ startedTime }) => time(Number(startedTime)) },
  { title: "Logs", kind: "plain", cell: ({ logUrl }) => linkAsViewer(logUrl, "Logs") },
];

/** @param {string} application @param {(attempts: Attempt[]) => Child} draw */
function withAttempts(application, draw) {
  /** @type {import("../store.js").Read<{appAttempts?: {appAttempt: Several<Attempt>}}>} */
  const read = use(`${YARN}/apps/${application}/appattempts`);
  if (read.error?.status === 404) return empty("No ResourceManager has attempts of this application now.");
  return shown(read, ({ appAttempts }) => draw(several(appAttempts?.appAttempt)));
}

/** @param {string} application */
export function attemptsTable(application) {
  return withAttempts(application, (all) =>
    all.length ? table(ATTEMPTS, all.toReversed(), { key: (it) => it.id }) : empty("No attempt yet."),
  );
}

/** @param {string} id @param {string} [only] A container. @returns {View} */
export function attempt(id, only) {
  const [, job, number] = /^appattempt_(\d+_\d+)_(\d+)$/.exec(id) ?? [];
  if (!job) return { title: id, content: empty(`“${only ?? id}” is no ${only ? "container" : "attempt"} id.`) };
  const [application, title] = [`application_${job}`, `Attempt ${Number(number)}`];
  const path = [link("/cluster/apps", "Applications"), h("a.id", { href: applicationPage(application) }, application)];
  const content = withAttempts(application, (all) => {
    const it = all.find((each) => each.id === Number(number));
    if (!it) return empty(`${application} has no such attempt.`);
    const details = facts([
      ["State", attemptState(it)],
      ["Started", time(it.startTime)],
      ["Ended", it.finishedTime > 0 && time(it.finishedTime)],
      ["Elapsed", duration((it.finishedTime || Date.now()) - it.startTime)],
      ["Master", containerLink(it.containerId)],
      ["Master's node", nodeLink(it.nodeId)],
      ["Master's logs", linkAsViewer(it.logsLink, "Logs")],
      ["Nodes that it avoids", it.blacklistedNodes],
    ]);
    /** @param {Attempt} of */
    const routeOf = (of) => `${YARN}/apps/${application}/appattempts/${encodeURIComponent(of.appAttemptId)}`;
    // A container on another cluster has attempt 1 in its id, and belongs to the job's last attempt.
    const [route, last] = [routeOf(it), all.at(-1) ?? it];
    const aside = only && link(`/cluster/appattempt/${id}`, "All containers");
    return [
      only && panel("Container", containers(routeOf(last), { ...last, containerId: it.containerId }, only), aside),
      only ? panel(title, details) : h("section.panel", null, details),
      it.finishedTime > 0 && diagnostics(route),
      !only && panel("Containers", containers(route, it)),
    ];
  });
  const crumbs = h("nav.crumbs", { "aria-label": "Path" }, path);
  return { title: only ?? title, content: [crumbs, heading(only ?? title), content] };
}

/** The list of attempts lacks them. @param {string} route The attempt's. */
function diagnostics(route) {
  /** @type {import("../store.js").Read<{diagnosticsInfo?: string}>} */
  const read = use(route, { every: 30 });
  /** @param {{diagnosticsInfo?: string}} report */
  const text = ({ diagnosticsInfo }) =>
    diagnosticsInfo?.trim() ? h("pre", { tabindex: 0 }, diagnosticsInfo.trim()) : empty("It left no diagnostics.");
  return panel("Diagnostics", shown(read, text));
}

/** @param {string} route The attempt's. @param {Attempt} attempt @param {string} [only] */
function containers(route, { finishedTime, containerId: master }, only) {
  /** @param {Container[]} all */
  const draw = (all) => {
    const rows = all.filter(({ containerId }) => !only || containerId === only);
    rows.sort((left, right) => left.containerId.localeCompare(right.containerId));
    if (rows.length) return pagedTable(CONTAINERS, rows, (it) => it.containerId);
    const unlisted = only === master ? "This master has ended." : "It has ended, or it never existed.";
    return empty(only ? unlisted : "No container runs.", "A ResourceManager lists only the containers that run.");
  };
  if (finishedTime) return draw([]);
  /** @type {import("../store.js").Read<{container: Several<Container>}>} */
  const read = use(`${route}/containers`, { every: 10 });
  return shown(read, ({ container }) => draw(several(container)));
}

/** @param {string} id */
export function container(id) {
  const [, job, number] = /^container_(?:e\d+_)?(\d+_\d+)_(\d+)_\d+$/.exec(id) ?? [];
  return attempt(job ? `appattempt_${job}_${number.padStart(6, "0")}` : "", id);
}
