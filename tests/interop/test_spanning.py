"""Each version of Hadoop lends containers to a master of another, whose home is full."""

import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

from lab.waiting import until
from shell_jobs import SLEEP, await_success, occupied, unique

ABORTED = -100


def route(home, lender):
    return (
        f'[[routes]]\nname = "{home}-{lender}"\nwhen.tag = "{home}-{lender}"\nto = ["{home}"]\n'
        f"span = true\nspan_weights = {{ {lender} = 1 }}\n"
    )


class Master:
    """A running `ShellMaster`."""

    def __init__(self, process, output, gateway, tag):
        self.process, self.output, self.gateway, self.tag = process, output, gateway, tag
        self.commands = 0

    @property
    def app(self):
        return until(lambda: self.gateway.apps(f"applicationTags={self.tag}"), "the job")[0]["id"]

    def _await(self, event):
        def said():
            assert self.process.poll() is None, self.output.read_text()
            lines = self.output.read_text().splitlines()
            return [line.split() for line in lines if line.startswith(event)][self.commands - 1 :]

        return until(said, f"container {self.commands} to have {event}")[0][-1]

    def ask(self, command):
        self.commands += 1
        print(command, file=self.process.stdin, flush=True)

    def start(self, command):
        """Return the container's node."""
        self.ask(command)
        return self._await("started")

    def exit_status(self):
        return int(self._await("ended"))

    def await_reason(self, words):
        def has_it():
            span = self.gateway.read(f"/heddle/v1/placements/{self.app}")["span"]
            return any(words in (each["reason"] or "") for each in span["clusters"])

        until(has_it, f"the placement to say {words!r}")

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait() == 0, self.output.read_text()


@pytest.fixture(scope="module")
def gateway(working, serve):
    names = working.clusters
    routes = "".join(route(home, lender) for home in names for lender in names if home != lender)
    # North has no shuffle service, and so would lend nothing. These jobs need none.
    as_the_others = '[clusters.north.conf]\n"yarn.nodemanager.aux-services" = "mapreduce_shuffle"\n'
    return serve(working.clusters.values(), f'{as_the_others}[span]\nwait = "100ms"\n{routes}')


@pytest.fixture
def master_on(working, gateway, client_of, tmp_path):
    """`with master_on(home, lender)`. The master has its home's version."""

    @contextmanager
    def start(home, lender):
        client = replace(client_of(gateway), version=home.spec.version)
        tag, output = unique("job"), tmp_path / "output"
        command = client.command("ShellMaster", f"{home.name}-{lender.name},{tag}")
        options = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with (
            occupied(home.rest()),
            output.open("w") as log,
            subprocess.Popen(command, stdout=log, env=client.environment(), **options) as process,
        ):
            master = Master(process, output, gateway.rest(), tag)
            try:
                yield master
            finally:
                process.kill()
                gateway.rest().call("PUT", f"apps/{master.app}/state", {"state": "KILLED"})

    return start


def node_of(cluster):
    (node,) = cluster.rest().nodes()
    return node["id"]


@pytest.mark.parametrize(
    "names",
    [("south", "north"), ("north", "west"), ("west", "east"), ("east", "south")],
    ids="-".join,
)
def test_a_container_runs_on_the_lender(working, master_on, names, tmp_path):
    home, lender = (working.clusters[name] for name in names)

    with master_on(home, lender) as master:
        assert master.start(f"touch {tmp_path / 'ran'}") == node_of(lender)
        assert master.exit_status() == 0
        master.finish()

        assert (tmp_path / "ran").exists()
        for cluster in (home, lender):
            await_success(cluster.rest(), master.app)


@pytest.mark.slow
def test_a_lender_on_which_containers_fail_lends_no_more(working, master_on):
    with master_on(working.clusters["east"], working.clusters["south"]) as master:
        for _ in range(2):
            master.start("no-such-program")
            assert master.exit_status() == 127

        master.ask("true")

        master.await_reason("containers there have failed")


@pytest.mark.slow
def test_a_container_lives_through_its_lenders_failover(working, master_on, tmp_path):
    lender = working.clusters["west"]
    active = working.daemons[lender.active().daemon]

    with master_on(working.clusters["east"], lender) as master:
        master.start(f"sh -c 'until [ -e {tmp_path / 'go'} ]; do sleep 0.1; done; exit 7'")
        active.kill()
        try:
            working.await_serving(lender)
            (tmp_path / "go").touch()

            assert master.exit_status() == 7
            assert master.start("true") == node_of(lender)
        finally:
            active.start()


@pytest.mark.slow
def test_a_lender_that_restarts_without_recovery_loses_its_container(working, master_on):
    lender = working.clusters["south"]
    daemon = working.daemons[lender.active().daemon]

    with master_on(working.clusters["east"], lender) as master:
        master.start(SLEEP)
        daemon.kill()
        daemon.start()
        working.await_serving(lender)

        assert master.exit_status() == ABORTED
        master.await_reason("the job's part there has ended")
        master.finish()
