"""Who gets through a gateway with Kerberos over HTTP, and as whom."""

import base64
import hmac
import re
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lab.fill import HOUR_MS, reservation
from lab.gateway import Server, heddle
from lab.waiting import until
from secured_web import member, web_gateway
from shell_jobs import await_state, submission, unique
from test_single_member import ROUTES, exactly

TO_EACH = """
    [[routes]]
    name = "{0}"
    when = {{ name = "{0}-*" }}
    to = ["{0}"]
"""
NODE_SIZE = {"memory": 16384, "vCores": 16}
# Each is refused to bob, or changes nothing.
WRITES = [
    ("PUT", "apps/{app}/state", {"state": "KILLED"}),
    ("PUT", "apps/{app}/queue", {"queue": "etl"}),
    ("PUT", "apps/{app}/priority", {"priority": 3}),
    ("PUT", "apps/{app}/timeout", {"type": "LIFETIME", "expiryTime": "2099-01-01T00:00:00.0+0000"}),
    ("POST", "containers/{container}/signal/OUTPUT_THREAD_DUMP", None),
    ("POST", "add-node-labels", {"nodeLabelInfo": [{"name": "mine"}]}),
    ("POST", "remove-node-labels?labels=mine", None),
    ("POST", "nodes/{node}/replace-labels?labels=mine", None),
    ("POST", "replace-node-to-labels", {"nodeToLabels": []}),
    ("POST", "nodes/{node}/resource", {"resource": NODE_SIZE, "overCommitTimeout": -1}),
    ("POST", "reservation/update", reservation("reservation_1_0001", "unknown", 48 * HOUR_MS)),
    ("POST", "reservation/delete", {"reservation-id": "reservation_1_0001"}),
    ("POST", "scheduler/logs?time=1", None),
    ("PUT", "scheduler-conf", "<sched-conf/>"),
    ("POST", "scheduler-conf/validate", "<sched-conf/>"),
    ("GET", "scheduler-conf/format", None),
    ("GET", "scheduler/activities", None),
    ("GET", "scheduler/app-activities/{app}", None),
]
HEARTBEAT = "/health/|lastHealthUpdate|[uU]tiliz|[aA]ctivities/(timestamp|dateTime)"
OWN_ROUTES = ["clusters", "queues", "queue-acls", "placements", "audit", "routes/explain", "nope"]


@pytest.fixture(scope="module")
def gateway(secured, tmp_path_factory):
    """Before both secured clusters and a plain one. A job goes where its name starts."""
    flags = ["sim", "--http=127.0.0.1:0", "--nodes=n[1-2]= res=8192:4"]
    plain = Server(tmp_path_factory.mktemp("plain"), flags)
    members = "".join(member(each.name, each.urls) for each in secured.clusters.values())
    members += member("plain", [plain.rest().url], 'authentication = "simple"')
    members += "".join(TO_EACH.format(name) for name in ("east", "west", "plain"))
    try:
        with web_gateway(secured, tmp_path_factory.mktemp("gateway"), members) as gateway:
            yield gateway
    finally:
        plain.kill()


@pytest.fixture(scope="module")
def jobs(gateway):
    """One of alice's and one of bob's, on east."""
    jobs = {user: start(gateway.rest(user), "east") for user in ("alice", "bob")}
    yield jobs
    for user, app in jobs.items():
        gateway.rest(user).call("PUT", f"apps/{app}/state", {"state": "KILLED"})


def start(rest, cluster, query=""):
    app = rest.call("POST", "apps/new-application")["application-id"]
    rest.call("POST", f"apps{query}", submission(app, unique(cluster)))
    await_state(rest, app, "ACCEPTED", "RUNNING")
    return app


def seen_by_east(rest, query="", **headers):
    """Return the user that the RM itself ran a call as, or the status of a refusal."""
    reply = rest.send("GET", f"/clusters/east/ws/v1/cluster/userinfo{query}", headers=headers)
    return reply.json()["requestedUser"] if reply.status == 200 else reply.status


