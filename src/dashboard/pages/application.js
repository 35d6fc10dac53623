// One application: where it is, why, and how it fares.

import { ROOT, url } from "../address.js";
import { call, HEDDLE, several, YARN } from "../api.js";
import { decision } from "../decision.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { count, counted, duration, sentence, size } from "../format.js";
import { button, empty, facts, gauge, heading, link, outsideLink, panel, shown, time } from "../parts.js";
import { viewer } from "../session.js";
import { use } from "../store.js";
import { stateBadge } from "./applications.js";
import { attemptsTable } from "./attempts.js";
import { recordsTable } from "./audit.js";

const ENDED = ["FINISHED", "FAILED", "KILLED"];

/** @param {string} id @returns {View} */
export function application(id) {
  if (!/^application_\d+_\d+$/.test(id)) return { title: id, content: empty(`“${id}” is no application id.`) };
  /** @type {import("../store.js").Read<{app: Application}>} */
  const report = use(`${YARN}/apps/${id}`, { every: 3 });
  /** @type {import("../store.js").Read<{placement: Placement | null, audit: AuditRecord[]}> | false} */
  const records = viewer().seesRecords && use(`${HEDDLE}/applications/${id}`, { every: 15 });
  const app = report.data?.app;
  const [placement, audit] = records && records.data ? [records.data.placement, records.data.audit] : [null, []];
  const why = records ? shown(records, () => placed(placement)) : empty("Only operators see this.", viewer().denial);
  const title = app?.name || id;
  return {
    title,
    content: [
      h("nav.crumbs", { "aria-label": "Path" }, link("/cluster/apps", "Applications"), h("span.id", null, id)),
      heading(title, app && stateBadge(app.state, app.finalStatus), app && actions(app)),
      shown(report, ({ app }) => [
        h("section.panel", null, details(app, report.home)),
        app.diagnostics?.trim() && panel("Diagnostics", h("pre", { tabindex: 0 }, app.diagnostics.trim())),
      ]),
      h(
        "div.columns",
        null,
        // The gateway's records outlast an RM's memory of the job.
        (app || placement) && panel("Placement", why),
        app && panel("Attempts", attemptsTable(id)),
      ),
      audit.length > 0 && panel("Changes", recordsTable(audit)),
    ],
  };
}

/** @param {Application} app */
function actions(app) {
  // Through the gateway's proxy, since the home's may be out of the viewer's reach.
  const pages = app.trackingUrl && `${location.origin}${ROOT}/proxy/${encodeURIComponent(app.id)}/`;
  return [
    outsideLink(pages, ENDED.includes(app.state) ? "History" : "Application UI", "button"),
    outsideLink(app.amContainerLogs, "Logs", "button"),
    !ENDED.includes(app.state) && button("Kill", () => confirmKill(app), "danger"),
  ];
}

/** @param {Application} app @param {string | null} [home] */
function details(app, home) {
  /** @param {string} key @param {string | null | undefined} value */
  const others = (key, value) => value && link(url("/cluster/apps", { [key]: value }), value);
  const holds = app.allocatedMB > 0;
  const preempted = app.numAMContainerPreempted + app.numNonAMContainerPreempted;
  const expiry = several(app.timeouts?.timeout)[0]?.expiryTime;
  const tags = app.applicationTags?.split(",").filter(Boolean) ?? [];
  const hours = (/** @type {number} */ seconds) => count(Math.round(seconds / 36) / 100);
  return facts([
    ["Home", others("cluster", home)],
    ["User", others("user", app.user)],
    ["Queue", others("queue", app.queue)],
    ["Type", app.applicationType],
    ["Priority", app.priority],
    ["Progress", app.state === "RUNNING" && gauge(app.progress, 100, `${Math.floor(app.progress)}%`)],
    ["Final status", ENDED.includes(app.state) && sentence(app.finalStatus)],
    ["Started", time(app.startedTime)],
    ["Ended", app.finishedTime > 0 && time(app.finishedTime)],
    ["Elapsed", duration(app.elapsedTime)],
    ["Lifetime ends", expiry !== "UNLIMITED" && expiry],
    ["Holds", holds && `${size(app.allocatedMB)}, ${counted(app.allocatedVCores, "core")}`],
    ["Containers", holds && count(app.runningContainers)],
    [
      "Used so far",
      app.memorySeconds > 0 && `${hours(app.memorySeconds / 1024)} GiB·h, ${hours(app.vcoreSeconds)} core·h`,
    ],
    ["Preempted", preempted > 0 && counted(preempted, "container")],
    ["Master's node", app.amHostHttpAddress],
    ["Node label", app.appNodeLabelExpression],
    ["Log aggregation", app.logAggregationStatus && sentence(app.logAggregationStatus)],
    ["Tags", tags.length > 0 && tags.map((q) => h("a.tag", { href: url("/cluster/apps", { q }) }, q))],
  ]);
}

/** @param {Placement | null} record */
function placed(record) {
  if (record?.placement) return decision(record.placement, record.state === "accepted" ? "Placed on" : "Meant for");
  const others = viewer().isOperator ? "" : ", by another user,";
  return empty(
    "There is no record of its placement.",
    `It was submitted straight to its cluster${others} or long ago.`,
  );
}

/** @param {Application} app */
function confirmKill({ id, name, user }) {
  ask({
    title: "Kill this application?",
    content: [
      h("p", null, h("strong", null, name), h("br"), h("span.id", null, id)),
      h("p", null, `It belongs to ${user}, and you are ${viewer().name}. This cannot be undone.`),
    ],
    action: "Kill",
    isGrave: true,
    async run() {
      await call(`${YARN}/apps/${encodeURIComponent(id)}/state`, { method: "PUT", body: { state: "KILLED" } });
      return `${id} is being killed.`;
    },
  });
}
