// Node labels, each with its nodes and how full its partition is.

import { url } from "../address.js";
import { amountsOf, HEDDLE, several, YARN } from "../api.js";
import { h } from "../dom.js";
import { amount, CORES, count, MEMORY, NONE, resourceName } from "../format.js";
import { heading, link, muted, shown, usageGauge } from "../parts.js";
import { use } from "../store.js";
import { pagedTable } from "../table.js";
import { DEFAULT_PARTITION } from "./nodes.js";
import { useQueues } from "./queues.js";

/** @typedef {{name: string, exclusivity: string | boolean, partitionInfo?: {resourceAvailable: ResourceRecord}}} Label */

/** @returns {View} */
export function labels() {
  /** @type {import("../store.js").Read<{nodeLabelInfo: Several<Label>}>} */
  const read = use(`${YARN}/get-node-labels?partial=true`, { every: 30 });
  /** @type {Listing<NodeRow> | undefined} */
  const nodes = use(`${HEDDLE}/nodes?partial=true&state=RUNNING&limit=1`, { every: 30 }).data;
  const partitions = useQueues().data?.root.partitions ?? {};
  /** @param {Label} label */
  const nodeCount = ({ name }) => {
    const label = name || DEFAULT_PARTITION;
    const number = nodes?.facets.label.find(({ value }) => value === label)?.count;
    return number ? link(url("/cluster/nodes", { label, state: "RUNNING" }), count(number)) : muted(NONE);
  };
  /** @param {string} resource @returns {import("../table.js").Column<Label>} */
  const usage = (resource) => ({
    title: resourceName(resource),
    kind: "usage",
    cell: ({ name, partitionInfo }) => {
      const { used = {}, max = {} } = partitions[name] ?? {};
      // Old RMs do not tell a partition's size, and the root queue's limit is 0 where no queue has a share.
      const total = Math.max(max[resource] ?? 0, amountsOf(partitionInfo?.resourceAvailable)[resource]);
      return usageGauge(used[resource] ?? 0, total, (number) => amount(resource, number));
    },
  });
  /** @type {import("../table.js").Column<Label>[]} */
  const columns = [
    {
      title: "Label",
      kind: "name",
      cell: ({ name }) =>
        link(url("/cluster/scheduler", { partition: name || DEFAULT_PARTITION }), name || "Default partition"),
    },
    {
      title: "Kind",
      cell: ({ name, exclusivity }) => (!name ? muted(NONE) : `${exclusivity}` === "true" ? "Exclusive" : "Shared"),
    },
    { title: "Running nodes", kind: "number", cell: nodeCount },
    usage(MEMORY),
    usage(CORES),
  ];
  const rows = shown(read, ({ nodeLabelInfo }) => {
    const sorted = several(nodeLabelInfo).toSorted((left, right) => left.name.localeCompare(right.name));
    return pagedTable(columns, [{ name: "", exclusivity: true }, ...sorted]);
  });
  return { title: "Labels", content: [heading("Labels"), h("section.panel", null, rows)] };
}
