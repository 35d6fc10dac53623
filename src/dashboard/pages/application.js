// One application: where it is, why, and how it fares.

import { ROOT, url } from "../address.js";
import { amountsOf, call, HEDDLE, several, YARN } from "../api.js";
import { decision } from "../decision.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { CORES, count, counted, duration, MEMORY, resourceHours, sentence, sizeOf, sum } from "../format.js";
import { button, empty, facts, gauge, heading, link, muted, notice, panel, shown, time, unknown } from "../parts.js";
import { linkAsViewer, viewer } from "../session.js";
import { use } from "../store.js";
import { stateBadge } from "./applications.js";
import { attemptsTable } from "./attempts.js";
import { recordsTable } from "./audit.js";
import { byCluster, lenders } from "./spanning.js";

const ENDED = ["FINISHED", "FAILED", "KILLED"];

/** An RM writes zeros for a viewer whom the ACL keeps out. @param {Application} app */
const isHidden = (app) => !app.startedTime;

const hiddenFromViewer = () =>
  `Its ACL does not let ${viewer().name} view this application, so its times, usage, containers and logs are hidden.`;

/** @param {string} id @returns {View} */
export function application(id) {
  if (!/^application_\d+_\d+$/.test(id)) return { title: id, content: empty(`“${id}” is no application id.`) };
  /** @type {import("../store.js").Read<{app: Application}>} */
  const report = use(`${YARN}/apps/${id}`, { every: 3 });
  /** @type {import("../store.js").Read<{placement: Placement | null, parts: string[], audit: AuditRecord[]}>} */
  const records = use(`${HEDDLE}/applications/${id}`);
  const app = report.data?.app;
  const { placement = null, parts = [], audit = [] } = records.data ?? {};
  const spansFrom = app && !isHidden(app) && parts.length > 0 && report.home;
  const title = app?.name || id;
  return {
    title,
    content: [
      h("nav.crumbs", { "aria-label": "Path" }, link("/cluster/apps", "Applications"), h("span.id", null, id)),
      heading(title, app && stateBadge(app.state, app.finalStatus), app && actions(app)),
      shown(report, ({ app }) => [
        h("div.problem", null, isHidden(app) && notice("warn", hiddenFromViewer())),
        h("div.shown", null, !ENDED.includes(app.state) && whyItWaits(app)),
        h("section.panel", null, details(app, report.home)),
        report.home || ENDED.includes(app.state) ? diagnostics(app) : null,
      ]),
      h("div.shown", null, spansFrom && panel("Containers by cluster", byCluster(id, spansFrom, parts))),
      h(
        "div.columns",
        null,
        // The gateway's records outlast an RM's memory of the job.
        (app || placement) &&
          panel(
            "Placement",
            shown(records, () => placed(placement, app)),
          ),
        app && panel("Attempts", attemptsTable(id)),
      ),
      audit.length > 0 && panel("Changes", recordsTable(audit)),
    ],
  };
}

/** @param {Application} app */
function whyItWaits({ id, state, startedTime, diagnostics = "" }) {
  /** @type {import("../store.js").Read<Why>} */
  const read = use(`${HEDDLE}/applications/${id}/why`, { every: 3 });
  if (state === "RUNNING" && (!read.data?.cause || !startedTime)) return null;
  /** @param {Why} why */
  const words = ({ cause, explanation }) =>
    h(
      "p.lead.why",
      null,
      explanation,
      cause === "unknown" && diagnostics.trim() && " The ResourceManager's own words are below.",
    );
  const line = read.data?.cause === "held" && link("/cluster/pool", "The line");
  return panel("Why it waits", shown(read, words), line);
}

/** @param {Application} app */
function diagnostics({ state, diagnostics: text = "" }) {
  const caution = state === "ACCEPTED" && muted("The ResourceManager's words, which it does not always renew");
  return text.trim() && panel("Diagnostics", h("pre", { tabindex: 0 }, text.trim()), caution);
}

