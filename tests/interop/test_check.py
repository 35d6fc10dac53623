"""Members named by their Hadoop config, and `heddle check` against real clusters."""

import re

import pytest

import reference
from answers import assert_same, content
from lab.gateway import heddle
from lab.ports import HOST, free_ports


def flags(clusters, where=lambda cluster: ",".join(cluster.urls)):
    return [f"--cluster={cluster.name}={where(cluster)}" for cluster in clusters]


@pytest.mark.parametrize("file", ["", "yarn-site.xml"], ids=["folder", "file"])
def test_members_come_from_their_hadoop_config(filled, serve, file):
    clusters = filled.clusters.values()

    rest = serve(arguments=flags(clusters, lambda cluster: cluster.conf / file)).rest()

    assert_same(reference.metrics(clusters), content(rest.get("metrics")))
    over_rpc = rest.get("/heddle/v1/resource-types")
    assert over_rpc.status == 200
    assert "Heddle-Missing" not in over_rpc.headers


def test_the_standby_may_be_listed_first(filled, serve):
    west = filled.clusters["west"]
    standby_first = sorted(west.urls, key=lambda url: url == west.rest().url)

    reply = serve(arguments=flags([west], lambda _: ",".join(standby_first))).rest().get("metrics")

    assert_same(reference.metrics([west]), content(reply))


def test_check_passes_and_names_each_members_version(filled):
    done = heddle("check", *flags(filled.clusters.values()))

    assert done.returncode == 0, done.stdout + done.stderr
    sections = dict(re.findall(r"^(\w+)\n((?: .*\n)+)", done.stdout, re.MULTILINE))
    for cluster in filled.clusters.values():
        assert cluster.spec.version in sections[cluster.name]


def test_check_fails_and_names_a_member_that_is_down(filled):
    with free_ports() as ports:
        address = f"{HOST}:{next(ports)}"
        done = heddle("check", *flags([filled.clusters["east"]]), f"--cluster=gone={address}")

    assert done.returncode == 1
    assert "gone" in done.stdout + done.stderr
    assert address in done.stdout + done.stderr


def test_check_fails_when_given_the_rpc_port_for_the_web_port(filled):
    done = heddle("check", f"--cluster=east={filled.clusters['east'].rms[0].rpc}")

    assert done.returncode == 1
    assert "web port" in done.stdout


def test_check_fails_when_only_a_standby_is_named(filled):
    west = filled.clusters["west"]
    (standby,) = set(west.urls) - {west.rest().url}

    done = heddle("check", f"--cluster=west={standby}")

    assert done.returncode == 1
    assert "standby" in (done.stdout + done.stderr).lower()
