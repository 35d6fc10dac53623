"""One job on two sites: 3.4.2 is its home, and 3.3.6 lends it containers."""

import pytest

from lab.sites.hadoop import restart_resource_manager
from lab.waiting import until
from shell_jobs import await_state
from site_jobs import aggregated_logs, homes
from spanning import (
    HALF_A_NODE,
    SPANNING,
    gated_job,
    kill,
    kill_container,
    make_epochs,
    master_container,
    running_on,
    spanning_user,
    survive_every_fault,
)

pytestmark = pytest.mark.slow

# The history needs a user who may view every job.
VIEW = '\n[view]\nuser = "admin"\n'


@pytest.fixture(scope="module")
def user(mixed_sites):
    return spanning_user(mixed_sites, VIEW)


@pytest.mark.parametrize("framework", SPANNING)
def test_a_job_runs_on_two_versions_with_equal_epochs(user, framework):
    make_epochs(user.lab, equal=True)

    with gated_job(user, framework) as job:
        readers = job.await_both_sites()
        job.finish_with_the_tasks_that_wait()

    home, lent = readers["east"].number, readers["west"].number
    assert lent[0] == home[0]
    assert lent[1] not in (1, home[1])
    assert job.lender.rest().read("info")["clusterInfo"]["hadoopVersion"] == "3.3.6"
    # A part's logs are handed over when the part ends, which the home's report does not show.
    part = f"apps/{job.app}"
    until(
        lambda: job.lender.rest().read(part)["app"]["logAggregationStatus"] == "SUCCEEDED", "logs"
    )
    logs = aggregated_logs(user, job.app)
    for site, container in readers.values():
        assert f"Container: {container} on {site}.lab.test_8041" in logs


@pytest.mark.parametrize("framework", SPANNING)
def test_a_job_survives_its_replica_the_lenders_restart_and_its_master(user, framework):
    survive_every_fault(user, framework)


def test_a_job_survives_a_restart_of_its_home(user):
    with gated_job(user, "mapreduce") as job:
        lent = job.await_both_sites()["west"].container

        restart_resource_manager(job.home)
        await_state(job.home.rest(), job.app, "RUNNING")

        kill_container(job.lender, lent)
        job.await_readers("west", after=2)
        job.finish_with_the_tasks_that_wait()


def test_reads_show_one_job_with_all_its_containers(user):
    with gated_job(user, "mapreduce") as job:
        readers = job.await_both_sites()
        attempt = job.app.replace("application", "appattempt") + "_000001"

        listed = user.yarn("application", "-list").check().output
        status = user.yarn("application", "-status", job.app).check().output
        containers = user.yarn("container", "-list", attempt).check().output

        assert [line.split()[0] for line in listed.splitlines()[2:]] == [job.app]
        assert "UnmanagedAM" not in listed
        assert "Application-Name : word count" in status
        assert "Unmanaged Application : false" in status
        expected = [master_container(job), *(reader.container for reader in readers.values())]
        assert sorted(line.split()[0] for line in containers.splitlines()[2:]) == sorted(expected)

        gateway = user.lab.rest()
        (report,) = gateway.apps("states=RUNNING")
        metrics = gateway.read("metrics")["clusterMetrics"]
        assert (report["runningContainers"], report["allocatedMB"]) == (3, 3 * HALF_A_NODE)
        assert (metrics["appsRunning"], metrics["containersAllocated"]) == (1, 3)
        job.finish_with_the_tasks_that_wait()

    def is_summed():
        parts = [site.rest().read(f"apps/{job.app}")["app"] for site in (job.home, job.lender)]
        rows = gateway.read("/heddle/v1/usage?by=tag")["usage"]
        usage = [(row["jobs"], row["memory_seconds"]) for row in rows if row["tag"] == job.tag]
        return usage == [(1, sum(part["memorySeconds"] for part in parts))]

    until(is_summed, "the usage of one job on both sites")


def test_a_kill_straight_at_the_home_ends_the_part(user):
    with gated_job(user, "mapreduce") as job:
        job.await_both_sites()

        kill(job.home, job.app)

        await_state(job.lender.rest(), job.app, "KILLED")
        job.await_nothing_left()


def lenders_reason(job):
    return "".join(each["reason"] or "" for each in job.span()["clusters"])


def test_a_job_whose_commands_the_lender_cannot_run_stays_at_home(user):
    setting = "mapreduce.jvm.add-opens-as-default"
    with gated_job(user, "mapreduce", {setting: "true"}) as job:
        job.await_readers("east")
        job.wait(lambda: setting in lenders_reason(job), "the placement to name the setting")
        job.finish()

    assert homes(user.lab, job.app) == ["east"]


def test_a_job_whose_part_is_killed_finishes_at_home(user):
    with gated_job(user, "mapreduce") as job:
        job.await_both_sites()

        kill(job.lender, job.app)

        job.wait(lambda: "KILLED" in lenders_reason(job), "the placement to name the kill")
        job.finish()

    assert [reader.site for reader in job.readers()[2:]] == ["east"]
    job.await_nothing_left()


def test_a_job_finishes_at_home_while_its_lender_is_frozen(user):
    impatient = spanning_user(user.lab, '\n[span]\nlost_after = "5s"\n')
    try:
        with gated_job(impatient, "mapreduce") as job:
            job.await_both_sites()

            with user.lab.daemons["west.rm"].frozen():
                # The master stops a task whose container it is told is lost.
                job.wait(lambda: not running_on(job.lender, job.app), "the lent task to be stopped")
                job.finish()

        assert [reader.site for reader in job.readers()[2:]] == ["east"]
        job.await_nothing_left()
    finally:
        spanning_user(user.lab, VIEW)


def test_a_lender_that_is_drained_keeps_its_containers_and_gives_no_more(user):
    gateway = user.lab.rest()
    with gated_job(user, "mapreduce") as job:
        lent = job.await_both_sites()["west"].container

        gateway.call("POST", "/heddle/v1/clusters/west/drain")
        try:
            assert running_on(job.lender, job.app) == [lent]
            kill_container(job.lender, lent)
            job.wait(lambda: "drain" in lenders_reason(job), "the placement to name the drain")
            job.finish()
        finally:
            gateway.call("POST", "/heddle/v1/clusters/west/resume")

    assert [reader.site for reader in job.readers()[2:]] == ["east"]
    job.await_nothing_left()


@pytest.mark.parametrize("protection", ["integrity", "privacy"])
def test_a_job_whose_calls_are_protected_runs_at_home(user, protection):
    with gated_job(user, "mapreduce", {"hadoop.rpc.protection": protection}) as job:
        job.await_readers("east")
        job.wait(lambda: "hadoop.rpc.protection" in (job.span()["at_home"] or ""), "the reason")
        job.finish()

    assert [reader.site for reader in job.readers()] == ["east", "east"]
    assert homes(user.lab, job.app) == ["east"]