@pytest.mark.parametrize("home", ["east", "west"])
def test_a_user_submits_reads_and_kills_and_the_rm_shows_the_owner(secured, gateway, home):
    alice, kill = gateway.rest("alice"), {"state": "KILLED"}
    app = start(alice, home)

    assert secured.clusters[home].rest().read(f"apps/{app}")["app"]["user"] == "alice"
    assert app in [each["id"] for each in alice.apps("user=alice")]
    assert gateway.rest("bob").send("PUT", f"apps/{app}/state", kill).status == 403
    reply = alice.send("PUT", f"apps/{app}/state", kill)
    assert reply.headers.get("Location", alice.url).startswith(alice.url)
    report = await_state(secured.clusters[home].rest(), app, "KILLED")
    assert "killed by user alice" in report["diagnostics"]


@pytest.mark.parametrize("home", ["east", "plain"])
def test_a_trusted_proxy_submits_as_its_user_to_either_kind_of_member(gateway, home):
    app = start(gateway.rest("hue"), home, "?doAs=bob&user.name=admin")

    assert gateway.rest("bob").read(f"apps/{app}")["app"]["user"] == "bob"
    gateway.rest("bob").call("PUT", f"apps/{app}/state", {"state": "KILLED"})


def test_bob_gets_what_the_rm_gives_bob_while_alice_makes_the_same_calls(secured, gateway, jobs):
    east, app = secured.clusters["east"], jobs["alice"]
    ids = {
        "app": app,
        "failed": jobs["bob"],
        "attempt": f"{app.replace('application', 'appattempt')}_000001",
        "container": f"{app.replace('application', 'container')}_01_000001",
        "node": east.rest().nodes()[0]["id"],
    }
    calls = [("GET", route, None) for route in ROUTES] + WRITES
    started, unlike = threading.Barrier(2), []

    def through(user, method, path, body):
        started.wait()
        return gateway.rest(user).send(method, f"/clusters/east/ws/v1/cluster/{path}", body)

    def difference(pool, method, path, body):
        # Alice would get her way with a write, so beside one she reads.
        hers = path if method == "GET" else f"apps/{app}"
        alices = pool.submit(through, "alice", "GET", hers, None)
        bobs = exactly(through("bob", method, path, body))
        if exactly(alices.result()) != bobs:
            unlike.append(path)
        direct = exactly(east.rest("bob").send(method, path, body))
        # The clock and a real NodeManager's heartbeats keep these moving.
        lines = [line for line in set(direct) ^ set(bobs) if not re.search(HEARTBEAT, line)]
        return (method, path, lines) if lines else None

    with ThreadPoolExecutor(1) as pool:
        found = [(method, route.format(**ids), body) for method, route, body in calls]
        # A job that is still starting may move between two answers.
        for _ in range(3):
            differences = [difference(pool, *call) for call in found]
            found = [call for call, differs in zip(found, differences, strict=True) if differs]

    assert not found, "\n".join(map(str, filter(None, differences)))
    assert {"userinfo", f"apps/{app}"} <= set(unlike)
    assert east.rest().read(f"apps/{app}/state")["state"] == "ACCEPTED"


def test_bob_has_the_same_luck_where_each_answer_is_new(secured, gateway):
    """Ids and traces differ from call to call, so only the statuses can be compared."""

    def statuses(rest, prefix):
        def send(method, path, body=None):
            return rest.send(method, f"{prefix}/ws/v1/cluster/{path}", body)

        app = send("POST", "apps/new-application").json()["application-id"]
        booking = send("POST", "reservation/new-reservation").json()["reservation-id"]
        calls = [
            ("POST", "apps", submission(app, "not-his") | {"queue": "locked"}),
            ("POST", "reservation/submit", reservation(booking, "his", 48 * HOUR_MS)),
            ("POST", "reservation/update", reservation(booking, "later", 72 * HOUR_MS)),
            ("POST", "reservation/delete", {"reservation-id": booking}),
            ("GET", "scheduler/bulk-activities?activitiesCount=1", None),
        ]
        return [send(*call).status for call in calls]

    direct = statuses(secured.clusters["east"].rest("bob"), "")

    assert statuses(gateway.rest("bob"), "/clusters/east") == direct == [400, 202, 200, 200, 200]


