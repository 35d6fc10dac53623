"""Hadoop's own programs against `heddle sim`: a NodeManager, and the yarn command."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.client import Client
from lab.create import SERVER_PACKAGE
from lab.daemon import Daemon
from lab.gateway import Server
from lab.hadoop_conf import prefixed, write_conf
from lab.ports import HOST
from lab.rest import Rest
from lab.toolchain import TOOLS_VERSION, java, java_environment
from lab.waiting import until

JOB = "application_7_0001"
SETTINGS = {
    "yarn.resourcemanager.nodes.exclude-path": "exclude",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
    "yarn.resourcemanager.nodemanager.minimum.version": "EqualToRM",
    "yarn.cluster.max-application-priority": 5,
}


@pytest.fixture
def sim(tmp_path):
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    server = Server(tmp_path / "sim", ["sim", f"--http={HOST}:0", *settings])
    yield server
    server.kill()
    assert "panicked" not in server.log.read_text()


@pytest.fixture
def node_manager(sim, tmp_path, ports):
    http_port = next(ports)
    node = {
        "hostname": HOST,
        "address": f"{HOST}:{next(ports)}",
        "localizer.address": f"{HOST}:{next(ports)}",
        "webapp.address": f"{HOST}:{http_port}",
        "local-dirs": tmp_path / "local",
        "log-dirs": tmp_path / "logs",
        "resource.memory-mb": 6144,
        "resource.cpu-vcores": 3,
        "disk-health-checker.enable": False,
        "node-attributes.provider": "config",
        "node-attributes.provider.configured-node-attributes": "os,STRING,linux",
    }
    manager = {
        "resource-tracker.address": sim.addresses["tracker"],
        "connect.retry-interval.ms": 100,
    }
    site = prefixed("yarn.nodemanager.", node) | prefixed("yarn.resourcemanager.", manager)
    write_conf(tmp_path / "conf", {"yarn-site.xml": site})
    command = [*java(TOOLS_VERSION, tmp_path / "conf"), f"{SERVER_PACKAGE}.nodemanager.NodeManager"]
    daemon = Daemon("nm", str(tmp_path), command, java_environment(tmp_path), http_port)
    try:
        daemon.start()
        yield daemon
    finally:
        daemon.kill()


def control(sim, method, path, body=None):
    reply = Rest(sim.addresses["control"]).send(method, f"/sim/{path}", body)
    assert reply.status == 200, reply.body
    return reply.json()


def the_node(sim):
    return next(iter(sim.rest().get("nodes").json()["nodes"].get("node", [])), None)


def submit(sim, *tags):
    resource = {"memory": 1024, "vCores": 1}
    job = {"application-id": JOB, "resource": resource, "application-tags": {"tag": tags}}
    assert sim.rest("alice").send("POST", "apps", job).status == 202


def test_a_node_manager_registers_heartbeats_and_shuts_down_when_excluded(sim, node_manager):
    node = until(lambda: the_node(sim), "the node to register")
    assert (node["state"], node["version"]) == ("RUNNING", TOOLS_VERSION)
    assert (node["availMemoryMB"], node["availableVirtualCores"]) == (6144, 3)
    assert node["nodeAttributesInfo"]["nodeAttributeInfo"][0]["value"] == "linux"

    # Only heartbeats can meet this fault, and the node must outlive them.
    control(sim, "PUT", "fault", {"fault": "slow", "delay": "1ms"})
    until(lambda: control(sim, "GET", "fault")["hits"] >= 5, "five heartbeats")
    control(sim, "DELETE", "fault")
    assert the_node(sim)["state"] == "RUNNING"

    # A node that the manager has given up is told to resync, and registers again.
    control(sim, "PUT", f"nodes/{node['id']}/state", "LOST")
    until(lambda: the_node(sim)["state"] == "RUNNING", "the node to come back")

    (sim.folder / "exclude").write_text(f"{HOST}\n")
    control(sim, "POST", "refresh-nodes")
    until(lambda: not node_manager.pid, "the NodeManager to exit")
    assert f"Disallowed NodeManager nodeId: {node['id']}" in node_manager.log.read_text()
    assert the_node(sim)["state"] == "DECOMMISSIONED"


def test_the_yarn_command_reads_and_changes_the_cluster(sim, tmp_path):
    control(sim, "POST", "nodes", "w[1-2]= res=8192:8;g1=gpu res=4096:4")
    submit(sim, "sim:containers=2")
    site = {"yarn.resourcemanager.address": sim.addresses["rpc"]}
    write_conf(tmp_path / "client", {"yarn-site.xml": site})
    yarn = Client(tmp_path / "client", user="alice").run
    attempt = f"{JOB.replace('application', 'appattempt')}_000001"
    this_year = time.strftime("%Y", time.gmtime(time.time() + 3600))

    reads = [
        (["node", "-list", "-showDetails"], "Total Nodes:3"),
        (["node", "-status", "g1:1"], "Node-Labels : gpu"),
        (["cluster", "--list-node-labels"], "<gpu:exclusivity=true>"),
        (["queue", "-status", "default"], "Current Capacity : 18.75%"),
        (["applicationattempt", "-list", JOB], attempt),
        (["container", "-list", attempt], "Total number of containers :3"),
    ]
    changes = [
        (["application", "-appId", JOB, "-updatePriority", 3], "Successfully updated"),
        (
            ["application", "-appId", JOB, "-updateLifetime", 3600],
            f"New expiry time is {this_year}",
        ),
        (["application", "-status", JOB], "Application Priority : 3"),
        (["application", "-kill", JOB], "Killing application"),
        (["application", "-list", "-appStates", "KILLED"], JOB),
    ]

    def check(words, expected):
        assert expected in yarn(*words), words

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda read: check(*read), reads))
    for change in changes:
        check(*change)
