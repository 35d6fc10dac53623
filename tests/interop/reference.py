"""What one big ResourceManager would say, worked out from what each cluster says alone.

It shares no code with the gateway. Where any member's value would do, it accepts each of them.
"""

import math
from unittest.mock import ANY

from answers import Check, Unordered, content, dig, many

QUEUE_PATHS = {"etl": "root.prod.etl", "bi": "root.prod.bi"}


def one_of(values):
    return Check(f"one of {values}", lambda actual: actual in values)


def near(number, tolerance=1e-4):
    return Check(
        f"about {number}",
        lambda text: math.isclose(float(text or "nan"), number, rel_tol=tolerance, abs_tol=1e-4),
    )


def between(values):
    """A mean, however it is weighted."""
    low, high = min(map(float, values)), max(map(float, values))
    return Check(f"from {low} to {high}", lambda text: low <= float(text or "nan") <= high)


def total(values):
    return sum(map(int, values))


def greatest(values):
    return max(map(int, values))


def record(parts, rules):
    """Merge dicts field by field. A field with no rule may come from any part."""
    merged = {}
    for key in {key: None for part in parts for key in part}:
        values = [part[key] for part in parts if key in part]
        if key in rules:
            merged[key] = rules[key](values)
        elif all(isinstance(value, dict) for value in values):
            merged[key] = record(values, rules)
        else:
            merged[key] = values[0] if len(values) == 1 else one_of(values)
    return merged


def union(lists):
    return Unordered({item for items in lists for item in many(items)})


def joined_by(rules, *key):
    """A rule for lists of records, of which those with an equal `key` are merged."""

    def name(item):
        return dig(item, *key)

    def join(lists):
        groups = {}
        for item in (item for items in lists for item in many(items)):
            groups.setdefault(name(item), []).append(item)
        merged = [record(group, rules) for group in groups.values()]
        for item, identity in zip(merged, groups, strict=True):
            if identity is not None:
                dig(item, *key[:-1])[key[-1]] = identity
        return Unordered(merged, name)

    return join


def resources(combine):
    rules = dict.fromkeys(("memory", "vCores", "value"), combine)
    rules["resourceInformation"] = joined_by(rules, "name")
    return lambda parts: record(parts, rules)


def ask(clusters, path, user="admin"):
    """Return the clusters that know a route, each with its answer."""
    replies = [(cluster, cluster.rest(user).get(path)) for cluster in clusters]
    known = [(cluster, content(reply)) for cluster, reply in replies if reply.status == 200]
    assert known, replies
    return known


def answers(clusters, path):
    return [answer for _, answer in ask(clusters, path)]


def concatenated(clusters, path, key):
    return {key: [item for answer in answers(clusters, path) for item in many(answer.get(key))]}


def queue_path(app):
    """Before 3.4, the Capacity Scheduler reports a queue as it was submitted."""
    queue = app["queue"]
    return queue if queue.startswith("root.") else QUEUE_PATHS.get(queue, f"root.{queue}")


def apps(clusters, user="admin", query=""):
    listed = (many(answer.get("app")) for _, answer in ask(clusters, f"apps?{query}", user))
    return Unordered((app for each in listed for app in each), lambda app: app["id"])


def newest(apps, limit):
    """Of two that started together, the one with the greater id is newer."""

    def order(app):
        return int(app["startedTime"]), *map(int, app["id"].split("_")[1:])

    return sorted(apps, key=order, reverse=True)[:limit]


def nodes(clusters, states=""):
    """A filter applies to the merged list. No two clusters of a lab have a node of one name."""
    listed = concatenated(clusters, "nodes", "node")["node"]
    assert len({node["id"] for node in listed}) == len(listed)
    return {"node": [node for node in listed if not states or node["state"] in states.split(",")]}


def _without_unmanaged_parts(cluster, counts):
    """An RM counts an application as pending until it gets its first container."""
    for app in apps([cluster], query="states=ACCEPTED,RUNNING"):
        if app.get("unmanagedApplication") == "true" and app["name"].startswith("UnmanagedAM-"):
            has_run = int(app["runningContainers"]) or int(app["memorySeconds"])
            key = "appsRunning" if has_run else "appsPending"
            counts[key] = str(int(counts[key]) - 1)
    return counts


def metrics(clusters):
    parts = [_without_unmanaged_parts(*each) for each in ask(clusters, "metrics")]
    keys = {key for part in parts for key in part}
    rules = {key: resources(total) if "Resources" in key else total for key in keys}
    rules["crossPartitionMetricsAvailable"] = min
    for percent, size in (("MB", "totalMB"), ("VirtualCores", "totalVirtualCores")):
        key = f"utilized{percent}Percent"
        mean = sum(int(p[key]) * int(p[size]) for p in parts) / total(p[size] for p in parts)
        rules[key] = lambda _, mean=mean: one_of([str(math.floor(mean)), str(math.ceil(mean))])
    return record(parts, rules)


def statistics(clusters, path):
    return record(answers(clusters, path), {"statItem": joined_by({"count": total}, "state")})


LABEL_RULES = {"resourceAvailable": resources(total), "activeNMs": total, "nodes": union}


def labels(clusters, path):
    return record(answers(clusters, path), {"nodeLabelInfo": joined_by(LABEL_RULES, "name")})


def label_mappings(clusters, path):
    return record(answers(clusters, path), {"entry": joined_by(LABEL_RULES, "key", "name")})


def node_to_labels(clusters):
    return record(answers(clusters, "get-node-to-labels"), {"entry": joined_by({}, "key")})


def overview(clusters):
    rules = {"maximumAllocation": resources(greatest), "schedulingResourceType": lambda _: ANY}
    return record(
        answers(clusters, "scheduler-overview"), rules | {"minimumAllocation": lambda _: ANY}
    )
