"""What a gateway with Kerberos keeps from others with no setting that tells it to."""

import json
import shlex
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from kerberized import client_with_ticket
from lab.cluster import Spec
from lab.create import Options, create
from lab.gateway import Server, heddle
from lab.ports import HOST
from lab.rest import Rest
from lab.secure import REALM
from lab.waiting import LabError, until
from secured_web import member
from shell_jobs import await_state, kill_all, submission

LOG_IN = "X-Hadoop-Delegation-Token"
KILL = {"state": "KILLED"}


@pytest.fixture(scope="module")
def lab(secured):
    yield secured
    kill_all(secured)


def config(lab, more=""):
    return f"""
        [kerberos]
        keytab = "{lab.realm.keytab("heddle")}"
        principal = "heddle/localhost@{REALM}"
        {more}
        [limits]
        connect_timeout = "10s"
        [operators]
        users = ["admin"]
    """


def table(lab, name, more=""):
    cluster = lab.clusters[name]
    authority = f'ca = "{cluster.authority.certificate}"\n' if cluster.authority else ""
    return member(name, cluster.urls, authority + more)


@pytest.fixture(scope="module")
def start(lab, serve, tmp_path_factory):
    """Start gateways that share a store."""
    store = f"--store=sqlite:{tmp_path_factory.mktemp('store')}/heddle.db"
    return lambda text: serve(config=text, arguments=[store], environment=lab.realm.environment())


@pytest.fixture(scope="module")
def replicas(lab, start):
    return [start(config(lab) + table(lab, "west")) for _ in range(2)]


def calling(lab, gateway, user=None):
    return Rest(gateway.addresses["http"], user, realm=lab.realm)


def status_with(lab, gateway, header, value):
    return calling(lab, gateway).send("GET", "userinfo", headers={header: value}).status


def new_token(rest, renewer=""):
    return rest.call("POST", "delegation-token", {"renewer": renewer})["token"]


def carry(rest, token, **fields):
    """Submit a job with a token, and return its id."""
    app = rest.call("POST", "apps/new-application")["application-id"]
    job = submission(app, "carrier") | fields
    job["am-container-spec"]["credentials"] = {"tokens": {"entry": [{"key": "a", "value": token}]}}
    rest.call("POST", "apps", job)
    await_state(rest, app, "ACCEPTED")
    return app


def end(rest, app):
    rest.call("PUT", f"apps/{app}/state", KILL)
    await_state(rest, app, "KILLED")


def test_a_token_ends_with_the_last_job_that_carries_it(lab, replicas):
    first, second = replicas
    alice = calling(lab, first, "alice")
    token = new_token(alice)
    parent, child = carry(alice, token), carry(alice, token)

    end(alice, parent)
    assert status_with(lab, second, LOG_IN, token) == 200
    end(alice, child)
    assert status_with(lab, second, LOG_IN, token) == 403
    carry(calling(lab, first, "bob"), token)
    assert status_with(lab, second, LOG_IN, token) == 403


def test_a_job_may_ask_that_its_token_outlive_it(lab, replicas):
    alice = calling(lab, replicas[0], "alice")
    token = new_token(alice)

    end(alice, carry(alice, token, **{"cancel-tokens-when-complete": False}))

    assert status_with(lab, replicas[1], LOG_IN, token) == 200


def test_a_token_lapses_unless_a_job_or_its_renewer_keeps_it(lab, start):
    gateway = start(config(lab, '[tokens]\nrenew_interval = "10s"') + table(lab, "west"))
    alice = calling(lab, gateway, "alice")
    carried = new_token(alice)
    carry(alice, carried)
    renewed, idle = new_token(alice, "alice"), new_token(alice)

    def has_lapsed():
        named = {"Hadoop-YARN-RM-Delegation-Token": renewed}
        assert alice.send("POST", "delegation-token/expiration", headers=named).status == 200
        return status_with(lab, gateway, LOG_IN, idle) == 403

    until(has_lapsed, "the idle token to lapse")

    assert [status_with(lab, gateway, LOG_IN, token) for token in (carried, renewed)] == [200, 200]


def cookie_of(rest):
    return rest.get("userinfo").headers["Set-Cookie"].split(";")[0]


def test_logging_out_ends_each_copy_of_a_cookie_on_every_replica(lab, replicas):
    first, second = replicas
    hers, his = (cookie_of(calling(lab, first, user)) for user in ("alice", "bob"))
    assert status_with(lab, second, "Cookie", hers) == 200

    reply = calling(lab, first).send("POST", "/cluster/logout", headers={"Cookie": hers})

    assert (reply.status, status_with(lab, first, "Cookie", hers)) == (204, 401)
    until(lambda: status_with(lab, second, "Cookie", hers) == 401, "the other replica to follow")
    assert status_with(lab, second, "Cookie", his) == 200
    assert status_with(lab, second, "Cookie", cookie_of(calling(lab, first, "alice"))) == 200