def test_nothing_but_the_health_probes_is_open(gateway, jobs):
    nobody, app = gateway.rest(None), jobs["alice"]
    closed = [
        "info",
        "apps",
        "/",
        "/cluster",
        "/isActive",
        "/metrics",
        "/healthz/",
        "/proxy/" + app,
    ]
    closed += ["/clusters/plain/ws/v1/cluster/apps", "/healthz%2F..%2Fws/v1/cluster/apps"]
    calls = [("GET", path) for path in closed + [f"/heddle/v1/{route}" for route in OWN_ROUTES]]
    calls += [("POST", "apps/new-application"), ("OPTIONS", "apps"), ("PUT", f"apps/{app}/state")]
    calls += [("POST", "/heddle/v1/clusters/east/drain"), ("POST", "delegation-token")]

    for method, path in calls:
        reply = nobody.send(method, f"{path}?user.name=admin&doAs=admin")
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Negotiate"), path
        assert "Set-Cookie" not in reply.headers
    assert [nobody.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]


def test_the_cookie_is_the_gateways_own_and_a_forged_or_expired_one_is_refused(secured, gateway):
    (header,) = gateway.rest("bob").get("metrics").headers.get_all("Set-Cookie")
    cookie, nobody = header.split(";")[0], gateway.rest(None)
    with closing(sqlite3.connect(gateway.folder / "heddle.db")) as store:
        (key,) = store.execute("SELECT value FROM heddle_secrets WHERE name = 'cookie'").fetchone()

    def signed(kind, seconds):
        text = f"u=bob&p=bob%40LAB.TEST&t={kind}&e={int(time.time() + seconds)}000"
        signature = hmac.digest(base64.b64decode(key), text.encode(), "sha256")
        return f'hadoop.auth="{text}&s={base64.b64encode(signature).decode()}"'

    of_the_rm = secured.clusters["east"].rest("bob").get("info").headers.get_all("Set-Cookie")[-1]
    assert header.endswith("; Secure; HttpOnly")
    for sent, outcome in [
        (cookie, "bob"),
        (signed("kerberos", 3600), "bob"),
        (cookie.replace("bob", "admin"), 401),
        (signed("kerberos", -1), 401),
        (signed("simple", 3600), 401),
        (of_the_rm.split(";")[0], 401),
    ]:
        assert seen_by_east(nobody, "?user.name=admin", Cookie=sent) == outcome, sent


def test_a_ticket_gets_in_once(secured, gateway):
    command = ["curl", "-sv", "--noproxy", "*", "--negotiate", "-u", ":", "--cacert"]
    command += [secured.authority.certificate, gateway.rest().url + "/ws/v1/cluster/info"]
    done = subprocess.run(command, env=secured.realm.login("bob"), capture_output=True, check=True)
    ticket = re.findall(r"> Authorization: (Negotiate \S+)", done.stderr.decode())[-1]
    assert b"clusterInfo" in done.stdout

    for sent, cause in [(ticket, "used before"), (ticket[:200], ""), ("Negotiate AAAA", "")]:
        reply = gateway.rest(None).send("GET", "info", headers={"Authorization": sent})
        assert (reply.status, cause in reply.body.decode()) == (403, True), reply.body


@pytest.mark.parametrize(
    ("caller", "query", "outcome"),
    [
        ("hue", "doAs=bob", "bob"),
        ("hue", "DOAS=bob@LAB.TEST&doAs=alice", "bob"),
        ("hue", "doAs=alice", 403),
        ("hue", "doAs=bob%26doAs%3Dalice", 403),
        ("hue", "doAs=bob@OTHER.TEST", 403),
        ("nm", "doAs=bob", 403),
        ("bob", "doAs=alice", 403),
        ("bob", "do%41s=alice", 403),
        ("bob", "doAs=&doAs=alice", "bob"),
        ("bob", "x=1;doAs=alice", "bob"),
        ("bob", "x=%26doAs%3Dalice", "bob"),
        ("bob", "doA%C5%BF=alice", "bob"),
        ("bob", "do%2541s=alice", "bob"),
        ("bob", "+doAs=alice&doAs%00=alice", "bob"),
        ("bob", "user.name=alice&USER.NAME=alice", "bob"),
        ("bob", "op=GETDELEGATIONTOKEN&%4Fp=GETDELEGATIONTOKEN", "bob"),
        ("bob", "x=1;op=GETDELEGATIONTOKEN", "bob"),
        ("bob", "DELEGATION={token}&x=1;delegation={token}", "bob"),
    ],
)
def test_only_a_trusted_proxy_changes_who_the_rm_sees(gateway, rm_token, caller, query, outcome):
    assert seen_by_east(gateway.rest(caller), "?" + query.format(token=rm_token)) == outcome


