"""The page of a job that spans two simulated clusters, with a third that lends it nothing."""

import json
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from lab.browser import PHONE, submit
from lab.gateway import Server, heddle_binary
from lab.ports import HOST
from lab.rest import Rest
from lab.waiting import until
from secured_web import member

CONFIG = """
    [span]
    wait = "10ms"
    [routing]
    policy = "priority"
    span = true
"""
CLUSTERS = {
    "east": [],
    "north": ["--set=yarn.nodemanager.aux-services=other"],
    "west": ["--set=yarn.resourcemanager.epoch=7"],
}


@pytest.fixture(scope="module")
def sims(tmp_path_factory):
    with ExitStack() as cleanup:
        sims = {}
        for name, own in CLUSTERS.items():
            shuffle = "--set=yarn.nodemanager.aux-services=mapreduce_shuffle"
            flags = [f"--http={HOST}:0", f"--nodes={name}1= res=4096:4", shuffle, *own]
            sims[name] = Server(tmp_path_factory.mktemp(name), ["sim", *flags])
            cleanup.callback(sims[name].kill)
        yield sims


@pytest.fixture(scope="module")
def gateway(sims, serve):
    members = "".join(member(name, [sim.rest().url]) for name, sim in sims.items())
    return serve(config=CONFIG + members)


@pytest.fixture(scope="module")
def job(sims, gateway):
    """It wants eight containers, and gets three on east and four on west."""
    rest = gateway.rest("alice")
    job = submit(rest, "wide", tags=["sim:master=external"])
    token = Rest(sims["east"].addresses["control"], None).read(f"/sim/apps/{job}/token")
    command = [heddle_binary(), "sim", "masters", f"--scheduler={gateway.addresses['scheduler']}"]
    with subprocess.Popen(
        [*command, "--tasks=8", "--task-time=1h"], stdin=subprocess.PIPE
    ) as master:
        try:
            master.stdin.write(json.dumps(token).encode())
            master.stdin.close()
            until(lambda: rest.read(f"apps/{job}")["app"]["runningContainers"] == 8, "a full job")
            yield job
        finally:
            master.kill()


def test_the_page_shows_the_containers_by_cluster(tab_at, gateway, job):
    tab = tab_at(gateway)
    tab.open(f"/cluster/app/{job}?user.name=alice")
    panel = tab.panel("Containers by cluster")

    expect(tab.fact("Containers")).to_have_text("8")
    expect(panel.locator("td[data-title='Logs'] a")).to_have_count(8)
    assert [tab.row(name, panel)["Containers"] for name in ("east", "west")] == ["4", "4"]
    lent = panel.locator("tbody tr", has_text="container_e07").first
    container = lent.locator("a.id").inner_text()
    assert lent.locator("td[data-title='Cluster']").inner_text() == "west"
    logs = lent.locator("td[data-title='Logs'] a").get_attribute("href")
    assert logs.startswith("http://west1:")
    assert logs.endswith(f"/node/containerlogs/{container}/alice?user.name=alice")
    expect(tab.panel("Placement")).to_contain_text("differs from east in the shuffle services")
    expect(tab.panel("Why it waits")).to_contain_text("north lends nothing")
    assert not tab.overflows()
    tab.page.set_viewport_size(PHONE)
    assert not tab.overflows()

    tab.follow(f"/cluster/container/{container}")
    assert tab.row(container)["Node"].startswith("west1")


def test_the_placement_says_why_a_job_stays_at_home(tab_at, gateway, job):
    tab = tab_at(gateway)

    tab.open(f"/cluster/app/{submit(gateway.rest('alice'), 'narrow')}?user.name=alice")

    expect(tab.panel("Placement")).to_contain_text("It runs only at its home")
    expect(tab.panel("Containers by cluster")).to_have_count(0)
