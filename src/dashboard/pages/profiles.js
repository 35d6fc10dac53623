// Resource profiles, and the resource types that they are made of.

import { HEDDLE } from "../api.js";
import { h } from "../dom.js";
import { amount, NONE, resourceName } from "../format.js";
import { empty, heading, muted, panel, shown } from "../parts.js";
import { use } from "../store.js";
import { table } from "../table.js";

/** @type {import("../table.js").Column<{name: string, units: string}>[]} */
const TYPES = [
  { title: "Type", kind: "name", cell: ({ name }) => name },
  { title: "Unit", cell: ({ units }) => units || muted(NONE) },
];

/** @returns {View} */
export function profiles() {
  /** @type {import("../store.js").Read<{profiles: Record<string, Amounts>}>} */
  const profiles = use(`${HEDDLE}/resource-profiles?partial=true`, { every: 60 });
  /** @type {import("../store.js").Read<{types: {name: string, units: string}[]}>} */
  const types = use(`${HEDDLE}/resource-types?partial=true`, { every: 60 });
  const none = profiles.error?.status === 404 && empty("No cluster has resource profiles.", profiles.error.message);
  const merged = muted("Those of one name are merged over all clusters");
  const panels = [
    panel("Resource profiles", none || shown(profiles, ({ profiles }) => sizes(profiles)), !none && merged),
    panel(
      "Resource types",
      shown(types, ({ types }) => table(TYPES, types)),
    ),
  ];
  return { title: "Profiles", content: [heading("Profiles"), h("div.columns", null, panels)] };
}

/** @param {Record<string, Amounts>} profiles */
function sizes(profiles) {
  const resources = [...new Set(Object.values(profiles).flatMap(Object.keys))];
  /** @type {import("../table.js").Column<[string, Amounts]>[]} */
  const amounts = resources.map((name) => ({
    title: resourceName(name),
    kind: "number",
    cell: ([, size]) => amount(name, size[name]),
  }));
  return table([{ title: "Profile", kind: "name", cell: ([name]) => name }, ...amounts], Object.entries(profiles));
}
