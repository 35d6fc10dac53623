"""The queues of one big ResourceManager. Shares come from the node lists, not from the queues."""

from collections import Counter
from unittest.mock import ANY

from answers import content, dig, many
from reference import between, greatest, joined_by, near, one_of, record, resources, total, union

COUNTS = (
    "allocatedContainers",
    "numActiveApplications",
    "numApplications",
    "numContainers",
    "numPendingApplications",
    "pendingContainers",
    "reservedContainers",
)
AMOUNTS = (
    "AMResourceLimit",
    "AMResourceUsed",
    "amLimit",
    "amUsed",
    "configuredMaxResource",
    "configuredMinResource",
    "effectiveMaxResource",
    "effectiveMinResource",
    "maxEffectiveCapacity",
    "minEffectiveCapacity",
    "pending",
    "reserved",
    "resourcesUsed",
    "used",
    "usedAMResource",
    "userAMResourceLimit",
    "userAmLimit",
    "userResourceLimit",
)
RULES = dict.fromkeys(COUNTS, total) | dict.fromkeys(AMOUNTS, resources(total))
RULES |= {
    "queueCapacitiesByPartition": joined_by(RULES, "partitionName"),
    "resourceUsagesByPartition": joined_by(RULES, "partitionName"),
    "user": joined_by(RULES, "username"),
    "queueAcl": joined_by(RULES, "accessType"),
    "capacityVectorEntries": joined_by(RULES, "resourceName"),
    "lastRunDetails": joined_by({"count": total, "resources": resources(total)}, "operation"),
    "operationsInfo": lambda _: ANY,
    "lastrun": greatest,
    "maximumAllocation": resources(greatest),
    "nodeLabels": union,
    "userLimit": between,
    "configuredMaxAMResourceLimit": between,
    "maxAMLimitPercentage": between,
}


def by_path(answer):
    """Return the queues of either scheduler by path, without their children."""
    info = answer["schedulerInfo"]
    found = {}

    def visit(queue, parent):
        # The Fair Scheduler names queues by path, and Hadoop 3 calls one `root.plan-default`.
        path = parent + queue["queueName"].rpartition(".")[2]
        assert path not in found, f"{path} is listed twice"
        found[path] = {k: v for k, v in queue.items() if k not in ("queues", "childQueues")}
        for child in many(dig(queue, "queues", "queue") or dig(queue, "childQueues", "queue")):
            visit(child, f"{path}.")

    visit(info.get("rootQueue", info), "")
    return found


def queues_of(cluster):
    return by_path(content(cluster.rest().get("scheduler")))


def partition_sizes(clusters):
    """Return the memory and cores of each partition. The default partition is None."""
    sizes = {}
    for node in (node for cluster in clusters for node in cluster.rest().nodes()):
        sizes.setdefault(next(iter(node.get("nodeLabels", [])), None), Counter()).update(
            memory=node["usedMemoryMB"] + node["availMemoryMB"],
            vCores=node["usedVirtualCores"] + node["availableVirtualCores"],
        )
    return sizes


def used_percent(used, size):
    return 100 * max(int(used[name]) / size[name] for name in size)


def _in_partition(entries, partition):
    return next((each for each in many(entries) if each.get("partitionName") == partition), None)


def _used(trees, path, partition):
    used = Counter(memory=0, vCores=0)
    for tree in trees:
        for name, queue in tree.items():
            # The root reports no usage of its own.
            if name == path or (path == "root" and name.count(".") == 1):
                usages = dig(queue, "resources", "resourceUsagesByPartition")
                amount = dig(_in_partition(usages, partition), "used") or {}
                used.update({key: int(amount.get(key, 0)) for key in used})
    return used


def _share(trees, path, partition):
    lists = (tree[path]["capacities"]["queueCapacitiesByPartition"] for tree in trees)
    entry = next(filter(None, (_in_partition(entries, partition) for entries in lists)))
    return float(entry["absoluteCapacity"])


def _resource(size, percent):
    memory, cores = (str(int(size[name] * float(percent) / 100)) for name in ("memory", "vCores"))
    common = {
        "maximumAllocation": str(2**63 - 1),
        "minimumAllocation": "0",
        "resourceType": "COUNTABLE",
    }
    named = [
        {"name": "memory-mb", "units": "Mi", "value": memory},
        {"name": "vcores", "value": cores},
    ]
    details = {"resourceInformation": [common | each for each in named]}
    return {"memory": memory, "vCores": cores, "resourceInformations": details}


def _with_effective_resources(cluster):
    """Hadoop 2 reports only percentages."""
    tree, sizes = queues_of(cluster), partition_sizes([cluster])
    if cluster.spec.since("3.0"):
        return tree
    for path, queue in tree.items():
        for entry in many(queue["capacities"]["queueCapacitiesByPartition"]):
            size = sizes[entry.get("partitionName")]
            least = entry["effectiveMinResource"] = _resource(size, entry["absoluteCapacity"])
            most = entry["effectiveMaxResource"] = _resource(size, entry["absoluteMaxCapacity"])
            if path != "root" and "partitionName" not in entry:
                queue |= {"minEffectiveCapacity": least, "maxEffectiveCapacity": most}
    return tree


def capacity_queues(clusters):
    """For Capacity Schedulers that all have the same percentages."""
    trees, sizes = list(map(_with_effective_resources, clusters)), partition_sizes(clusters)
    merged = {}
    for path in trees[0]:
        queue = merged[path] = record([tree[path] for tree in trees], RULES)
        queue["queuePath"] = one_of([path, *(tree[path].get("queuePath", path) for tree in trees)])
        for entry in queue["capacities"]["queueCapacitiesByPartition"]:
            partition = entry.get("partitionName")
            used = used_percent(_used(trees, path, partition), sizes[partition])
            entry["absoluteUsedCapacity"] = near(used)
            share = _share(trees, path, partition)
            # Each cluster rounds a share down to whole cores. With none, figures are arbitrary.
            entry["usedCapacity"] = near(100 * used / share, tolerance=0.03) if share else ANY
            if not share:
                entry["maxCapacity"] = ANY
            if partition is None:
                queue |= {
                    k: entry[k] for k in queue.keys() & {"usedCapacity", "absoluteUsedCapacity"}
                }
    return merged
