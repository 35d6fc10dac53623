"""The shared view and the history, against what each ResourceManager gives each user."""

import base64
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from conftest import SETTINGS, shared_lab
from kerberized import client_with_ticket, gateway_config
from lab import ipc
from lab.create import Options
from lab.fill import fill
from lab.gateway import Gateway, members
from lab.lab import Lab
from lab.rest import Rest
from lab.waiting import until
from shell_jobs import await_state, submission

PLAIN = ["north:2.10.2", "west:3.3.6", "east:3.4.2", "south:3.5.0"]
OWNER, VIEWER, QUEUE_ADMIN, STRANGER = USERS = ["alice", "bob", "carol", "dave"]
KEPT = 4
MOVING = ["elapsedTime", "memorySeconds", "vcoreSeconds", "resourceSecondsMap"]
TOKEN, TRACKING_URL, USAGE = 7, 9, 14
# The fields of a usage report that count containers and their sizes.
HELD = (1, 2, 3, 4, 5)
NO_ADMIN = """<sched-conf><update-queue><queue-name>root.prod.etl</queue-name><params>
    <entry><key>acl_administer_queue</key><value>nobody</value></entry>
    </params></update-queue></sched-conf>"""


class ViewingGateway(Gateway):
    def __init__(self, folder, realm):
        self.realm = realm
        super().__init__(
            folder, ["--config=heddle.toml"], environment=realm and realm.environment()
        )

    def rest(self, user="admin"):
        return Rest(self.addresses["http"], user, realm=self.realm)


@dataclass
class Viewed:
    lab: Lab
    gateway: Gateway
    is_secured: bool

    @property
    def clusters(self):
        return list(self.lab.clusters.values())

    def over_rest(self):
        def steady(apps):
            for app in apps:
                app["trackingUrl"] = re.sub("//[^/]*", "", app.get("trackingUrl", ""))
            return sorted([it for it in app.items() if it[0] not in MOVING] for app in apps)

        ours = {user: steady(self.gateway.rest(user).apps()) for user in USERS}
        theirs = {u: [it for c in self.clusters for it in c.rest(u).apps()] for u in USERS}
        return ours, {user: steady(apps) for user, apps in theirs.items()}

    def over_rpc(self):
        addresses = [self.gateway.addresses["rpc"], *(it.active().rpc for it in self.clusters)]
        ours, theirs = ({user: {} for user in USERS} for _ in range(2))
        for user, address, reply in self._replies(addresses):
            for report in map(ipc.decode, ipc.decode(reply)[1]):
                assert address != addresses[0] or TOKEN not in report
                (ours if address == addresses[0] else theirs)[user][report[1][0]] = steady(report)
        return ours, theirs

    def _replies(self, addresses):
        if not self.is_secured:
            return [(u, a, ipc.call(a, u, "getApplications")) for u in USERS for a in addresses]
        client = client_with_ticket(self.lab, self.gateway.folder / "client", [self.gateway], OWNER)
        logins = [f"{user}={self.lab.realm.keytab(user)}" for user in USERS]
        lines = client.run("ListAs", ",".join(addresses), *logins).splitlines()
        return [(u, a, base64.b64decode(reply)) for u, a, reply in (it.split(" ") for it in lines)]

    def lists_from(self, source):
        metrics = self.gateway.rest().get("/metrics", "text/plain").body.decode()
        return sum(map(int, re.findall(rf'heddle_lists_total.*"{source}"}} (\d+)', metrics)))

    def assert_alike(self):
        asked = self.lists_from("member")
        for ours, theirs in (self.over_rest(), self.over_rpc()):
            assert ours == theirs
            assert len({str(each) for each in ours.values()}) > 2
        assert self.lists_from("member") == asked


def steady(report):
    usage = ipc.decode(report[USAGE][-1])
    held = [it if number < 3 else ipc.decode(it)[1] for number in HELD for it in usage[number]]
    url = re.sub(b"//[^/]*", b"", report[TRACKING_URL][-1])
    return dict(report) | {TOKEN: None, USAGE: held, TRACKING_URL: url}


def start(cluster, queue):
    """Submit straight to the cluster. No node takes the job."""
    rest = cluster.rest(OWNER)
    app = rest.call("POST", "apps/new-application")["application-id"]
    job = submission(app, "viewed", queue=queue)
    job["am-container-spec"]["application-acls"] = {
        "entry": [{"key": "VIEW_APP", "value": VIEWER if queue == "default" else " "}]
    }
    rest.call("POST", "apps", job)
    await_state(rest, app, "ACCEPTED")
    return app


