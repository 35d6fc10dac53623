"""Every framework on each site, with one generated config."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.sites.clients.batch import mapreduce
from lab.sites.clients.frameworks import FRAMEWORKS
from lab.sites.site import SITES
from lab.waiting import until
from site_jobs import aggregated_logs, assert_ran_on, browse, generated_user, pinned, tracking_url

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def user(sites):
    return generated_user(sites)


@pytest.mark.parametrize("member", SITES)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_job_succeeds_and_is_found_afterwards(sites, user, framework, member):
    result = FRAMEWORKS[framework](user, pinned(member))

    assert_ran_on(sites, result, member)
    assert f"on {member}.lab.test_8041" in aggregated_logs(user, result.app)
    report = user.yarn("application", "-status", result.app).check().output
    assert "Final-State : SUCCEEDED" in report
    url = tracking_url(sites, result.app)
    assert url == f"{sites.rest().url}/proxy/{result.app}/"
    assert browse(sites, url)[0] == 200


@pytest.mark.parametrize(
    ("framework", "task_options", "title"),
    [
        ("mapreduce", "mapreduce.map.java.opts", "MapReduce Application"),
        ("spark", "spark.executor.extraJavaOptions", "Spark Jobs"),
    ],
)
def test_a_running_jobs_page_works_through_either_replica(
    sites, user, tmp_path, framework, task_options, title
):
    # The task's JVM makes this file, and waits until it is gone.
    paused = tmp_path / "paused"
    pause = f"-XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile={paused}"
    job = pinned("west", settings={task_options: pause})

    with ThreadPoolExecutor() as pool:
        running = pool.submit(FRAMEWORKS[framework], user, job)
        try:
            until(lambda: paused.exists() or running.done(), "the job's first task")
            assert paused.exists(), str(running.result())
            (app,) = sites.rest().apps("states=RUNNING")
            # nginx takes the replicas in turn.
            pages = [browse(sites, app["trackingUrl"]) for _ in range(4)]
        finally:
            paused.unlink(missing_ok=True)

    assert_ran_on(sites, running.result(), "west")
    assert app["trackingUrl"].startswith(sites.rest().url)
    for status, _, page in pages:
        assert status == 200, page
        assert title in page


@pytest.fixture
def west_has_settings(sites):
    # The config ends in west's section.
    sites.restart_gateway(
        sites.default_config()
        + 'masters.settings."mapreduce.map.java.opts" = "-Xmx300m -Dmark=west"\n'
        + 'masters.settings."mapreduce.map.env" = "MARK=west"\n'
    )
    yield
    sites.restart_gateway(sites.default_config())


@pytest.mark.usefixtures("west_has_settings")
@pytest.mark.parametrize("member", SITES)
def test_a_members_settings_reach_only_its_own_jobs(sites, member):
    user = generated_user(sites)

    result = mapreduce(user, pinned(member))

    assert_ran_on(sites, result, member)
    # The logs hold each container's launch script.
    logs = aggregated_logs(user, result.app)
    assert ("-Dmark=west" in logs) == (member == "west")
    assert ('export MARK="west"' in logs) == (member == "west")