/** @param {Application} app */
function actions(app) {
  // Through the gateway's proxy, since the home's may be out of the viewer's reach.
  const pages = app.trackingUrl && `${location.origin}${ROOT}/proxy/${encodeURIComponent(app.id)}/`;
  return [
    linkAsViewer(pages, ENDED.includes(app.state) ? "History" : "Application UI", "button"),
    linkAsViewer(app.amContainerLogs, "Logs", "button"),
    !ENDED.includes(app.state) && button("Kill", () => confirmKill(app), "danger"),
  ];
}

/** @param {Application} app @param {string | null} [home] */
function details(app, home) {
  /** @param {string} key @param {string | null | undefined} value */
  const others = (key, value) => value && link(url("/cluster/apps", { [key]: value }), value);
  const holds = app.allocatedMB > 0;
  const preempted = app.numAMContainerPreempted + app.numNonAMContainerPreempted;
  // It is `UNLIMITED`, or a time whose zone lacks its colon.
  const expiry = Date.parse(several(app.timeouts?.timeout)[0]?.expiryTime.replace(/([+-]\d\d)(\d\d)$/, "$1:$2") ?? "");
  const tags = app.applicationTags?.split(",").filter(Boolean) ?? [];
  return facts([
    ["Home", others("cluster", home) || (!ENDED.includes(app.state) && "None yet")],
    ["User", others("user", app.user)],
    ["Queue", others("queue", app.queue)],
    ["Type", app.applicationType],
    // An RM writes -1 for a job that has none.
    ["Priority", app.priority >= 0 && app.priority],
    ["Progress", app.state === "RUNNING" && gauge(app.progress, 100, `${Math.floor(app.progress)}%`)],
    ["Final status", ENDED.includes(app.state) && sentence(app.finalStatus)],
    ["Started", isHidden(app) ? unknown(hiddenFromViewer()) : time(app.startedTime)],
    ["Ended", app.finishedTime > 0 && time(app.finishedTime)],
    ["Elapsed", isHidden(app) ? unknown(hiddenFromViewer()) : duration(app.elapsedTime)],
    ["Lifetime ends", !ENDED.includes(app.state) && expiry > 0 && time(expiry)],
    ["Holds", holds && held(app)],
    ["Containers", holds && count(app.runningContainers)],
    ["Used so far", app.memorySeconds > 0 && resourceHours(app)],
    ["Preempted", preempted > 0 && counted(preempted, "container")],
    ["Master's node", app.amHostHttpAddress],
    ["Node label", app.appNodeLabelExpression],
    ["Log aggregation", app.logAggregationStatus && sentence(app.logAggregationStatus)],
    ["Tags", tags.length > 0 && tags.map((tag) => h("a.tag", { href: url("/cluster/apps", { tag }) }, tag))],
  ]);
}

/** Only the Capacity Scheduler tells of resources other than memory and cores. @param {Application} app */
function held({ allocatedMB, allocatedVCores, resourceInfo }) {
  const used = sum(several(resourceInfo?.resourceUsagesByPartition).map((it) => amountsOf(it.used)));
  return sizeOf({ ...used, [MEMORY]: allocatedMB, [CORES]: allocatedVCores });
}

/** @param {Placement | null} record @param {Application} [app] */
function placed(record, app) {
  if (record?.placement) {
    const verb = record.state === "accepted" ? "Placed on" : "Meant for";
    return [decision(record.placement, verb), record.span && lenders(record.span)];
  }
  const { isOperator, name } = viewer();
  if (!isOperator && app?.user !== name) return empty("Only its owner and operators see this.", `You are ${name}.`);
  return empty("There is no record of its placement.", "It was submitted straight to its cluster, or long ago.");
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
      const kill = { method: "PUT", body: { state: "KILLED" } };
      const { status, data, home } = await call(`${YARN}/apps/${encodeURIComponent(id)}/state`, kill);
      // An RM answers 202 to a kill that it begins.
      return home && status === 200 && ENDED.includes(data.state) ? "It had already ended." : `${id} is being killed.`;
    },
  });
}