def kill(cluster, app):
    cluster.rest(OWNER).call("PUT", f"apps/{app}/state", {"state": "KILLED"})
    await_state(cluster.rest(OWNER), app, "KILLED")


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((PLAIN, False), id="plain"),
        pytest.param((PLAIN, True), id="filtered", marks=pytest.mark.slow),
        pytest.param((["east:3.4.2,kerberos"], False), id="secured", marks=pytest.mark.slow),
        pytest.param(
            (["east:3.5.0,kerberos"], True), id="secured-filtered", marks=pytest.mark.slow
        ),
    ],
)
def viewed(request, tmp_path_factory):
    specs, filters = request.param
    settings = SETTINGS | {
        "yarn.resourcemanager.max-completed-applications": KEPT,
        "yarn.scheduler.capacity.root.prod.etl.acl_administer_queue": QUEUE_ADMIN,
        "yarn.resourcemanager.display.per-user-apps": filters,
    }
    is_secured = "kerberos" in specs[0]

    def prepare(cluster):
        if not is_secured:
            fill(cluster, nodes=2, running=1, finished=2)

    name, options = f"viewed-{request.param_index}", Options(settings=settings)
    with shared_lab(name, specs, tmp_path_factory, prepare, options) as lab:
        folder, clusters = tmp_path_factory.mktemp("gateway"), lab.clusters.values()
        config = gateway_config(lab, clusters) if is_secured else members(clusters)
        own = "[view]\nuser = 'admin'\ninterval = '200ms'\n[operators]\nusers = ['admin']\n"
        (folder / "heddle.toml").write_text(config + own)
        gateway = ViewingGateway(folder, lab.realm if is_secured else None)
        try:
            until(lambda: not gateway.rest().read("/heddle/v1/usage")["gaps"], "the first rounds")
            yield Viewed(lab, gateway, is_secured)
        finally:
            gateway.kill()


def test_each_user_gets_what_the_rm_gives_them_also_after_a_move_and_a_change_of_rights(viewed):
    moved = {}
    for cluster in viewed.clusters:
        _, _, moved[cluster.name], ended = (start(cluster, q) for q in ["default"] + 3 * ["etl"])
        kill(cluster, ended)
    viewed.assert_alike()

    for cluster in viewed.clusters:
        cluster.rest().call("PUT", f"apps/{moved[cluster.name]}/queue", {"queue": "bi"})
    viewed.assert_alike()

    before = viewed.over_rest()[0]
    for cluster in viewed.clusters:
        assert cluster.rest().send("PUT", "scheduler-conf", NO_ADMIN).status == 200
    until(lambda: (it := viewed.over_rest())[0] == it[1], "the right to be gone", 60)
    viewed.assert_alike()
    assert viewed.over_rest()[0][QUEUE_ADMIN] != before[QUEUE_ADMIN]


def test_an_evicted_job_is_read_after_a_restart_and_usage_is_the_rms_own(viewed):
    rest = viewed.gateway.rest()
    ended = {it["id"]: it for c in viewed.clusters for it in c.rest().apps("finishedTimeBegin=1")}
    first = list(ended.values())

    def evict(cluster):
        for _ in range(KEPT):
            kill(cluster, app := start(cluster, "default"))
            until(lambda app=app: rest.read(f"/heddle/v1/history?q={app}")["applications"], app)
            ended[app] = cluster.rest().read(f"apps/{app}")["app"]
        until(lambda: len(cluster.rest().apps("finishedTimeBegin=1")) == KEPT, "the eviction")

    with ThreadPoolExecutor() as pool:
        list(pool.map(evict, viewed.clusters))
    viewed.assert_alike()
    viewed.gateway.kill()
    viewed.gateway.start()
    rest = viewed.gateway.rest()

    for app in first:
        assert all(it.rest().get(f"apps/{app['id']}").status == 404 for it in viewed.clusters)
        kept = viewed.gateway.rest(app["user"]).read(f"apps/{app['id']}")["app"]
        assert kept | {"trackingUrl": ""} == app | {"trackingUrl": ""}
    usage = rest.read("/heddle/v1/usage?by=queue")["usage"]
    assert all(it["queue"].startswith("root.") for it in usage)
    assert sum(it["jobs"] for it in usage) == len(ended)
    for ours, theirs in [("memory_seconds", "memorySeconds"), ("vcore_seconds", "vcoreSeconds")]:
        assert sum(it[ours] for it in usage) == sum(it[theirs] for it in ended.values())


def test_the_yarn_command_reads_an_evicted_job_and_lists_a_dead_members_jobs(viewed, client_of):
    gateway, cluster = viewed.gateway, viewed.clusters[0]
    client = client_of(gateway)
    if viewed.is_secured:
        client = client_with_ticket(viewed.lab, gateway.folder / "client", [gateway], OWNER)
    oldest = gateway.rest().read("/heddle/v1/history")["applications"][-1]
    live = start(cluster, "default")
    gateway.rest(OWNER).apps()

    viewed.lab.active_daemon(cluster.name).kill()

    assert live in client.run("application", "-list")
    viewed.lab.daemons[f"{cluster.name}.rm"].start()
    viewed.lab.await_serving(cluster)
    status = client.run("application", "-status", oldest["id"])
    assert f"Final-State : {oldest['final_status']}" in status
