"""Jobs that span the two sites. East is the home, and has room for the master and one task."""

import re
import secrets
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple
from xml.etree import ElementTree

from lab.sites import hadoop
from lab.sites.clients.batch import counts
from lab.sites.clients.frameworks import FRAMEWORKS
from lab.sites.clients.user import Job
from lab.sites.front import REPLICAS
from lab.sites.site import WORDS
from lab.toolchain import TOOLS_VERSION, programs
from lab.waiting import until
from shell_jobs import ENDED, await_state, await_success, unique
from site_jobs import COUNTS, generated_user

SPANNING = ["mapreduce", "spark", "tez"]
# One task reads each.
FILES = 2
HALF_A_NODE = 8192
ADD_OPENS = "--add-opens=java.base/java.lang=ALL-UNNAMED"
CONTAINER = re.compile(r"container_(?:e(\d+)_)?\d+_\d+_\d+_(\d+)")


def spanning_user(lab, more=""):
    """Restart the gateway so that every job may span, and return alice."""
    (key := lab.root / "pool.key").write_text(secrets.token_hex())
    routing = '\n[routing]\npolicy = "priority"\nspan = true\n'
    lab.restart_gateway(f'{lab.default_config()}{routing}\n[pool]\nkey_file = "{key}"\n{more}')
    return generated_user(lab)


def _settings(framework, user, gate):
    classes = programs(TOOLS_VERSION)
    codec = {"io.compression.codecs": "GatedCodec", "lab.gate": gate}
    if framework == "spark":
        settings = {f"spark.hadoop.{key}": value for key, value in codec.items()}
        for role in ("driver", "executor"):
            settings[f"spark.{role}.extraClassPath"] = classes
            settings[f"spark.{role}.memoryOverhead"] = HALF_A_NODE - 512
        return settings | {
            "spark.executor.instances": FILES,
            "spark.yarn.maxAppAttempts": 2,
            # The first attempt has made the output folder.
            "spark.hadoop.validateOutputSpecs": "false",
        }
    if framework == "tez":
        return codec | {
            "tez.cluster.additional.classpath.prefix": classes,
            "tez.am.resource.memory.mb": HALF_A_NODE,
            "tez.task.resource.memory.mb": HALF_A_NODE,
            "tez.am.max.app.attempts": 2,
            "tez.grouping.split-count": FILES,
            # One lost task would otherwise rule its site's only node out.
            "tez.am.node-blacklisting.enabled": "false",
        }
    key = "yarn.application.classpath"
    site = ElementTree.parse(user.conf / "yarn-site.xml")
    class_path = site.findtext(f"property[name='{key}']/value")
    return codec | {
        key: f"{class_path},{classes}",
        "yarn.app.mapreduce.am.resource.mb": HALF_A_NODE,
        "mapreduce.map.memory.mb": HALF_A_NODE,
        # 3.4.2 otherwise puts a placeholder into each command, which a node of 3.3.6 does not know.
        "mapreduce.jvm.add-opens-as-default": "false",
        "yarn.app.mapreduce.am.command-opts": f"-Xmx512m {ADD_OPENS}",
        "mapreduce.map.java.opts": "-Xmx256m",
        "mapreduce.task.io.sort.mb": 16,
        "mapreduce.am.max-attempts": 2,
        # A task that waits makes no progress.
        "mapreduce.map.speculative": "false",
        "mapreduce.task.timeout": 0,
    }


class Reader(NamedTuple):
    """A task that has opened its file, as it says itself."""

    site: str
    container: str

    @property
    def number(self):
        """The epoch and the count, by which MapReduce tells containers apart."""
        return tuple(int(each or 0) for each in CONTAINER.fullmatch(self.container).groups())


class GatedJob:
    """A job whose tasks wait before they read, until `finish`."""

    def __init__(self, user, framework, pool, settings):
        self.lab, self.tag = user.lab, unique("gated")
        self.home, self.lender = self.lab.sites["east"], self.lab.sites["west"]
        self.gate, source = user.new_folder("gate"), f"/data/{self.tag}"
        for number in range(FILES):
            hadoop.write_file(self.home, f"{source}/{number}.passthrough", WORDS)
        settings = _settings(framework, user, self.gate) | settings
        job = Job(tags=self.tag, settings=settings, source=source)
        self.client = pool.submit(FRAMEWORKS[framework], user, job)

    @property
    def app(self):
        return self.wait(self.reports, "the job to be submitted")[0]["id"]

    def reports(self):
        return self.home.rest().apps(f"applicationTags={self.tag}")

    def wait(self, probe, what):
        """Give up at once if the client has ended."""

        def probe_while_running():
            has_ended, result = self.client.done(), probe()
            assert result or not has_ended, f"while waiting for {what}: {self.client.result()}"
            return result

        return until(probe_while_running, what)

    def readers(self):
        """In the order in which they came."""
        files = sorted(self.gate.glob("*.read"), key=lambda file: file.stat().st_mtime_ns)
        names = (file.name.split() for file in files)
        return [Reader(host.partition(".")[0], container) for host, container, _ in names]

    def await_readers(self, *sites, after=0):
        """Return the next readers by site. They must be on exactly these sites."""
        self.wait(lambda: len(self.readers()) >= after + len(sites), f"tasks on {sites}")
        readers = self.readers()[after:]
        assert sorted(reader.site for reader in readers) == sorted(sites), self.span()
        return {reader.site: reader for reader in readers}

    def await_both_sites(self, after=0):
        readers = self.await_readers("east", "west", after=after)
        for name, reader in readers.items():
            assert reader.container in running_on(self.lab.sites[name], self.app)
        return readers

    def span(self):
        return self.lab.rest().read(f"/heddle/v1/placements/{self.app}")["span"]

    def open_gate(self):
        (self.gate / "open").touch()

    def finish(self):
        """Let the tasks read, and check what the job computes."""
        self.open_gate()
        result = self.client.result().check()
        assert counts(result) == Counter({word: FILES * count for word, count in COUNTS.items()})
        await_success(self.home.rest(), self.app)

    def finish_with_the_tasks_that_wait(self):
        """The one reducer needs the output of each site. Had a fetch failed, a task would rerun."""
        readers = self.readers()
        self.finish()
        assert self.readers() == readers
        await_success(self.lender.rest(), self.app)
        self.await_nothing_left()

    def await_nothing_left(self):
        app = self.app
        for site in (self.home, self.lender):
            await_state(site.rest(), app, *ENDED)
            until(lambda site=site: not running_on(site, app), f"the end of {app} on {site.name}")
            until(lambda site=site: is_empty(site), f"{site.name} to be empty")


