// One member's card, with an operator's orders.

import { url } from "../address.js";
import { call, HEDDLE } from "../api.js";
import { chart } from "../chart.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { count, duration, NONE, percent, sentence, size } from "../format.js";
import { badge, button, link, muted, outsideLink } from "../parts.js";
import { viewer } from "../session.js";

/** An error that is younger than this is still happening. */
const ONGOING_MS = 5000;

/** What each order does, and the intent that it leads to. */
const ORDERS = {
  resume: { intent: "active", effect: "It will be asked again, and get new jobs." },
  drain: {
    intent: "draining",
    effect: "It will get no new jobs. Those that it has run on, and can be read and killed.",
  },
  disable: {
    intent: "disabled",
    effect: "It will not be asked any more. Its jobs cannot be read or killed through Heddle.",
  },
};

/** @param {Member} member @param {Loads["clusters"][string] | undefined} trace @param {import("../chart.js").Scale} scale */
export function memberCard(member, trace, scale) {
  const { name, health, intent, version } = member;
  const isAsked = (health === "up" || health === "degraded") && intent !== "disabled";
  const orders = Object.entries(ORDERS).filter(([, order]) => order.intent !== intent);
  const buttons = orders.map(([order, { effect }]) => button(sentence(order), () => confirmOrder(name, order, effect)));
  const error = trace?.last_error;
  const age = scale.now - (error?.time ?? 0);
  const lastError = error
    ? h(
        age < ONGOING_MS ? "span.bad" : "span",
        null,
        age >= ONGOING_MS && muted(`${duration(age)} ago: `),
        error.message,
      )
    : muted("None");
  return h(
    `section.panel.card.${health === "down" ? "failing" : ""}`,
    { "aria-label": name },
    h(
      "header",
      null,
      h("h2", null, name),
      h("span.badges", null, badge(health), intent !== "active" && badge(intent)),
      h("div.actions", null, viewer().isOperator && buttons),
    ),
    figures(name, (isAsked && trace?.latest) || null),
    chart(trace?.history ?? [], scale),
    h(
      "dl.lines",
      null,
      member.resource_managers.map(({ url, health }) => [
        h("dt", null, health === "up" ? "Active RM" : health === "standby" ? "Standby RM" : `RM, ${health}`),
        h("dd", null, outsideLink(url, url.replace(/^https?:\/\//, ""), "quiet")),
      ]),
      [h("dt", null, "Hadoop"), h("dd", null, version ?? muted("Unknown"))],
      member.submit_error !== null && [h("dt", null, "Submits fail"), h("dd.bad", null, member.submit_error)],
      [h("dt", null, "Last error"), h("dd", null, lastError)],
    ),
  );
}

/** @param {string} cluster @param {Sample | null} now */
function figures(cluster, now) {
  /** @param {string} title @param {Child} value @param {Child} detail @param {string} [series] */
  const figure = (title, value, detail, series = "") =>
    h(
      "div",
      null,
      h(`dt.${series}`, null, title),
      h("dd", null, h("strong", null, value ?? NONE), h("small", null, detail)),
    );
  const ailing = now ? now.unhealthy_nodes + now.lost_nodes : 0;
  const nodes = ailing
    ? h("a.bad", { href: url("/cluster/nodes", { cluster, state: "UNHEALTHY,LOST" }) }, `${count(ailing)} failing`)
    : "0 failing";
  const running = url("/cluster/apps", { cluster, state: "RUNNING" });
  return h(
    "dl.figures",
    null,
    figure("Memory", now && percent(now.used_mb, now.total_mb), now && `of ${size(now.total_mb)}`, "memory"),
    figure(
      "Cores",
      now && percent(now.used_vcores, now.total_vcores),
      now && `of ${count(now.total_vcores)}`,
      "vcores",
    ),
    figure("Running", now && link(running, count(now.running)), now && `${count(now.waiting)} waiting`),
    figure("Nodes", now && link(url("/cluster/nodes", { cluster }), count(now.nodes)), now && nodes),
  );
}

/** @param {string} name @param {string} order @param {string} effect */
function confirmOrder(name, order, effect) {
  const force = h(
    "label.check",
    null,
    h("input", { type: "checkbox", name: "force" }),
    "Force it, even if it has live applications",
  );
  ask({
    title: `${sentence(order)} ${name}?`,
    content: [h("p", null, effect), order === "disable" && force],
    action: sentence(order),
    isGrave: order !== "resume",
    async run(form) {
      const route = url(`${HEDDLE}/clusters/${name}/${order}`, { force: form.has("force") });
      return `${(await call(route, { method: "POST" })).data.message}.`;
    },
  });
}
