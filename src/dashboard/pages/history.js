// The ended applications, and what they used.

import { applicationPage, here, parameter, path, url } from "../address.js";
import { HEDDLE } from "../api.js";
import { h } from "../dom.js";
import { count, counted, duration, moment, NONE } from "../format.js";
import { badge, empty, gauge, heading, link, menu, muted, notice, panel, searchBox, shown, time } from "../parts.js";
import { viewer } from "../session.js";
import { use } from "../store.js";
import { PAGE_SIZE, step, table } from "../table.js";

const DAY_MS = 86_400_000;
const DAYS = [30, 1, 7, 90, 365];
const KEYS = ["user", "queue", "cluster", "type", "tag"];
const LARGEST = 10;
const HOURS = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });

/** @param {number} seconds */
const hours = (seconds) => HOURS.format(seconds / 3600);
/** @param {Usage} usage */
const gibHours = (usage) => hours(usage.memory_seconds / 1024);

/** @type {import("../table.js").Column<Usage>[]} */
const AMOUNTS = [
  { title: "Core hours", kind: "number", cell: (it) => hours(it.vcore_seconds) },
  { title: "GPU hours", kind: "number.minor", cell: (it) => (it.gpu_seconds ? hours(it.gpu_seconds) : muted(NONE)) },
];

/** @type {import("../table.js").Column<EndedJob>[]} */
const COLUMNS = [
  {
    title: "Name",
    kind: "name",
    cell: (it) => h("a", { href: applicationPage(it.id), title: it.id }, it.name || it.id),
  },
  { title: "Result", kind: "plain", cell: (it) => badge(it.final_status) },
  { title: "User", cell: (it) => it.user },
  { title: "Queue", kind: "minor", cell: (it) => it.queue },
  { title: "Cluster", cell: (it) => it.cluster },
  { title: "Ended", cell: (it) => time(it.finished) },
  { title: "Took", kind: "number.minor", cell: (it) => duration(it.finished - it.started) },
  { title: "GiB hours", kind: "number", cell: gibHours },
  ...AMOUNTS,
];

/** @returns {View} */
export function history() {
  const title = "History";
  const days = DAYS.find((days) => `${days}` === parameter("days")) ?? DAYS[0];
  const by = KEYS.find((key) => key === parameter("by")) ?? KEYS[0];
  const first = Math.floor(Date.now() / DAY_MS) - days + 1;
  const period = { from: first * DAY_MS, user: parameter("user").trim() };
  /** @param {string} key @param {number} [limit] @returns {import("../store.js").Read<UsageReport>} */
  const usage = (key, limit) => use(url(`${HEDDLE}/usage`, { ...period, by: key, limit }), { every: 30 });
  const filters = [
    menu(
      "days",
      "Period",
      DAYS.map((it) => [it === DAYS[0] ? "" : `${it}`, it === 1 ? "Today, in UTC" : `Last ${it} days`]),
    ),
    menu(
      "by",
      "Sum by",
      KEYS.map((key) => [key === KEYS[0] ? "" : key, `By ${key}`]),
    ),
    viewer().isOperator && searchBox("user", "Whole user name"),
    location.search && link(path(), "Clear"),
  ];
  const csv = h("a", { href: url(`${HEDDLE}/usage`, { ...period, by, format: "csv" }), download: "usage.csv" }, "CSV");
  return {
    title,
    content: [
      heading(
        title,
        muted(viewer().isOperator ? "Applications that have ended" : "Your own applications that have ended"),
      ),
      h("div.filters", null, filters),
      panel(
        "GiB hours by day",
        shown(usage("day"), (report) => [gaps(report.gaps), plot(report.usage, first, days)]),
      ),
      panel(
        `Largest by ${by}`,
        shown(usage(by, LARGEST), (report) => largest(report, by)),
        csv,
      ),
      h("div.filters", { role: "search" }, searchBox("q", "Search the ended applications")),
      h("section.panel", { "aria-label": "Ended applications" }, ended(period)),
    ],
  };
}

/** @param {Gap[]} all */
function gaps(all) {
  const lines = all
    .filter((gap) => gap.may_lack_jobs)
    .slice(0, LARGEST)
    .map(({ cluster, from, to, cause }) => {
      const span = `${from ? ` from ${moment(from)}` : ""} until ${to ? moment(to) : "now"}`;
      return h("div", null, "Applications of ", h("strong", null, cluster), ` may be missing${span}: ${cause}.`);
    });
  return lines.length > 0 && notice("warn", lines);
}

/** @param {UsageReport["usage"]} rows @param {number} first The number of the first day. @param {number} days */
function plot(rows, first, days) {
  if (!rows.length) return empty("No application has ended in this period.");
  const top = rows.reduce((most, row) => (row.memory_seconds > most.memory_seconds ? row : most));
  const bars = rows.map((row) => {
    const height = Math.max(1, (100 * row.memory_seconds) / (top.memory_seconds || 1));
    const box = { x: Date.parse(`${row.day}`) / DAY_MS - first + 0.1, width: 0.8, y: 100 - height, height };
    return h("rect.day", box, h("title", null, `${row.day}: ${gibHours(row)} GiB hours, ${counted(row.jobs, "job")}`));
  });
  const frame = { viewBox: `0 0 ${days} 100`, preserveAspectRatio: "none", role: "img" };
  const ends = [first, first + days - 1].map((day) => new Date(day * DAY_MS).toISOString().slice(0, 10));
  return h(
    "figure.chart.days",
    null,
    h("svg", { ...frame, "aria-label": "GiB hours by day" }, h("path.grid", { d: `M0,0H${days}M0,100H${days}` }), bars),
    h("span.top", null, gibHours(top)),
    h("figcaption", null, h("span", null, ends[0]), h("span", null, ends[1])),
  );
}

/** @param {UsageReport} report @param {string} by */
function largest({ usage }, by) {
  /** @type {import("../table.js").Column<UsageReport["usage"][number]>[]} */
  const columns = [
    { title: by[0].toUpperCase() + by.slice(1), kind: "name", cell: (row) => row[by] },
    { title: "Jobs", kind: "number", cell: (row) => count(row.jobs) },
    { title: "GiB hours", cell: (row) => gauge(row.memory_seconds, usage[0].memory_seconds, gibHours(row)) },
    ...AMOUNTS,
  ];
  return usage.length ? table(columns, usage) : empty("There is nothing to sum.");
}

/** @param {import("../address.js").Parameters} period */
function ended(period) {
  // One more than is shown tells whether there are older ones.
  const query = { ...period, q: parameter("q").trim(), before: parameter("before"), limit: PAGE_SIZE + 1 };
  /** @type {import("../store.js").Read<{applications: EndedJob[]}>} */
  const read = use(url(`${HEDDLE}/history`, query), { list: "history", every: 15 });
  return shown(read, ({ applications }) => {
    if (!applications.length) return empty("No application matches.");
    const newest = Boolean(query.before) && here({});
    const older = applications.length > PAGE_SIZE && here({ before: applications[PAGE_SIZE - 1].id });
    const steps = [step("Newest", newest, "prev"), step("Older", older, "next")];
    return [
      table(COLUMNS, applications.slice(0, PAGE_SIZE)),
      (newest || older) && h("nav.pager", { "aria-label": "Pages" }, h("span"), steps),
    ];
  });
}
