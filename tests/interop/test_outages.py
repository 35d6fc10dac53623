"""Reads while a real ResourceManager is killed or frozen."""

import pytest

from lab.waiting import until
from shell_jobs import submit, unique


@pytest.fixture(scope="module")
def apps(working):
    """One live application on each cluster, submitted straight to it."""
    return {name: submit(c.rest("alice"), unique(name)) for name, c in working.clusters.items()}


def test_killing_the_active_resource_manager_gives_no_wrong_answer(working, serve, apps):
    gateway = serve(working.clusters.values())
    rest, active = gateway.rest(), working.active_daemon("west")
    everything = {app["id"] for app in rest.apps()}
    refusals = []

    def all_answered():
        """Each read is right or says what it lacks, or this fails."""
        one, listing, nodes = map(rest.get, [f"apps/{apps['west']}", "apps", "nodes"])
        for reply in (one, listing):
            if reply.status != 200:
                assert reply.status == 503, reply.body
                assert "Retry-After" in reply.headers
                assert reply.headers["Heddle-Missing"].startswith("west=")
                refusals.append(reply)
        if listing.status == 200:
            assert {app["id"] for app in listing.json()["apps"]["app"]} == everything
        assert nodes.status == 200
        assert rest.get(f"apps/{apps['east']}").status == 200
        whole = "Heddle-Missing" not in nodes.headers and len(nodes.json()["nodes"]["node"]) == 4
        return whole and one.status == listing.status == 200

    active.kill()
    try:
        until(all_answered, "reads to recover")
    finally:
        active.start()
        working.await_serving(working.clusters["west"])

    assert refusals, "no read met the outage"


def test_a_frozen_resource_manager_holds_up_no_other_members_applications(working, serve, apps):
    # A read that waited for the frozen member would outlast the client's patience.
    rest = serve(working.clusters.values(), config='[limits]\nanswer_timeout = "10m"\n').rest()

    with working.daemons["north.rm"].frozen():
        for name in ["west", "east", "south"] * 3:
            reply = rest.get(f"apps/{apps[name]}")
            assert (reply.status, reply.headers["Heddle-Cluster"]) == (200, name)
        assert rest.get("/cluster").status == 200


def test_a_frozen_resource_manager_is_missing_until_it_thaws(working, serve, apps):
    north, *others = working.clusters.values()
    # Only the frozen member's deadline is short, so a busy machine costs no other its place.
    rest = serve([*others, north], config='answer_timeout = "2s"\n').rest()

    with working.daemons["north.rm"].frozen():
        metrics = rest.get("metrics")
        assert metrics.json()["clusterMetrics"]["activeNodes"] == 3
        assert metrics.headers["Heddle-Missing"].startswith("north=")
        assert rest.get(f"apps/{apps['north']}").status == 503

    until(lambda: rest.get(f"apps/{apps['north']}").status == 200, "north to be back")
