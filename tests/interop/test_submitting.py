"""REST clients submit, watch, move and kill jobs that really run, on each version of Hadoop."""

import json
import subprocess
from pathlib import Path

import pytest
from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth

from answers import content, many
from lab.fill import reservation
from lab.waiting import until
from reference_queues import queues_of
from shell_jobs import SLEEP, await_state, submission, tagged, unique

CLUSTERS = ["north", "west", "east", "south"]
ROUTES = "".join(
    f'[[routes]]\nname = "{name}"\nwhen = {{ user = "{name}-user" }}\nto = ["{name}"]\n\n'
    for name in CLUSTERS
)


class Curl:
    """curl with its default headers, and a content type where it sends a body."""

    def __init__(self, gateway, user):
        self.rest = gateway.rest(user)

    def call(self, method, path, body=None):
        data = ["-H", "Content-Type: application/json", "-d", json.dumps(body)] if body else []
        url = self.rest.url + self.rest.target(path)
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-X", method, *data, url]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr + done.stdout
        return json.loads(done.stdout or "{}")


class PythonClient:
    """The same calls, through yarn-api-client's own method for each."""

    def __init__(self, gateway, user):
        self.rm = ResourceManager([gateway.rest().url], timeout=120, auth=SimpleAuth(user))

    def call(self, method, path, body=None):
        match method, path.split("/"):
            case "POST", ["apps", "new-application"]:
                return self.rm.cluster_new_application().data
            case "POST", ["apps"]:
                return self.rm.cluster_submit_application(body).data
            case "GET", ["apps", app]:
                return self.rm.cluster_application(app).data
            case "PUT", ["apps", app, "queue"]:
                return self.rm.cluster_change_application_queue(app, body["queue"]).data
            case "PUT", ["apps", app, "priority"]:
                return self.rm.cluster_change_application_priority(app, body["priority"]).data
            case "PUT", ["apps", app, "state"]:
                return self.rm.cluster_application_kill(app).data
            case "POST", ["reservation", "new-reservation"]:
                return self.rm.cluster_new_reservation().data
            case "POST", ["reservation", "submit"]:
                return self.rm.cluster_submit_reservation(body).data
            case "POST", ["reservation", "update"]:
                return self.rm.cluster_update_reservation(body).data
            case "POST", ["reservation", "delete"]:
                return self.rm.cluster_delete_reservation(body["reservation-id"]).data
        raise AssertionError(f"no method for {method} {path}")


class Job:
    """Each run of it leaves a line with its process id."""

    def __init__(self, app, folder, **fields):
        self.id, self.tag, self.trace = app, unique("job"), folder / app
        self.body = submission(app, "traced", f"sh -c 'echo $$ >> {self.trace}; exec {SLEEP}'")
        self.body |= {"application-tags": {"tag": [self.tag]}} | fields

    def runs(self):
        """Wait for the first run, and return the process of each."""
        pids = until(lambda: self.trace.exists() and self.trace.read_text(), f"{self.id} to run")
        return [Path("/proc", pid) for pid in pids.split()]


def new_job(client, folder, **fields):
    return Job(client.call("POST", "apps/new-application")["application-id"], folder, **fields)


def is_alive(process):
    try:
        return bool((process / "cmdline").read_bytes())
    except OSError:
        return False


@pytest.fixture(scope="module")
def gateway(working, serve):
    return serve(working.clusters.values(), ROUTES)


@pytest.mark.parametrize("cluster", CLUSTERS)
@pytest.mark.parametrize("kind", [Curl, PythonClient])
def test_submit_watch_move_and_kill(working, gateway, tmp_path, kind, cluster):
    client, home = kind(gateway, f"{cluster}-user"), working.clusters[cluster].rest()
    job = new_job(client, tmp_path)

    def watch():
        return client.call("GET", f"apps/{job.id}")["app"]

    client.call("POST", "apps", job.body)
    assert watch()["user"] == f"{cluster}-user"
    (process,) = job.runs()
    assert is_alive(process)
    assert tagged(working, job.tag) == [(cluster, job.id)]
    assert watch()["runningContainers"] == 1

    client.call("PUT", f"apps/{job.id}/queue", {"queue": "root.prod.etl"})
    client.call("PUT", f"apps/{job.id}/priority", {"priority": 4})
    assert watch()["priority"] == 4
    assert watch()["queue"] in ("etl", "root.prod.etl")
    assert home.read(f"apps/{job.id}")["app"]["queue"].endswith("etl")

    client.call("PUT", f"apps/{job.id}/state", {"state": "KILLED"})
    until(lambda: watch()["state"] == "KILLED", "the kill")
    until(lambda: not is_alive(process), "the job's process to end")


