"""The yarn command, through the gateway, over four clusters of mixed versions."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from lab.cluster import Cluster
from lab.fill import label
from lab.waiting import until
from shell_jobs import SLEEP, submit, unique


@dataclass
class Job:
    cluster: Cluster
    id: str
    name: str
    attempt: str
    container: str
    node: str

    def report(self):
        return self.cluster.rest().read(f"apps/{self.id}")["app"]


def start_job(cluster):
    rest, name = cluster.rest(), unique(cluster.name)
    app = submit(rest, name, f"echo said-by-{name} > <LOG_DIR>/stdout; {SLEEP}")

    def launched():
        logs = cluster.conf.parent.glob(f"nm-logs/{app}/*/stdout")
        return any(log.read_text() for log in logs)

    until(launched, f"{app} to run")
    (attempt,) = rest.read(f"apps/{app}/appattempts")["appAttempts"]["appAttempt"]
    return Job(
        cluster, app, name, attempt["appAttemptId"], attempt["containerId"], attempt["nodeId"]
    )


@pytest.fixture(scope="module")
def jobs(working):
    """One job on each cluster. It runs, but stays ACCEPTED: its master never registers."""
    return [start_job(cluster) for cluster in working.clusters.values()]


@pytest.fixture(scope="module")
def client(working, serve, client_of):
    return client_of(serve(working.clusters.values()))


@pytest.fixture
def for_each(client, jobs):
    """Run a command for each job, two at a time, and pair the jobs with the outputs."""

    def run(command):
        with ThreadPoolExecutor(2) as pool:
            outputs = pool.map(lambda job: client.run(*command.format(job=job).split()), jobs)
            return list(zip(jobs, outputs, strict=True))

    return run


def fields(output):
    return dict(re.findall(r"^\s*(\S.*?) : (.*)$", output, re.MULTILINE))


def first_column(output, pattern):
    return sorted(re.findall(rf"^\s*({pattern})\s", output, re.MULTILINE))


def test_application_list(client, jobs):
    output = client.run("application", "-list")

    assert first_column(output, r"application_\S+") == sorted(job.id for job in jobs)


def test_application_status(for_each):
    for job, output in for_each("application -status {job.id}"):
        report = fields(output)
        assert (report["Application-Name"], report["State"]) == (job.name, "ACCEPTED")
        assert report["Queue"] == job.report()["queue"]


def test_status_of_an_unknown_application(client):
    done = client.attempt("application", "-status", "application_1000000000000_0001")

    assert done.returncode != 0
    assert "doesn't exist in RM" in done.stdout


def test_attempts(for_each):
    for job, output in for_each("applicationattempt -list {job.id}"):
        assert first_column(output, r"appattempt_\S+") == [job.attempt]
    for job, output in for_each("applicationattempt -status {job.attempt}"):
        assert fields(output)["AMContainer"] == job.container


def test_containers(for_each):
    for job, output in for_each("container -list {job.attempt}"):
        assert first_column(output, r"container_\S+") == [job.container]
    for job, output in for_each("container -status {job.container}"):
        assert (fields(output)["Host"], fields(output)["State"]) == (job.node, "RUNNING")


def test_nodes(client, jobs):
    output = client.run("node", "-list")
    status = fields(client.run("node", "-status", jobs[0].node))

    assert first_column(output, r"\S+:\d+") == sorted(job.node for job in jobs)
    assert (status["Node-Id"], status["Memory-Capacity"]) == (jobs[0].node, "16384MB")


def test_queues(client, jobs):
    status = fields(client.run("queue", "-status", "default"))
    listing = client.run("queue", "-list", "all")

    assert (status["State"], status["Capacity"]) == ("RUNNING", "40.00%")
    # Each cluster runs one core of the six that the queue has there.
    assert float(status["Current Capacity"].rstrip("%")) == pytest.approx(100 / 6, rel=0.07)
    paths = re.findall(r"\broot\.(?!plan)[\w.]+", listing)
    assert sorted(paths) == [
        f"root.{name}" for name in ("default", "locked", "prod", "prod.bi", "prod.etl")
    ]


def test_cluster_labels(working, client):
    for cluster in working.clusters.values():
        label(cluster, ["ssd", f"only-{cluster.name}"])

    output = client.run("cluster", "--list-node-labels")

    expected = ["ssd", *(f"only-{name}" for name in working.clusters)]
    assert sorted(re.findall(r"<([\w-]+):", output)) == sorted(expected)


def test_top(client, jobs, tmp_path):
    screen = tmp_path / "screen"
    with screen.open("wb") as output:
        top = subprocess.Popen(
            client.command("top", "-cols", 200, "-rows", 40),
            env=client.environment() | {"TERM": "xterm"},
            stdin=subprocess.PIPE,
            stdout=output,
        )
    try:
        until(lambda: top.poll() or all(job.id in screen.read_text() for job in jobs), "top")
    finally:
        top.kill()
        top.communicate()

    assert "NodeManager(s): 4 total, 4 active" in screen.read_text()
    assert "Queue(s) Containers: 4 allocated" in screen.read_text()


def test_logs_of_a_running_job(for_each):
    for job, output in for_each("logs -applicationId {job.id} -log_files stdout"):
        assert f"said-by-{job.name}" in output


def test_priority(for_each):
    for job, _ in for_each("application -appId {job.id} -updatePriority 7"):
        assert job.report()["priority"] == 7


def test_lifetime(for_each):
    for job, _ in for_each("application -appId {job.id} -updateLifetime 7200"):
        (timeout,) = job.report()["timeouts"]["timeout"]
        assert 3600 < timeout["remainingTimeInSeconds"] <= 7200


def test_move_and_kill(working, client):
    own = [start_job(cluster) for cluster in working.clusters.values()]

    with ThreadPoolExecutor(2) as pool:
        move = ["application", "-changeQueue", "root.prod.etl", "-appId"]
        list(pool.map(lambda job: client.run(*move, job.id), own))
    client.run("application", "-kill", *(job.id for job in own))

    for job in own:
        assert job.report()["queue"] in ("etl", "root.prod.etl")
        assert job.report()["state"] == "KILLED"