def test_an_operator_revokes_a_users_cookies_and_tokens(lab, replicas):
    first, second = replicas
    bob = calling(lab, first, "bob")
    cookie, token, hers = cookie_of(bob), new_token(bob), new_token(calling(lab, first, "alice"))

    def revoke(user):
        words = ["revoke", f"bob@{REALM}", "--url", bob.url]
        return heddle(*words, environment=lab.realm.login(user)).returncode

    assert (revoke("alice"), status_with(lab, first, "Cookie", cookie)) == (1, 200)
    assert revoke("admin") == 0
    assert [status_with(lab, second, LOG_IN, each) for each in (token, hers)] == [403, 200]
    until(lambda: status_with(lab, second, "Cookie", cookie) == 401, "the other replica to follow")


def test_a_plain_member_that_no_route_names_gets_no_job(lab, start, tmp_path):
    plain = Server(tmp_path, ["sim", f"--http={HOST}:0", "--nodes=n[1-8]= res=65536:64"])
    try:
        members = member("plain", [plain.rest().url], 'authentication = "simple"')
        members += table(lab, "west") + '[routing]\npolicy = "priority"'
        alice = calling(lab, start(config(lab) + members), "alice")
        app = alice.call("POST", "apps/new-application")["application-id"]

        reply = alice.send("POST", "apps", submission(app, "secured"))

        assert (reply.status, reply.headers["Heddle-Cluster"]) == (202, "west")
        assert plain.rest().apps() == []
    finally:
        plain.kill()


def test_another_service_of_the_realm_does_not_pass_for_an_rm(lab, start):
    as_hue = f'accept_keytab = "{lab.realm.keytab("hue")}"\nrpc_principal = "hue/localhost@{REALM}"'
    other = start(config(lab, as_hue) + table(lab, "west"))
    gateway = start(config(lab) + table(lab, "east", f'rpc = ["{other.addresses["rpc"]}"]'))

    reply = calling(lab, gateway, "alice").get("/heddle/v1/resource-types")

    assert (reply.status, b"calls itself hue/localhost" in reply.body) == (503, True), reply.body


def test_callers_need_the_protection_that_a_member_demands(serve, tmp_path):
    options = Options(settings={"hadoop.rpc.protection": "privacy"})
    lab = create(tmp_path / "lab", [Spec("strict", kerberos=True)], options)
    try:
        text = config(lab) + table(lab, "strict")
        gateway = serve(config=text, environment=lab.realm.environment())

        def submit(level):
            client = client_with_ticket(lab, tmp_path / level, [gateway], "alice", level)
            return client.run("SecuredJobs", "small", level).strip()

        with pytest.raises(LabError, match="No common protection layer"):
            submit("authentication")
        app = submit("privacy")
        assert [each["id"] for each in lab.clusters["strict"].rest().apps()] == [app]
    finally:
        lab.down()


@contextmanager
def second_address(target):
    """Another way to a server, as through NAT."""

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay(near, *_):
        host, port = target.rsplit(":", 1)
        with socket.create_connection((host, int(port))) as far:
            threading.Thread(target=copy, args=(near, far), daemon=True).start()
            copy(far, near)

    with socketserver.ThreadingTCPServer((HOST, 0), relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{HOST}:{server.server_address[1]}"
        finally:
            server.shutdown()


def test_the_homes_token_works_and_ends_when_the_gateway_dials_another_address(
    lab, start, tmp_path
):
    east = lab.clusters["east"]
    result, log = tmp_path / "result", tmp_path / "child.log"
    with second_address(east.rms[0].rpc) as address:
        gateway = start(config(lab) + table(lab, "east", f"rpc = {json.dumps([address])}"))
        alice = client_with_ticket(lab, tmp_path, [gateway], "alice")
        child = alice.command("SecuredJobs", "child", "child", east.rms[0].rpc, result)
        command = f"cp $HADOOP_TOKEN_FILE_LOCATION {tmp_path}/held; {shlex.join(child)} >{log} 2>&1"

        parent = alice.run("SecuredJobs", "parent", "parent", gateway.addresses["rpc"], command)

        await_state(east.rest(), parent.strip(), "FAILED")  # it never registers as a master
        assert result.exists(), log.read_text()
        end(east.rest(), result.read_text().split()[0])
        own, homes = alice.run("HeldTokens", tmp_path / "held").split()
        assert status_with(lab, gateway, LOG_IN, own) == 403
        until(
            lambda: east.rest(None).get(f"userinfo?delegation={homes}").status == 403,
            "the RM to cancel its token",
        )