@pytest.mark.parametrize("cluster", CLUSTERS)
@pytest.mark.parametrize("kind", [Curl, PythonClient])
def test_book_and_use_a_reservation(working, gateway, tmp_path, kind, cluster):
    client, home = kind(gateway, f"{cluster}-user"), working.clusters[cluster].rest()
    id_ = client.call("POST", "reservation/new-reservation")["reservation-id"]

    def booked():
        listed = content(home.get("reservation/list?queue=plan")).get("reservations")
        return {each["reservation-id"]: each["reservation-definition"] for each in many(listed)}

    client.call("POST", "reservation/submit", reservation(id_, "later", starts_in_ms=86_400_000))
    assert booked()[id_]["reservation-name"] == "later"
    now = reservation(id_, "now", starts_in_ms=0)
    del now["queue"]
    client.call("POST", "reservation/update", now)
    assert booked()[id_]["reservation-name"] == "now"
    until(lambda: home.get(f"apps?queue={id_}").status == 200, "the reservation's queue")
    if working.clusters[cluster].spec.since("3.0"):
        # Hadoop 3 gives such a queue its resources only when the cluster's size is next set.
        (node,) = home.nodes()
        size = "<resource><memory>16384</memory><vCores>16</vCores></resource>"
        option = f"<resourceOption>{size}<overCommitTimeout>-1</overCommitTimeout></resourceOption>"
        gateway.rest().call("POST", f"nodes/{node['id']}/resource", option)

    stranger = kind(gateway, "alice")  # no route names her, so only the reservation leads there
    job = new_job(stranger, tmp_path, queue="root.plan", **{"reservation-id": id_})
    stranger.call("POST", "apps", job.body)
    await_state(home, job.id, "ACCEPTED")
    assert len(job.runs()) == 1
    queues = queues_of(working.clusters[cluster])  # a reservation's own queue is hidden
    counts = [queues[path]["numApplications"] for path in ("root.plan", "root.plan.plan-default")]
    assert counts == ["1", "0"]

    stranger.call("PUT", f"apps/{job.id}/state", {"state": "KILLED"})
    await_state(home, job.id, "KILLED")
    client.call("POST", "reservation/delete", {"reservation-id": id_})
    assert id_ not in booked()


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_a_queue_that_no_mapping_rule_replaces_is_refused(gateway, cluster):
    rest = gateway.rest(f"{cluster}-user")
    app = Curl(gateway, f"{cluster}-user").call("POST", "apps/new-application")["application-id"]

    reply = rest.send("POST", "apps", submission(app, "mistyped", queue="etk"))

    assert reply.status == 400
    assert f"{cluster}: it has no queue etk" in reply.json()["RemoteException"]["message"]


@pytest.mark.parametrize("cluster", CLUSTERS)
def test_a_working_resource_manager_refuses_the_empty_submit_that_tries_it(working, cluster):
    assert working.clusters[cluster].rest("heddle").send("POST", "apps", {}).status == 400


def test_a_job_submitted_to_a_frozen_resource_manager_runs_once(working, serve, tmp_path):
    route = '[[routes]]\nname = "all"\nto = ["east"]\nfallback = ["north", "west", "south"]\n'
    rest = serve(working.clusters.values(), route).rest("alice")
    first, job = new_job(rest, tmp_path), new_job(rest, tmp_path)
    rest.call("POST", "apps", first.body)  # the gateway now knows all it needs about east

    with working.daemons["east.rm"].frozen():
        statuses = [rest.send("POST", "apps", job.body).status for _ in range(2)]
        assert rest.get(f"apps/{job.id}").status != 404
    until(lambda: rest.send("POST", "apps", job.body).status == 202, "the repeat to get through")

    assert statuses == [503, 503]
    assert len(job.runs()) == 1
    assert tagged(working, job.tag) == [("east", job.id)]