@pytest.fixture(scope="module")
def rm_token(secured):
    """It logs in as alice at east itself."""
    east = secured.clusters["east"]
    token = east.rest("alice").call("POST", "delegation-token", {"renewer": "alice"})["token"]
    assert east.rest(None).read(f"userinfo?delegation={token}")["requestedUser"] == "alice"
    return token


def test_a_members_own_token_is_never_passed_on(gateway, rm_token):
    bob = gateway.rest("bob")

    assert seen_by_east(bob, f"?delegation={rm_token}") in ("bob", 403)
    for name in ("X-Hadoop-Delegation-Token", "Hadoop-YARN-Auth-Delegation-Token"):
        assert seen_by_east(bob, **{name: rm_token}) in ("bob", 403)


def test_only_an_operator_operates(secured, gateway):
    def run(user, *words):
        flags = ["--url", gateway.rest().url, "--ca", secured.authority.certificate]
        ticket = secured.realm.login(user) if user else secured.realm.environment()
        done = heddle(*words, *flags, environment=ticket)
        return done.returncode, done.stdout + done.stderr

    for words in (["cluster", "list"], ["cluster", "drain", "plain"]):
        assert run("bob", *words, "--as", "admin") == (
            1,
            "heddle: bob is not among the gateway's [operators]\n",
        )
    assert "run kinit" in run(None, "cluster", "list")[1]
    assert run("admin", "cluster", "resume", "plain")[0] == 0
    assert "west" in run("admin", "cluster", "list")[1]
    for path in ("clusters/east/occupancy", "routes/explain?user=alice", "audit?user=alice"):
        statuses = [gateway.rest(who).get(f"/heddle/v1/{path}").status for who in ("bob", "admin")]
        assert statuses == [403, 200], path
    assert gateway.rest("hue").get("/heddle/v1/clusters?doAs=admin").status == 403
    assert b"west" in gateway.rest("admin").get("/cluster").body
    assert b"west" not in gateway.rest("bob").get("/cluster").body


def test_another_site_cannot_write_with_an_operators_ticket(gateway):
    order, foreign = "/heddle/v1/clusters/plain/resume", {"Origin": "https://other.example"}

    assert gateway.rest().send("POST", order, headers=foreign).status == 403
    assert gateway.rest().send("POST", order, headers={"Origin": "null"}).status == 403
    assert gateway.rest().send("POST", order, headers={"Origin": gateway.rest().url}).status == 200


def test_a_user_sees_only_their_own_records_and_usage(gateway, jobs):
    def users(caller):
        read = gateway.rest(caller).read
        placements = read("/heddle/v1/placements")["placements"]
        return [
            {each["placement"]["job"]["user"] for each in placements},
            {each["user"] for each in read("/heddle/v1/audit")["records"]},
            set(read("/heddle/v1/queues")["root"]["users"]),
        ]

    until(lambda: all({"alice", "bob"} <= each for each in users("admin")), "both users' records")
    assert users("bob") == 3 * [{"bob"}]
    record = gateway.rest("bob").get
    assert [record(f"/heddle/v1/placements/{app}").status for app in jobs.values()] == [404, 200]


def test_a_jobs_pages_need_its_view_acl_and_are_sandboxed(gateway, jobs):
    page = f"/proxy/{jobs['alice']}/"

    assert gateway.rest("bob").get(page).status == 403
    for viewer in ("alice", "admin"):
        reply = gateway.rest(viewer).get(page)
        assert reply.status == 307
        assert reply.headers["Content-Security-Policy"].startswith("sandbox allow-scripts")
