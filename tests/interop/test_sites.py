"""Two sites that differ, behind nginx, for a client that has only the generated config."""

from dataclasses import replace

import pytest

from lab.gateway import heddle_binary
from lab.sites.clients.batch import mapreduce
from lab.sites.clients.user import Job, User
from lab.sites.settings import SECRET
from lab.sites.site import LOG_FOLDERS
from site_jobs import (
    aggregated_logs,
    assert_ran_on,
    browse,
    generated_user,
    job_id,
    job_status,
    on_client_host,
    pinned,
    tracking_url,
)
from spanning import gated_job, spanning_user

ROOT_QUEUE = "Hadoop:service=ResourceManager,name=QueueMetrics,q0=root"


@pytest.fixture(scope="module")
def user(sites):
    return generated_user(sites)


@pytest.fixture(scope="module")
def job(user):
    """It runs on west, while the config's default file system is east's."""
    return mapreduce(user, pinned("west")).check()


def test_mapreduce_succeeds_on_the_second_member(sites, job):
    assert_ran_on(sites, job, "west")


def test_yarn_logs_finds_the_logs(user, job):
    assert "on west.lab.test_8041" in aggregated_logs(user, job.app)


def test_mapred_job_finds_the_status_and_the_counters(user, job):
    status = job_status(user, job.app)

    assert "Job state: SUCCEEDED" in status
    assert "Reduce output records=3" in status


def test_the_tracking_url_names_the_balancer_and_leads_to_the_homes_history(sites, job):
    url = tracking_url(sites, job.app)

    status, address, page = browse(sites, url)

    assert url == f"{sites.rest().url}/proxy/{job.app}/"
    assert address.startswith(f"http://{sites.sites['west'].web('jhs')}/")
    assert status == 200
    assert job_id(job.app) in page


def test_the_generated_config_names_no_replica(sites, user):
    text = "".join(file.read_text() for file in user.conf.iterdir())

    assert f"{sites.host('gateway').name}:8032" in text
    for replica in map(sites.host, ("gw1", "gw2")):
        assert replica.name not in text
        assert replica.address not in text


def test_no_secret_of_a_member_leaves_the_gateway(sites, user):
    paths = ("/conf", "/clusters/west/conf", "/heddle/v1/differences")

    replies = [sites.rest().get(path) for path in paths]

    assert SECRET.encode() in sites.sites["west"].rest().get("/conf").body
    assert [reply.status for reply in replies] == [200] * len(paths)
    assert [reply for reply in replies if SECRET.encode() in reply.body] == []
    assert [file for file in user.conf.iterdir() if SECRET in file.read_text()] == []


def test_check_names_what_differs(sites):
    report = on_client_host(sites, heddle_binary(), "check", "--config", sites.config)

    for site in sites.sites.values():
        assert f"{site.name} has {site.install}/share/hadoop/mapreduce/*" in report
        assert f"{site.name} has {site.file_system}{LOG_FOLDERS[site.name]}" in report
        assert f"{site.name} has {site.host.name}:10020" in report


def test_jmx_adds_up_the_members(sites):
    def memory(rest):
        (bean,) = rest.read(f"/jmx?qry={ROOT_QUEUE}")["beans"]
        return bean["AvailableMB"] + bean["AllocatedMB"]

    assert memory(sites.rest()) == sum(memory(site.rest()) for site in sites.sites.values())


def refreshes(lab):
    logs = [lab.daemons[f"{name}.rm"].log.read_text() for name in lab.sites]
    return [log.count("OPERATION=refreshQueues") for log in logs]


def test_rmadmin_refreshes_every_member_and_is_audited_with_the_clients_address(sites, user):
    before = refreshes(sites)

    replace(user, name="admin").yarn("rmadmin", "-refreshQueues").check()

    assert refreshes(sites) == [count + 1 for count in before]
    record = sites.rest().read("/heddle/v1/audit?action=configure")["records"][0]
    assert (record["user"], record["result"]) == ("admin", "ok")
    assert record["from"].partition(":")[0] == sites.host("client").address


def test_rmadmin_refreshes_only_the_member_that_it_names(sites, user):
    east, west = refreshes(sites)

    # Without this setting, Hadoop's command prints its usage and sends nothing.
    words = ["-Dyarn.federation.enabled=true", "-refreshQueues", "-subClusterId", "west"]
    replace(user, name="admin").yarn("rmadmin", *words).check()

    assert refreshes(sites) == [east, west + 1]


@pytest.mark.slow
def test_a_client_that_polls_after_the_master_has_gone_gets_its_counters(sites, user):
    late = {"mapreduce.client.progressmonitor.pollinterval": 40_000}

    result = mapreduce(user, pinned("west", settings=late))

    assert_ran_on(sites, result, "west")
    assert "Redirecting to job history server" in result.log.read_text()
    assert "Reduce output records=3" in result.log.read_text()


@pytest.mark.slow
def test_one_sites_own_config_fails_on_the_other(sites):
    """Or else the tests above would prove nothing."""
    west = {"yarn.resourcemanager.address": f"{sites.host('west').name}:8032"}

    result = mapreduce(User(sites, sites.sites["east"].conf), Job(settings=west))

    assert not result.succeeded
    assert "ClassNotFoundException" in result.log.read_text()


def test_a_job_runs_on_both_sites_at_once(sites):
    try:
        with gated_job(spanning_user(sites), "mapreduce") as job:
            job.await_both_sites()
            job.finish_with_the_tasks_that_wait()
    finally:
        sites.restart_gateway(sites.default_config())
