"""What stands in front of the sites: Knox, nginx, and replicas whose configs differ."""

import pytest
from playwright.sync_api import expect

from browsing import Tab
from lab.browser import chromium, settle
from lab.sites.clients.knox import API, UI, knox
from lab.sites.network import DOMAIN
from shell_jobs import await_state, submission, submit, unique

pytestmark = pytest.mark.slow


@pytest.fixture
def job(sites):
    rest = sites.rest()
    app = submit(rest, unique("front"))
    yield app
    rest.call("PUT", f"apps/{app}/state", {"state": "KILLED"})


@pytest.fixture(scope="module")
def through_knox(sites):
    with knox(sites, sites.rest().url) as rest:
        yield rest


@pytest.fixture
def restored(sites):
    yield
    sites.restart_gateway(sites.default_config())


def test_knox_serves_the_api(through_knox, job):
    assert through_knox.read(f"{API}/metrics")["clusterMetrics"]["activeNodes"] == 2
    assert job in [app["id"] for app in through_knox.read(f"{API}/apps")["apps"]["app"]]


@pytest.mark.parametrize("start", ["/", "/cluster"])
def test_knox_serves_the_dashboard(sites, through_knox, job, start):
    with chromium(
        [f"--host-resolver-rules=MAP knox.{DOMAIN} {sites.host('knox').address}"]
    ) as page:
        tab = Tab(page)
        tab.url = through_knox.url + UI

        tab.open(start)
        expect(tab.main).to_contain_text("2 of 2 clusters up")
        page.get_by_role("link", name="Applications").first.click()
        page.locator(f"a[href$='{job}']").first.click()
        settle(page)
        page.reload()

        expect(tab.main).to_contain_text("Attempt 1")
        assert tab.path.startswith(UI)
        assert tab.path.endswith(f"/app/{job}")
        assert tab.problems == []


def test_the_audit_trail_has_the_address_of_a_client_behind_nginx(sites, job):
    (record,) = sites.rest().read(f"/heddle/v1/audit?subject={job}")["records"]

    assert record["from"].partition(":")[0] == sites.host("client").address


@pytest.mark.usefixtures("restored")
def test_nginx_goes_on_with_one_replica(sites, job):
    sites.replica("gw1").kill()

    assert [sites.rest().get(f"apps/{job}").status for _ in range(4)] == [200] * 4


@pytest.mark.usefixtures("restored")
def test_a_replica_that_lacks_a_member_does_not_hide_its_jobs(sites, tmp_path):
    (tmp_path / "old.toml").write_text(sites.default_config(["east"]))
    sites.restart_replica("gw2", tmp_path / "old.toml")
    new, old = sites.rest(host="gw1"), sites.rest(host="gw2")
    app = new.call("POST", "apps/new-application")["application-id"]
    tags = {"application-tags": {"tag": ["heddle.cluster:west"]}}
    new.call("POST", "apps", submission(app, "on west") | tags)
    await_state(new, app, "ACCEPTED")

    statuses = [old.get(path).status for path in ("apps", f"apps/{app}")]

    new.call("PUT", f"apps/{app}/state", {"state": "KILLED"})
    assert statuses == [503, 503]
