"""A Spark job outlives faults between it and its home, and gets an executor after each."""

from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect

from frameworks import Spark, routes_by_tag
from lab.browser import TIMEOUT_MS, chromium
from lab.postgres import postgres
from lab.waiting import until
from shell_jobs import await_state, await_success, tagged, unique

pytestmark = pytest.mark.slow


@pytest.fixture
def start_gateway(working, serve, ports):
    def start(*arguments):
        own_ports = [next(ports) for _ in range(3)]
        return serve(working.clusters.values(), routes_by_tag(working), arguments, ports=own_ports)

    return start


@contextmanager
def surviving_job(lab, client, cluster, mode="cluster"):
    """Yield a running job's id. Afterwards the job must succeed, in its first attempt."""
    tag, home = unique("spark"), lab.clusters[cluster]
    with Spark(client, f"on-{cluster},{tag}", mode) as spark:
        ((_, app),) = until(lambda: tagged(lab, tag), f"a submit; see {spark.log}")
        assert await_state(home.rest(), app, "RUNNING")["runningContainers"] == 1
        yield app
        spark.finish()
    await_success(home.rest(), app)
    assert len(home.rest().read(f"apps/{app}/appattempts")["appAttempts"]["appAttempt"]) == 1


def test_it_survives_a_sigkill_and_restart_of_the_gateway(working, start_gateway, client_of):
    gateway = start_gateway()

    with surviving_job(working, client_of(gateway), "east"):
        gateway.kill()
        gateway.start()


def test_it_survives_the_loss_of_one_of_two_replicas(working, start_gateway, client_of):
    with postgres() as url:
        first, second = (start_gateway("--store", url) for _ in range(2))

        with surviving_job(working, client_of(first, second), "east"):
            first.kill()  # clients and masters start with the first address


def test_it_survives_a_failover_of_its_home(working, start_gateway, client_of):
    client, active = client_of(start_gateway()), working.active_daemon("west")

    try:
        with surviving_job(working, client, "west"):
            active.kill()
            working.clusters["west"].active()
    finally:
        active.start()


def browse(gateway, path):
    """Follow redirects as a browser would. None may leave the gateway, and they must end."""
    rest = gateway.rest(user=None)
    for _ in range(5):
        reply = rest.get(path, accept="text/html,*/*")
        if "Location" not in reply.headers:
            return reply
        target = urlsplit(urljoin(rest.url + path, reply.headers["Location"]))
        assert target.netloc == rest.address
        path = target._replace(scheme="", netloc="").geturl()
    pytest.fail(f"still redirected at {path}")


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_its_ui_opens_through_the_gateway(working, start_gateway, client_of, mode):
    gateway = start_gateway()

    with surviving_job(working, client_of(gateway), "east", mode) as app:
        until(lambda: b"Spark Jobs" in browse(gateway, f"/proxy/{app}/").body, "the jobs page")
        assert b"Environment" in browse(gateway, f"/proxy/redirect/{app}/environment/").body
        assert browse(gateway, f"/proxy/{app}/static/webui.css").status == 200
        api = f"/proxy/{app}/api/v1/applications"
        assert [each["id"] for each in browse(gateway, api).json()] == [app]
        assert browse(gateway, f"{api}?status=completed").json() == []


def test_its_ui_works_in_a_browser_and_cannot_reach_the_api(working, start_gateway, client_of):
    gateway, errors = start_gateway(), []
    fetch = "([url, options]) => fetch(url, options).then(it => it.status, () => 'blocked')"

    with surviving_job(working, client_of(gateway), "east") as app, chromium() as page:
        until(lambda: b"Spark Jobs" in browse(gateway, f"/proxy/{app}/").body, "the jobs page")
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(f"{gateway.rest().url}/proxy/{app}/")
        page.get_by_text("Event Timeline").click()
        expect(page.locator(".vis-timeline")).to_be_visible(timeout=TIMEOUT_MS)
        page.get_by_role("link", name="Executors").click()
        expect(page.locator("#active-executors-table")).to_contain_text(
            "driver", timeout=TIMEOUT_MS
        )
        assert (errors, page.evaluate("document.compatMode")) == ([], "CSS1Compat")

        headers = {"Content-Type": "application/json"}
        kill = {"method": "PUT", "headers": headers, "body": '{"state": "KILLED"}'}
        data = f"{gateway.rest().url}/proxy/{app}/api/v1/applications"
        assert page.evaluate(fetch, [data, {}]) == 200
        assert page.evaluate(fetch, ["/heddle/v1/session", {}]) == "blocked"
        assert page.evaluate(fetch, [f"/ws/v1/cluster/apps/{app}/state", kill]) == "blocked"
        new_id = f"{gateway.rest().url}/ws/v1/cluster/apps/new-application"
        with page.expect_response(new_id) as refusal:
            page.set_content(f"<form method=post action={new_id}><button>")
            page.locator("button").press("Enter")
        assert refusal.value.status == 403
