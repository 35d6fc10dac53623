// Where a job went or would go, and what spoke for and against each member.

import { h } from "./dom.js";
import { badge } from "./parts.js";
import { table } from "./table.js";

/** @type {import("./table.js").Column<Decision["clusters"][number]>[]} */
const FINDINGS = [
  { title: "Cluster", kind: "name", cell: ({ name }) => name },
  { title: "Verdict", kind: "plain", cell: ({ status }) => badge(status) },
  { title: "Reason", kind: "prose", cell: ({ reason }) => reason },
];

/** @param {Decision} decided @param {string} verb Such as "Placed on". */
export function decision({ outcome, cluster, queue, message, route, policy, clusters }, verb) {
  /** @param {Child} text */
  const strong = (text) => h("strong", null, text);
  const verdict =
    outcome === "placed"
      ? [verb, " ", strong(cluster), queue && [" in the queue ", strong(queue)], "."]
      : [strong(outcome === "wait" ? "It has to wait: " : "It is refused: "), message, "."];
  const rule = route ? ["The route ", strong(route), " matched"] : "No route matched";
  const how = outcome === "placed" && ["; the policy is ", strong(policy)];
  return [h("p.lead", null, verdict, " ", rule, how, "."), clusters.length > 0 && table(FINDINGS, clusters)];
}
