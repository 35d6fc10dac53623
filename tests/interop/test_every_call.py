"""A Java client gets the same from every RPC method through the gateway as from its one member."""

import json
import re

import pytest

from lab.client import Client
from lab.cluster import Spec
from lab.create import create
from lab.fill import fill, label, reserve

# Values that move between two calls, and the host in a tracking URL, which becomes the gateway.
MOVING = re.compile(
    r"(memory_seconds|vcore_seconds|remaining_time): \d+|(application_resource_usage_map) \{.*?\}"
    r'|\btrackingUrl: "https?://[^/"]+',
    re.DOTALL,
)
ISSUED_ID = re.compile(r"(id|cluster_timestamp): \d+")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A cluster of its own, as the calls change it."""
    lab = create(tmp_path_factory.mktemp("every-call"), [Spec("only", gpu=True)])
    try:
        cluster = lab.clusters["only"]
        fill(cluster, nodes=4, running=5, finished=10)
        label(cluster, ["ssd", "big"])
        reserve(cluster, "night")
        attributes = "org.apache.hadoop.yarn.client.cli.NodeAttributesCLI"
        Client(cluster.conf).run(
            attributes, "-add", "127.10.0.1:os=linux,arch=x86 127.10.0.2:os=bsd"
        )
        yield cluster
    finally:
        lab.down()


@pytest.fixture(scope="module")
def calls(cluster, serve):
    addresses = [cluster.rms[0].rpc, serve([cluster]).addresses["rpc"]]
    return json.loads(Client(cluster.conf).run("EveryCall", *addresses))


def test_each_of_the_35_methods_was_called_and_succeeded_directly(calls):
    direct, _ = calls["answers"]

    succeeded = {
        call.split()[0] for call, answer in direct.items() if not answer.startswith("throws")
    }

    assert len(succeeded) == 35
    assert succeeded == set(calls["methods"])


def lines(call, answer):
    text = (ISSUED_ID if call.startswith("getNew") else MOVING).sub("...", answer)
    if call.startswith("getApplications"):
        # An RM lists applications in the order of a hash table, which is no promise.
        text = "".join(sorted(re.split(r"(?m)^(?=applications \{)", text)))
    return text.splitlines()


def comparable(answers):
    return {
        call: lines(call, answer)
        for call, answer in answers.items()
        if "DelegationToken" not in call
    }


def test_answers_and_exception_classes_are_equal(calls):
    direct, through_gateway = map(comparable, calls["answers"])

    assert through_gateway == direct


def test_token_methods_are_refused_with_an_exception_that_clients_do_not_retry(calls):
    _, through_gateway = calls["answers"]

    answers = [answer for call, answer in through_gateway.items() if "DelegationToken" in call]

    assert answers == 3 * ["throws org.apache.hadoop.yarn.exceptions.YarnException"]
