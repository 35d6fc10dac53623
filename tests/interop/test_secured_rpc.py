"""Hadoop's own clients over RPC, with Kerberos on both sides of the gateway."""

import json
import re
import time

import pytest

from frameworks import distributed_shell, routes_by_tag
from kerberized import client_with_ticket, gateway_config
from lab.cluster import Spec
from lab.create import create
from lab.gateway import Server
from lab.rest import Rest
from lab.waiting import until
from shell_jobs import SLEEP, await_state, await_success, kill_all, submit, tagged, unique
from test_every_call import comparable

RPC_BACKED = "/heddle/v1/resource-types"
# What a real node reports anew with each heartbeat.
NODE_LOAD = re.compile(r"\b(last_health_report_time|pmem|vmem|cpu): [-\d.E]+")


def slow(value):
    return pytest.param(value, marks=pytest.mark.slow)


@pytest.fixture(scope="module")
def lab(secured):
    yield secured
    kill_all(secured)


@pytest.mark.parametrize("level", [slow("authentication"), "integrity", "privacy"])
def test_the_yarn_command_reads_and_kills_what_its_user_submitted(lab, serve, tmp_path, level):
    """Both hops allow only this level."""
    home = "west" if level == "integrity" else "east"
    config = gateway_config(lab, lab.clusters.values(), level) + routes_by_tag(lab)
    gateway = serve(config=config, environment=lab.realm.environment())
    alice = client_with_ticket(lab, tmp_path, [gateway], "alice", level)

    app = alice.run("SecuredJobs", "large", f"on-{home}").strip()
    listing = alice.run("application", "-list", "-appTags", f"on-{home}")
    alice.run("application", "-kill", app)

    assert re.search(rf"{app}\s+n+\s+YARN\s+alice\s", listing)
    report = await_state(lab.clusters[home].rest(), app, "KILLED")
    assert report["user"] == "alice"
    assert "killed by user alice" in report["diagnostics"]


def test_a_job_runs_to_its_end_through_the_relay(lab, serve, tmp_path):
    config = gateway_config(lab, lab.clusters.values(), "privacy") + routes_by_tag(lab)
    gateway = serve(config=config, environment=lab.realm.environment())
    tag = unique("relayed")

    distributed_shell(
        client_with_ticket(lab, tmp_path, [gateway], "bob", "privacy"), f"on-east,{tag}"
    )

    [(home, app)] = tagged(lab, tag)
    await_success(lab.clusters[home].rest(), app)
    assert lab.clusters[home].rest().read(f"apps/{app}")["app"]["user"] == "bob"


@pytest.mark.parametrize("name", ["east", slow("west")])
def test_bob_gets_from_every_method_what_he_gets_directly(lab, serve, tmp_path, name):
    cluster = lab.clusters[name]
    kill_all(lab)
    gateway = serve(config=gateway_config(lab, [cluster]), environment=lab.realm.environment())
    hers = submit(cluster.rest("alice"), "hers")
    if cluster.spec.nm:
        attempts = f"apps/{hers}/appattempts"
        until(lambda: "LAUNCHED" in json.dumps(cluster.rest().read(attempts)), "her master")
    bob = client_with_ticket(lab, tmp_path, [gateway], "bob")
    addresses = cluster.active().rpc, gateway.addresses["rpc"]
    arguments = lab.realm.keytab("alice"), hers, "working" if cluster.spec.nm else "nodeless"

    answers = json.loads(NODE_LOAD.sub("", bob.run("SecuredRights", *addresses, *arguments)))

    direct, through_gateway, alices = answers
    assert len({call.split()[0] for call in direct}) == 35
    assert comparable(through_gateway) == comparable(direct)
    for call in [call for call in direct if "DelegationToken" in call]:
        assert through_gateway[call].startswith("throws") == direct[call].startswith("throws")
    for call in ("forceKillApplication hers", "submitApplication to her queue"):
        assert through_gateway[call].startswith("throws")
    for call in ("getApplicationReport hers", "getQueueUserAcls"):
        assert comparable(alices)[call] != comparable(through_gateway)[call]
    await_state(cluster.rest(), hers, "ACCEPTED")