@contextmanager
def gated_job(user, framework, settings=None):
    with ThreadPoolExecutor(1) as pool:
        job = GatedJob(user, framework, pool, settings or {})
        try:
            yield job
        finally:
            # After a failure, the next test needs the room.
            for report in job.reports():
                if report["state"] not in ENDED:
                    kill(job.home, report["id"])


def kill(site, app):
    site.rest().call("PUT", f"apps/{app}/state", {"state": "KILLED"})


def running_on(site, app):
    """Return a job's containers, as the site's NodeManager says."""
    listed = site.rest(daemon="nm").read("/ws/v1/node/containers")["containers"] or {}
    running = [it["id"] for it in listed.get("container", []) if it["state"] != "DONE"]
    return [each for each in running if app.removeprefix("application") in each]


def is_empty(site):
    metrics = site.rest().read("metrics")["clusterMetrics"]
    return not any(metrics[key] for key in ("allocatedMB", "reservedMB", "pendingMB"))


def make_epochs(lab, equal):
    """Restart ResourceManagers until their epochs are equal, or differ."""
    sites = lab.sites.values()
    while (len(set(map(hadoop.epoch, sites))) == 1) != equal:
        hadoop.restart_resource_manager(min(sites, key=hadoop.epoch))


def kill_container(site, container):
    site.rest().call("POST", f"containers/{container}/signal/FORCEFUL_SHUTDOWN")


@contextmanager
def _part_registers_again(job):
    log, line = job.lab.daemons["west.rm"].log, "OPERATION=Register App Master"
    app = job.app

    def registrations():
        return sum(line in each and app in each for each in log.read_text().splitlines())

    before = registrations()
    yield
    job.wait(lambda: registrations() > before, "the part to register again")


def _kill_carrier(job):
    """End the replica that the master calls. It comes back once the other has the part."""

    def carriers():
        masters = ("ss", "-Htn", "state", "established", "sport", ":8030")
        return [name for name in REPLICAS if job.lab.host(name).run(*masters)]

    (carrier,) = job.wait(carriers, "the master's connection")
    with _part_registers_again(job):
        job.lab.replica(carrier).kill()
    job.wait(carriers, "the master to call the other replica")
    job.lab.restart_replica(carrier)


def _restart_lender(job):
    with _part_registers_again(job):
        hadoop.restart_resource_manager(job.lender)


def survive_every_fault(user, framework):
    with gated_job(user, framework) as job:
        lent = job.await_both_sites()["west"].container

        _kill_carrier(job)
        _restart_lender(job)
        assert lent in running_on(job.lender, job.app)
        # The master must hear of this end and get another container, by way of both successors.
        kill_container(job.lender, lent)
        job.await_readers("west", after=FILES)

        if framework != "mapreduce":
            kill_container(job.home, master_container(job))
            job.await_both_sites(after=FILES + 1)
            job.wait(lambda: len(running_on(job.lender, job.app)) == 1, "the old task's end")
            assert _attempts(job) == 2

        # This time the containers that live through the faults must finish the job.
        _restart_lender(job)
        _kill_carrier(job)
        job.finish_with_the_tasks_that_wait()

    if framework == "mapreduce":
        _run_a_second_attempt_at_home(user)


def _run_a_second_attempt_at_home(user):
    """A task takes its attempt from its container's id, which in a part always says 1."""
    # This committer looks for the tasks' output in the folder of the master's attempt.
    committer = {"mapreduce.fileoutputcommitter.algorithm.version": 1}
    with gated_job(user, "mapreduce", committer) as job:
        job.await_both_sites()

        kill_container(job.home, master_container(job))

        job.await_readers("east", after=FILES)
        job.wait(lambda: "attempt" in (job.span()["at_home"] or ""), "the placement to say why")
        job.wait(lambda: not running_on(job.lender, job.app), "the old task's end")
        job.finish()

    assert _attempts(job) == 2
    assert [reader.site for reader in job.readers()[FILES:]] == ["east"] * FILES
    job.await_nothing_left()


def _attempts(job):
    return len(job.home.rest().read(f"apps/{job.app}/appattempts")["appAttempts"]["appAttempt"])


def master_container(job):
    (report,) = job.reports()
    return CONTAINER.search(report["amContainerLogs"])[0]
