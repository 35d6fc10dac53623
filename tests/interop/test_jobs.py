"""Real jobs run on the cluster that a route names, with one client config that names no cluster."""

from dataclasses import replace

import pytest

import frameworks
from lab.ports import HOST
from lab.toolchain import VERSIONS
from shell_jobs import await_success, tagged, unique

JOBS = [
    frameworks.distributed_shell,
    frameworks.mapreduce_pi,
    frameworks.unmanaged_master,
    pytest.param(frameworks.spark_cluster_mode, marks=pytest.mark.slow),
    pytest.param(frameworks.spark_client_mode, marks=pytest.mark.slow),
    pytest.param(frameworks.flink_application, marks=pytest.mark.slow),
]


@pytest.fixture(scope="module")
def gateway(working, serve):
    return serve(working.clusters.values(), frameworks.routes_by_tag(working))


@pytest.fixture(scope="module")
def client(gateway, client_of):
    return client_of(gateway)


# Not west: the launch commands of Hadoop 3.4 hold a word that older NodeManagers do not know.
@pytest.mark.parametrize("cluster", ["east", "south"])
@pytest.mark.parametrize("job", JOBS)
def test_a_job_succeeds_where_its_route_says(working, gateway, client, job, cluster):
    tag = unique("job")

    job(client, f"on-{cluster},{tag}")

    ((home, app),) = tagged(working, tag)
    assert home == cluster
    await_success(gateway.rest(), app)


@pytest.mark.parametrize("version", VERSIONS)
def test_clients_of_each_version_submit_and_use_the_relay(working, gateway, client, version):
    # The client's and the cluster's version differ in each case.
    cluster = {"2.10.2": "south", "3.3.6": "east", "3.4.2": "north", "3.5.0": "west"}[version]
    client = replace(client, version=version)

    app, node = client.run("UnmanagedMaster", version, f"on-{cluster}").split()

    assert [node] == [each["id"] for each in working.clusters[cluster].rest().nodes()]
    await_success(gateway.rest(), app)
    assert app in client.run("application", "-list", "-appStates", "FINISHED")


def test_a_master_can_go_straight_home_instead(working, serve, client_of, ports):
    config = f"{frameworks.routes_by_tag(working)}[masters]\ndirect = true\n"
    gateway, tag = serve(working.clusters.values(), config), unique("job")
    gateway.addresses["scheduler"] = f"{HOST}:{next(ports)}"  # the relay is out of reach

    frameworks.distributed_shell(client_of(gateway, flags=["--direct"]), f"on-east,{tag}")

    assert [home for home, _ in tagged(working, tag)] == ["east"]
