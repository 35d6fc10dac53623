"""The gateway's delegation tokens, on two replicas, in Hadoop's own clients and containers."""

import base64
import json
import shlex

import pytest

from frameworks import routes_by_tag
from kerberized import LEVELS, client_with_ticket, gateway_config
from lab.rest import XML, Rest
from lab.waiting import until
from shell_jobs import await_state, kill_all, submission, tagged, unique

LOG_IN = "X-Hadoop-Delegation-Token"
NAME = "Hadoop-YARN-RM-Delegation-Token"


@pytest.fixture(scope="module")
def lab(secured):
    yield secured
    kill_all(secured)


@pytest.fixture(scope="module")
def replica(lab, serve, tmp_path_factory):
    """Start gateways that share a store."""
    config = gateway_config(lab, lab.clusters.values()) + routes_by_tag(lab)
    store = f"--store=sqlite:{tmp_path_factory.mktemp('store')}/heddle.db"
    variables = lab.realm.environment()
    return lambda more="": serve(config=config + more, arguments=[store], environment=variables)


@pytest.fixture(scope="module")
def replicas(replica):
    return replica(), replica()


@pytest.fixture(scope="module")
def logins(lab, replicas, tmp_path_factory):
    client = client_with_ticket(lab, tmp_path_factory.mktemp("client"), replicas, "alice")
    addresses = [gateway.addresses["rpc"] for gateway in replicas]
    return json.loads(client.run("SecuredLogins", *addresses, lab.realm.folder))


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        *((f"a token at {level}", "alice") for level in LEVELS),
        ("a proxy for a listed user", "bob"),
        ("a token that a proxy got", "bob"),
        ("the renewer renews", "24 hours"),
        ("the owner cancels", "done"),
    ],
)
def test_over_rpc_is_allowed(logins, case, outcome):
    assert logins[case] == outcome


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("a proxy for an unlisted user", "hue is not allowed to impersonate admin"),
        ("a caller that is no proxy", "alice is not allowed to impersonate bob"),
        ("a forged token", "password is wrong"),
        ("a cancelled token", "it was cancelled"),
        ("a token gets a token", "only with a Kerberos ticket"),
        ("a token renews itself", "only with a Kerberos ticket"),
        ("a token cancels itself", "only with a Kerberos ticket"),
        ("the renewer renews a forged token", "password is wrong"),
        ("a stranger renews", "bob is not the token's renewer"),
        ("a stranger cancels", "is not authorized to cancel"),
    ],
)
def test_over_rpc_is_refused(logins, case, reason):
    assert logins[case].startswith("throws")
    assert reason in logins[case]


def test_a_container_submits_a_child_to_another_cluster_and_calls_its_own(lab, replicas, tmp_path):
    """The container has no ticket, and knows only the replica that issued nothing."""
    first, second = replicas
    alice = client_with_ticket(lab, tmp_path / "parent", [first], "alice")
    inside = client_with_ticket(lab, tmp_path / "child", [second], "alice", "privacy")
    result, log = tmp_path / "result", tmp_path / "child.log"
    child = inside.command(
        "SecuredJobs", "child", "on-west", lab.clusters["east"].rms[0].rpc, result
    )
    command = f"{shlex.join(child)} >{log} 2>&1"

    parent = alice.run("SecuredJobs", "parent", "on-east", second.addresses["rpc"], command).strip()

    await_state(lab.clusters["east"].rest(), parent, "FAILED")  # it never registers as a master
    assert result.exists(), log.read_text()
    app, nodes = result.read_text().split()
    assert await_state(lab.clusters["west"].rest(), app, "ACCEPTED")["user"] == "alice"
    assert nodes == "1"


def calling(lab, gateway, user=None):
    return Rest(gateway.addresses["http"], user, realm=lab.realm)


def user_of(lab, gateway, token):
    """Return whom a token logs in, or the status of its refusal."""
    reply = calling(lab, gateway).send("GET", "userinfo", headers={LOG_IN: token})
    return reply.json()["requestedUser"] if reply.status == 200 else reply.status


def test_over_rest_a_token_works_on_another_replica_until_it_is_cancelled(lab, replicas):
    first, second = replicas
    issued = calling(lab, first, "alice").call("POST", "delegation-token", {"renewer": "bob"})
    direct = lab.clusters["east"].rest("alice").call("POST", "delegation-token", {"renewer": "bob"})
    token, named = issued["token"], {NAME: issued["token"]}
    renew = ("POST", "delegation-token/expiration")

    assert list(issued) == list(direct)
    assert all(issued[key] == direct[key] for key in ("renewer", "owner", "kind"))
    assert user_of(lab, second, token) == "alice"
    assert user_of(lab, second, direct["token"]) == 403
    renewed = calling(lab, second, "bob").send(*renew, headers=named)
    assert issued["expiration-time"] < renewed.json()["expiration-time"] < issued["max-validity"]
    assert calling(lab, second, "alice").send(*renew, headers=named).status == 403
    assert calling(lab, second, "bob").send(*renew).status == 400
    holder = calling(lab, second)
    assert holder.send("POST", "delegation-token", {}, headers={LOG_IN: token}).status == 403
    cancel = ("DELETE", "delegation-token")
    assert calling(lab, first, "admin").send(*cancel, headers=named).status == 403
    assert calling(lab, first, "alice").send(*cancel, headers=named).status == 200
    assert user_of(lab, second, token) == 403
    assert all(token not in gateway.log.read_text() for gateway in replicas)


def test_over_rest_an_altered_or_expired_token_is_refused(lab, replica):
    gateway = replica('[tokens]\nlifetime = "5s"\n')
    token = calling(lab, gateway, "alice").call("POST", "delegation-token", {})["token"]
    altered = base64.urlsafe_b64decode(token + "==").replace(b"alice", b"admin")

    assert user_of(lab, gateway, token) == "alice"
    assert user_of(lab, gateway, base64.urlsafe_b64encode(altered).decode()) == 403
    until(lambda: user_of(lab, gateway, token) == 403, "the token to expire")


@pytest.mark.parametrize(("login", "tokens_held"), [("ticket", 2), ("token", 1)])
def test_over_rest_only_a_caller_with_a_ticket_adds_a_token_of_the_home(
    lab, replicas, tmp_path, login, tokens_held
):
    alice, tag, held = calling(lab, replicas[0], "alice"), unique("tokens"), tmp_path / "held"
    token = alice.call("POST", "delegation-token", {"renewer": "rm"})["token"]
    app = alice.call("POST", "apps/new-application")["application-id"]
    job = submission(app, "holder", f"cp $HADOOP_TOKEN_FILE_LOCATION {held}")
    job["application-tags"] = {"tag": ["on-east", tag]}
    job["am-container-spec"]["credentials"] = {"tokens": {"entry": [{"key": "a", "value": token}]}}

    if login == "ticket":
        reply = alice.send("POST", "apps", job, accept=XML)
    else:
        reply = calling(lab, replicas[0]).send("POST", "apps", job, headers={LOG_IN: token})

    assert reply.status == 202, reply.body
    assert await_state(lab.clusters["east"].rest(), app, "FAILED")["user"] == "alice"
    assert tagged(lab, tag) == [("east", app)]
    assert held.read_bytes().count(b"RM_DELEGATION_TOKEN") == tokens_held
