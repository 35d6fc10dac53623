// A member's load over time.

import { h } from "./dom.js";
import { duration, moment } from "./format.js";

/** Points further apart than this have an outage between them. */
const GAP_MS = 35_000;
const SPANS_MS = [1, 2, 5, 10, 15, 30, 60].map((minutes) => minutes * 60_000);
const TIPS = 40;

/** @typedef {{now: number, span: number, top: number}} Scale */

/** One for all members, so that their charts compare. @param {Loads} loads @returns {Scale} */
export function scaleOf({ time: now, clusters }) {
  const points = Object.values(clusters).flatMap((trace) => trace.history);
  const age = points.reduce((most, point) => Math.max(most, now - point.time), 0);
  const peak = points.reduce((most, point) => Math.max(most, point.memory, point.vcores), 0);
  const span = SPANS_MS.find((span) => span >= age) ?? Math.max(...SPANS_MS);
  return { now, span, top: [25, 50].find((top) => peak <= top) ?? 100 };
}

/** @param {Point[]} history @param {Scale} scale */
export function chart(history, { now, span, top }) {
  const points = history.filter((point) => now - point.time <= span);
  /** @param {Point} point */
  const x = (point) => (100 - (100 * (now - point.time)) / span).toFixed(2);
  /** @param {Point[]} run @param {"memory" | "vcores"} key */
  const line = (run, key) => run.map((it) => `${x(it)},${(100 - Math.min(100, (100 * it[key]) / top)).toFixed(2)}`);
  const runs = unbroken(points);
  const area = runs.map((run) => `M${x(run[0])},100 ${line(run, "memory").join(" ")} V100Z`);
  // A lone point is a line of no length, which its round cap makes a dot.
  /** @param {"memory" | "vcores"} key */
  const stroke = (key) => h(`path.${key}`, { d: runs.map((run) => `M${line(run, key).join(" ")} h0`).join("") });
  const tips = new Map(points.map((point) => [Math.min(TIPS - 1, Math.floor((Number(x(point)) * TIPS) / 100)), point]));
  const targets = [...tips].map(([place, { time, memory, vcores }]) => {
    const tip = h("title", null, `${moment(time)}: memory ${memory}%, cores ${vcores}%`);
    return h("rect", { x: (100 * place) / TIPS, width: 100 / TIPS, height: 100 }, tip);
  });
  const label = `Memory and cores in use over the last ${duration(span)}`;
  return h(
    "figure.chart",
    null,
    h(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
      h("path.grid", { d: "M0,0H100M0,50H100M0,100H100" }),
      h("path.area", { d: area.join("") }),
      stroke("vcores"),
      stroke("memory"),
      targets,
    ),
    h("span.top", null, `${top}%`),
    h("figcaption", null, h("span", null, `${duration(span)} ago`), h("span", null, "now")),
  );
}

/** @param {Point[]} points */
function unbroken(points) {
  /** @type {Point[][]} */
  const runs = [];
  points.forEach((point, index) => {
    if (!index || point.time - points[index - 1].time > GAP_MS) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  return runs;
}
