// The reservations of every queue that takes any. An RM lists them only queue by queue.

import { url } from "../address.js";
import { amountsOf, several, YARN } from "../api.js";
import { h } from "../dom.js";
import { CORES, count, duration, MEMORY, NONE, size } from "../format.js";
import { empty, heading, muted, notice, quietLink, shown, time } from "../parts.js";
import { use } from "../store.js";
import { pagedTable } from "../table.js";
import { flatten, queuePage, useQueues } from "./queues.js";

const SELDOM = { every: 30 };

/** @type {import("../table.js").Column<ReturnType<typeof row>>[]} */
const COLUMNS = [
  { title: "Reservation", kind: "name.grow", cell: ({ name, id }) => [name || id, h("small.id", null, id)] },
  { title: "Cluster", cell: ({ cluster }) => cluster },
  { title: "Queue", cell: ({ queue }) => quietLink(queuePage(queue), queue) },
  { title: "User", cell: ({ user }) => user },
  { title: "From", cell: ({ from }) => time(from) },
  { title: "Until", cell: ({ until }) => time(until) },
  { title: "Repeats", cell: ({ period }) => (period > 0 ? `Every ${duration(period)}` : muted(NONE)) },
  { title: "Memory", kind: "number", cell: ({ memory }) => size(memory) },
  { title: "Cores", kind: "number", cell: ({ cores }) => count(cores) },
];

/** @returns {View} */
export function reservations() {
  /** @type {import("../store.js").Read<{scheduler: {schedulerInfo: SchedulerQueue}}>} */
  const scheduler = use(`${YARN}/scheduler?partial=true`, SELDOM);
  const usage = useQueues();
  const content = shown(scheduler, ({ scheduler }) =>
    shown(usage, ({ root }) => {
      const paths = plans(scheduler.schedulerInfo);
      if (!paths.length) return empty("No queue takes reservations.");
      return list(flatten(root).filter(({ path }) => paths.includes(path)));
    }),
  );
  return { title: "Reservations", content: [heading("Reservations"), h("section.panel", null, content)] };
}

/**
 * A plan `x` either hides its children, or has one named `x-default`.
 * @param {SchedulerQueue} queue
 * @returns {string[]}
 */
function plans({ queuePath = "", queueName, hideReservationQueues, queues }) {
  const children = several(queues?.queue);
  const leaf = (name = "") => name.split(".").at(-1);
  const isPlan = hideReservationQueues || children.some((it) => leaf(it.queueName) === `${leaf(queueName)}-default`);
  return isPlan ? [queuePath] : children.flatMap(plans);
}

/** Each member is asked by name, since a merged list does not say whose a reservation is. @param {Queue[]} queues */
function list(queues) {
  const lists = queues.flatMap(({ path: queue, members }) =>
    Object.keys(members).map((cluster) => {
      const route = url(`/clusters/${cluster}${YARN}/reservation/list`, {
        queue,
        "include-resource-allocations": true,
      });
      /** @type {import("../store.js").Read<{reservations: Several<Reservation>}>} */
      const { data, error } = use(route, SELDOM);
      const rows = several(data?.reservations).map((reservation) => row(reservation, cluster, queue));
      // On this member, the queue of that name takes none.
      const problem = error && error.status !== 400 && notice("bad", `${queue} on ${cluster}: ${error.message}`);
      return { rows, problem, isKnown: data || error };
    }),
  );
  const rows = lists.flatMap(({ rows }) => rows).sort((left, right) => left.from - right.from);
  const nothing = lists.every(({ isKnown }) => isKnown) ? "There are no reservations." : "Loading…";
  return [
    h(
      "div.problem",
      null,
      lists.map(({ problem }) => problem),
    ),
    rows.length ? pagedTable(COLUMNS, rows) : empty(nothing),
  ];
}

/** @param {Reservation} reservation @param {string} cluster @param {string} queue */
function row(reservation, cluster, queue) {
  const definition = reservation["reservation-definition"];
  const steps = several(reservation["resource-allocations"]).filter((step) => Number(step.resource.memory) > 0);
  /** @param {string} resource */
  const peak = (resource) => Math.max(0, ...steps.map((step) => amountsOf(step.resource)[resource]));
  const [starts, ends] = [steps.map((step) => Number(step.startTime)), steps.map((step) => Number(step.endTime))];
  return {
    id: reservation["reservation-id"],
    name: definition["reservation-name"],
    user: reservation.user,
    cluster,
    queue,
    from: steps.length ? Math.min(...starts) : Number(definition.arrival),
    until: steps.length ? Math.max(...ends) : Number(definition.deadline),
    period: Number(definition["recurrence-expression"]),
    memory: peak(MEMORY),
    cores: peak(CORES),
  };
}