def test_a_plain_member_stands_beside_a_secured_one(lab, serve, tmp_path):
    plain = Server(tmp_path / "sim", ["sim", "--http", "127.0.0.1:0"])
    try:
        config = gateway_config(lab, [lab.clusters["west"]])
        config += f'[clusters.plain]\nresource_managers = ["{plain.rest().url}"]\n'
        config += 'authentication = "simple"\n[[routes]]\nname = "all"\nto = ["plain"]\n'
        gateway = serve(config=config, environment=lab.realm.environment())
        secured_app = submit(lab.clusters["west"].rest("alice"), "secured")
        alice = client_with_ticket(lab, tmp_path, [gateway], "alice")

        plain_app = alice.run("SecuredJobs", "small", "any").strip()
        listing = alice.run("application", "-list")

        assert plain.rest().read(f"apps/{plain_app}")["app"]["user"] == "alice"
        assert secured_app in listing
        assert plain_app in listing
    finally:
        plain.kill()


def test_a_member_that_is_not_who_it_should_be_gets_no_call(lab, serve):
    west = lab.clusters["west"]
    config = gateway_config(lab, [west]).replace("rm/_HOST", "nm/_HOST")
    gateway = serve(config=config, environment=lab.realm.environment())

    reply = Rest(gateway.addresses["http"], "alice", realm=lab.realm).get(RPC_BACKED)

    assert reply.status == 503
    assert b"it refused the gateway's login" in reply.body


@pytest.mark.slow
def test_two_minute_tickets_last_ten_minutes_and_a_restart_of_the_kdc(serve, tmp_path):
    lab = create(tmp_path / "lab", [Spec("only", kerberos=True)])
    try:
        lab.realm.administer("modprinc -maxlife 2min heddle/localhost")
        config = gateway_config(lab, lab.clusters.values(), "privacy")
        gateway = serve(config=config, environment=lab.realm.environment())
        alice, kdc = Rest(gateway.addresses["http"], "alice", realm=lab.realm), lab.daemons["kdc"]
        command = client_with_ticket(lab, tmp_path, [gateway], "alice", "privacy")
        # Each pause outlasts the gateway's idle connections, so each round logs in anew.
        for round_ in range(40):
            if round_ == 17:
                kdc.kill()
            if round_ == 19:
                kdc.start()
            for path in (RPC_BACKED, "apps"):
                alice.read(path)
            time.sleep(16)
        command.run("node", "-list")

        logins = re.findall(r"AS_REQ.*ISSUE.* heddle/localhost@", kdc.log.read_text())
        assert len(logins) >= 5
    finally:
        lab.down()


@pytest.mark.slow
def test_a_job_with_a_token_is_at_home_on_hadoop_2_and_through_a_failover(serve, tmp_path):
    specs = [Spec("pair", ha=True, nm=True, kerberos=True), Spec("old", "2.10.2", kerberos=True)]
    lab = create(tmp_path / "lab", specs)
    try:
        config = gateway_config(lab, lab.clusters.values(), "privacy") + "assume_do_as = true\n"
        gateway = serve(config=config + routes_by_tag(lab), environment=lab.realm.environment())
        alice = client_with_ticket(lab, tmp_path, [gateway], "alice", "privacy")
        sleeper = gateway.addresses["rpc"], SLEEP
        apps = {
            name: alice.run("SecuredJobs", "parent", f"on-{name}", *sleeper).strip()
            for name in lab.clusters
        }

        lab.active_daemon("pair").kill()
        rest = Rest(gateway.addresses["http"], "alice", realm=lab.realm)
        until(lambda: rest.get(f"apps/{apps['pair']}").status == 200, "the other RM to take over")
        alice.run("application", "-kill", *apps.values())

        for name, app in apps.items():
            assert await_state(lab.clusters[name].rest(), app, "KILLED")["user"] == "alice"
    finally:
        lab.down()
