"""The metrics of real clusters' capacity and queues, against what their own documents say."""

from collections import Counter

import pytest

from lab.waiting import until
from scrapes import Scrape


@pytest.fixture(scope="module")
def scrape(filled, serve):
    gateway = serve(filled.clusters.values())

    def whole():
        scrape = Scrape(gateway.rest())
        return (
            scrape.values("heddle_member_omitted_queues") == [0] * len(filled.clusters) and scrape
        )

    return until(whole, "the figures of all members")


def test_totals_are_each_resource_managers_own(filled, scrape):
    series = {
        "totalMB": ("capacity_resources", {"resource": "memory-mb"}),
        "totalVirtualCores": ("capacity_resources", {"resource": "vcores"}),
        "allocatedMB": ("used_resources", {"resource": "memory-mb"}),
        "activeNodes": ("nodes", {"state": "active"}),
        "appsRunning": ("applications", {"state": "running"}),
        "containersAllocated": ("containers", {"state": "allocated"}),
        "appsSubmitted": ("application_events_total", {"event": "submitted"}),
    }
    for name, cluster in filled.clusters.items():
        own = cluster.rest().read("metrics")["clusterMetrics"]

        for key, (metric, labels) in series.items():
            assert own[key] > 0
            assert scrape.values(f"heddle_member_{metric}", member=name, **labels) == [own[key]]


def test_root_may_use_its_partitions_and_each_queue_holds_what_its_jobs_hold(filled, scrape):
    for name, cluster in filled.clusters.items():
        nodes = cluster.rest().nodes()
        # No queue has a share of a cluster's own label. The Fair Scheduler ignores labels.
        usable = [it for it in nodes if name == "fair" or it.get("nodeLabels") != [f"only-{name}"]]
        size = sum(node["usedMemoryMB"] + node["availMemoryMB"] for node in usable)
        held, memory = Counter(), {"member": name, "resource": "memory-mb"}
        for app in cluster.rest().apps("states=RUNNING"):
            held.update(dict.fromkeys(["root", app["queue"].split(".")[-1]], app["allocatedMB"]))

        used = Counter()
        for metric, labels, value in scrape.samples:
            if metric == "heddle_queue_used_resources" and memory.items() <= labels.items():
                used[labels["queue"].split(".")[-1]] += value

        assert len(held) > 2
        assert {queue: used[queue] for queue in held} == held
        assert sum(scrape.values("heddle_queue_max_resources", queue="root", **memory)) == size


def test_a_guarantee_is_the_schedulers_own(filled, scrape):
    east, fair = (
        filled.clusters[name].rest().read("scheduler")["scheduler"]["schedulerInfo"]
        for name in ("east", "fair")
    )
    shares = [
        ("east", it["queuePath"], it["minEffectiveCapacity"]) for it in east["queues"]["queue"]
    ]
    fair_queues = fair["rootQueue"]["childQueues"]["queue"]
    shares += [("fair", it["queueName"], it["steadyFairResources"]) for it in fair_queues]

    for member, queue, share in shares:
        labels = {"member": member, "queue": queue, "partition": "", "resource": "memory-mb"}
        assert scrape.values("heddle_queue_min_resources", **labels) == [share["memory"]]
