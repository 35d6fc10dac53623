// The list of nodes.

import { here } from "../address.js";
import { h } from "../dom.js";
import { count, NONE, size } from "../format.js";
import { listing } from "../listing.js";
import { badge, muted, outsideLink, quietLink, time, usageGauge } from "../parts.js";

/** An RM's name for it. */
export const DEFAULT_PARTITION = "<DEFAULT_PARTITION>";

/** @param {"cluster" | "label" | "rack" | "version"} key @returns {(row: NodeRow) => Child} */
const filterBy = (key) => (row) => (row[key] ? quietLink(here({ [key]: row[key] }), row[key]) : muted(NONE));

/** @type {import("../table.js").Column<NodeRow>[]} */
const COLUMNS = [
  {
    title: "Node",
    kind: "name.grow",
    sort: "id",
    cell: ({ id, web, health_report: report }) => [
      outsideLink(`//${web}`, id) ?? id,
      report && h("small", { title: report }, report),
    ],
  },
  {
    title: "State",
    kind: "plain",
    sort: "state",
    cell: ({ state }) => (state === "RUNNING" ? badge(state, "good") : badge(state)),
  },
  { title: "Cluster", sort: "cluster", cell: filterBy("cluster") },
  { title: "Label", sort: "label", cell: filterBy("label") },
  { title: "Rack", kind: "minor", sort: "rack", cell: filterBy("rack") },
  { title: "Containers", kind: "number", sort: "-containers", cell: (row) => count(row.containers) },
  {
    title: "Memory",
    kind: "usage",
    sort: "-memory",
    cell: (row) => usageGauge(row.used_mb, row.used_mb + row.available_mb, size),
  },
  {
    title: "Cores",
    kind: "usage",
    sort: "-vcores",
    cell: (row) => usageGauge(row.used_vcores, row.used_vcores + row.available_vcores, count),
  },
  { title: "Version", kind: "minor", sort: "version", cell: filterBy("version") },
  { title: "Health check", kind: "number.minor", sort: "health", cell: (row) => time(row.last_health_update) },
];

export const nodes = () =>
  listing({
    name: "nodes",
    hint: "Search by host, rack or health report",
    order: "id",
    states: ["RUNNING", "UNHEALTHY", "LOST"],
    filters: { cluster: "Cluster", label: "Label", rack: "Rack", version: "Version" },
    columns: COLUMNS,
  });
