// The routes in force, a form that asks where a job would go, and where the last ones went.

import { applicationPage, go, parameter, path, url } from "../address.js";
import { HEDDLE } from "../api.js";
import { decision } from "../decision.js";
import { h } from "../dom.js";
import { NONE } from "../format.js";
import { badge, empty, heading, link, muted, panel, shown, time } from "../parts.js";
import { viewer } from "../session.js";
import { refresh, use } from "../store.js";
import { table } from "../table.js";

/** The parameters of `routes/explain`, with a title and an example for each. */
const FIELDS = [
  ["queue", "Queue", "root.default"],
  ["user", "User", ""],
  ["type", "Type", "YARN"],
  ["name", "Name", ""],
  ["tag", "Tags", "one, another"],
  ["label", "Node label", ""],
  ["memory", "Master's MiB", "1024"],
  ["vcores", "Master's cores", "1"],
];
const LATEST = 15;

/** @type {import("../table.js").Column<Rule>[]} */
const RULES = [
  { title: "Route", kind: "name", cell: ({ name }) => name ?? "Any other job" },
  { title: "When", kind: "prose", cell: conditions },
  {
    title: "Then",
    kind: "prose",
    cell: (rule) => (rule.reject ? [badge("refused"), " ", rule.reject] : targets(rule)),
  },
  {
    title: "Policy",
    cell: ({ reject, policy, hash_by }) =>
      reject ? muted(NONE) : policy === "hash" ? `hash of the ${hash_by}` : policy,
  },
];

/** @type {import("../table.js").Column<Placement>[]} */
const PLACEMENTS = [
  {
    title: "Job",
    kind: "name.grow",
    cell: ({ id, placement }) => {
      const name = placement?.job.name || id;
      return [id.startsWith("application_") ? link(applicationPage(id), name) : name, h("small.id", null, id)];
    },
  },
  { title: "Submit", kind: "plain", cell: ({ state }) => (state === "accepted" ? badge(state, "good") : badge(state)) },
  { title: "Cluster", cell: ({ cluster }) => cluster ?? muted(NONE) },
  { title: "Route", cell: ({ placement }) => placement?.route ?? muted(NONE) },
  { title: "User", cell: ({ placement }) => placement?.job.user },
  { title: "Queue", cell: ({ placement }) => placement?.queue },
  { title: "Time", kind: "number", cell: (record) => time(record.time) },
];

/** @returns {View} */
export function routing() {
  const { seesMembers, seesRecords } = viewer();
  /** @type {import("../store.js").Read<Decision> | false} */
  const answer = Boolean(parameter("explain")) && use(explainRoute(), { every: Infinity });
  const route = answer && answer.data?.route;
  /** @param {{routes: Rule[]}} data */
  const rules = ({ routes }) => table(RULES, routes, { isCurrent: ({ name }) => name === route });
  /** @param {{placements: Placement[]}} data */
  const latest = ({ placements }) =>
    placements.length ? table(PLACEMENTS, placements) : empty("No job has been submitted through Heddle.");
  return {
    title: "Routes",
    content: [
      heading("Routes"),
      seesMembers &&
        panel("Rules", shown(use(`${HEDDLE}/routes`, { every: 30 }), rules), muted("The first match wins")),
      panel("Where would a job go?", [form(), answer && shown(answer, (it) => decision(it, "It would go to"))]),
      seesRecords && panel("Latest placements", shown(use(`${HEDDLE}/placements?limit=${LATEST}`), latest)),
    ],
  };
}

function explainRoute() {
  const query = new URLSearchParams();
  for (const [name] of FIELDS) {
    const values = name === "tag" ? parameter(name).split(",") : [parameter(name)];
    for (const value of values) if (value.trim()) query.append(name, value.trim());
  }
  return `${HEDDLE}/routes/explain?${query}`;
}

function form() {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const given = [...new FormData(event.target)].map(([name, value]) => [name, `${value}`]);
    const address = url(path(), { explain: 1, ...Object.fromEntries(given) });
    if (address === path() + location.search) refresh();
    else go(address);
  };
  const fields = FIELDS.map(([name, title, example]) => {
    const isUser = name === "user";
    const hints = { placeholder: isUser ? viewer().name : example, autocapitalize: "none", autocomplete: "off" };
    const input = h("input", { name, value: parameter(name), disabled: isUser && !viewer().isOperator, ...hints });
    return h("label.field", null, title, input);
  });
  return h("form.explain", { onsubmit }, fields, h("button.button.primary", null, "Explain"));
}

/** @param {Rule} rule */
function conditions({ when }) {
  const each = Object.entries(when).map(([key, patterns], index) => [
    muted(index ? ` and ${key} is ` : `${key} is `),
    patterns.map((pattern, index) => [index > 0 && muted(" or "), h("code", null, pattern)]),
  ]);
  return each.length ? each : muted("always");
}

/** @param {Rule} rule */
function targets({ to, fallback, weights, queues, allow_tag }) {
  /** @param {string} name @param {number} index */
  const target = (name, index) => {
    const notes = [
      weights[name] !== 1 && `weight ${weights[name]}`,
      Object.hasOwn(queues, name) && `as ${queues[name]}`,
    ];
    return [index > 0 && ", ", name, notes.some(Boolean) && muted(` (${notes.filter(Boolean).join(", ")})`)];
  };
  const otherwise = fallback.length > 0 && [muted("; failing that, "), fallback.map(target)];
  return [to.map(target), otherwise, allow_tag && muted("; a tag may choose")];
}
