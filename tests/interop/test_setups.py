"""A ResourceManager with a CSRF filter, a separate web proxy and a cache of application lists."""

import pytest

from lab.cluster import Spec
from lab.create import Options, create
from lab.daemon import Daemon
from lab.gateway import heddle
from lab.ports import HOST, free_ports, port_of
from lab.rest import Rest
from lab.toolchain import java
from shell_jobs import await_state, submission

CSRF = "yarn.resourcemanager.webapp.rest-csrf"
OWN_HEADER = "X-Site-Token"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The cluster, and the address of its web proxy."""
    with free_ports() as ports:
        address = f"{HOST}:{next(ports)}"
        settings = {
            f"{CSRF}.enabled": True,
            f"{CSRF}.browser-useragents-regex": ".*",
            f"{CSRF}.custom-header": OWN_HEADER,
            "yarn.web-proxy.address": address,
            "yarn.apps.cache.enable": True,
        }
        root = tmp_path_factory.mktemp("setups")
        lab = create(root, [Spec.parse("east:3.4.2")], Options(settings=settings))
        cluster = lab.clusters["east"]
        main = "org.apache.hadoop.yarn.server.webproxy.WebAppProxyServer"
        command = [*java(cluster.spec.version, cluster.conf), main]
        lab.daemons["proxy"] = Daemon("proxy", str(root), command, {}, port_of(address))
        try:
            lab.daemons["proxy"].start()
            yield cluster, address
        finally:
            lab.down()


def submit(rest, header):
    """Return the id and the status of a submit from a browser that sends `header`."""
    headers = {"User-Agent": "Mozilla/5.0", header: "1"}
    offer = rest.send("POST", "apps/new-application", headers=headers)
    assert offer.status == 200, offer.body
    app = offer.json()["application-id"]
    return app, rest.send("POST", "apps", submission(app, "setups"), headers=headers).status


def test_the_csrf_filter_stops_only_a_client_without_the_header(site, serve):
    rest = serve([site[0]]).rest("alice")

    statuses = [submit(rest, header)[1] for header in (OWN_HEADER, "X-XSRF-Header", "X-Other")]

    assert statuses == [202, 202, 400]


def test_a_jobs_page_leads_to_the_separate_proxy(site, serve):
    cluster, proxy = site
    app, _ = submit(cluster.rest("alice"), OWN_HEADER)
    await_state(cluster.rest(), app, "ACCEPTED")

    location = serve([cluster]).rest(None).get(f"/proxy/{app}/").headers["Location"]

    assert location == f"http://{proxy}/proxy/{app}/"
    assert cluster.rest(None).get(f"/proxy/{app}/").status == 404
    assert app in Rest(proxy, None).get(f"/proxy/{app}/").headers["Location"]


def test_check_names_the_cache_and_a_queue_with_both_kinds_of_job(site, serve):
    cluster, _ = site
    for rest in (cluster.rest("alice"), serve([cluster]).rest("alice")):
        await_state(rest, submit(rest, OWN_HEADER)[0], "ACCEPTED")

    done = heddle("check", f"--cluster=east={cluster.conf}")

    assert done.returncode == 0, done.stdout
    assert "yarn.apps.cache.enable is on" in done.stdout
    assert "FIFO queues (root.default)" in done.stdout
    assert done.stdout.count("warning") == 2, done.stdout
