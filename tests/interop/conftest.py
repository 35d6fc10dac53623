"""Labs of real Hadoop, shared by all tests, and gateways in front of them."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import routed
from browsing import Tab
from frameworks import client_for, client_settings
from lab.browser import chromium
from lab.cluster import Spec
from lab.create import Options, create
from lab.fill import fill, label, reserve
from lab.gateway import Gateway, members
from lab.lab import Lab
from lab.ports import free_ports
from lab.sites import create as create_sites
from lab.sites.front import REPLICAS
from lab.sites.settings import ONE_LOG_FOLDER, RECOVERY
from shell_jobs import kill_all

FILLED = ["north:2.10.2", "west:3.3.6,ha", "east:3.4.2,gpu", "south:3.5.0", "fair:3.4.2,fair"]
WORKING = ["north:2.10.2,nm", "west:3.3.6,ha,nm", "east:3.4.2,nm", "south:3.5.0,nm"]
# Under Kerberos, a 3.3.6 ResourceManager keeps one core busy doing nothing.
SECURED = ["east:3.4.2,nm,kerberos,tls", "west:3.5.0,ha,kerberos"]
# Without such a store, the scheduler-conf routes only refuse.
SETTINGS = {"yarn.scheduler.configuration.store.class": "memory"}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run Spark, Flink and the like")
    parser.addoption("--long", action="store_true", help="also run the manual's benchmarks")


def pytest_runtest_setup(item):
    for marker in ("slow", "long"):
        if item.get_closest_marker(marker) and not item.config.getoption(marker):
            pytest.skip(f"needs --{marker}")


@contextmanager
def shared_lab(name, specs, tmp_path_factory, prepare=lambda cluster: None, options=None):
    """With HEDDLE_LABS set to a folder, the lab stays up there for the next run."""
    kept = os.environ.get("HEDDLE_LABS")
    root = Path(kept, name) if kept else tmp_path_factory.mktemp(name)
    if (root / "lab.json").exists():
        lab = Lab.open(root)
        if all(daemon.pid for daemon in lab.daemons.values()):
            yield lab
            return
        lab.down()
        shutil.rmtree(root)
    lab = create(root, [Spec.parse(spec) for spec in specs], options or Options(settings=SETTINGS))
    with ExitStack() as cleanup:
        cleanup.callback(lab.down)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(prepare, lab.clusters.values()))
        if kept:
            cleanup.pop_all()
        yield lab


def populate(cluster):
    """Each cluster gets different numbers, so that no merge is right by accident."""
    index = cluster.index
    fill(cluster, nodes=4 + index, running=3 + index, finished=10 + index)
    label(cluster, ["ssd", f"only-{cluster.name}"])
    if not cluster.spec.fair:
        for number in range(1 + index % 2):
            reserve(cluster, f"{cluster.name}-{number}")


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """Five clusters with made-up nodes and jobs. Nothing moves in them; tests change nothing."""
    with shared_lab("filled", FILLED, tmp_path_factory, populate) as lab:
        yield lab


@pytest.fixture(scope="session")
def working_lab(tmp_path_factory):
    with shared_lab("working", WORKING, tmp_path_factory) as lab:
        yield lab


@pytest.fixture(scope="module")
def working(working_lab):
    """Four clusters that run jobs on a NodeManager. A test restarts whatever it kills."""
    yield working_lab
    kill_all(working_lab)


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    """Two clusters that need Kerberos. Only east runs jobs, and it speaks TLS."""
    with shared_lab("secured", SECURED, tmp_path_factory) as lab:
        yield lab


@pytest.fixture(scope="session")
def federated(tmp_path_factory):
    """Hadoop's Router over two clusters, with policies and jobs."""
    options = Options(router=True, settings=routed.SETTINGS)
    with shared_lab("federated", routed.SPECS, tmp_path_factory, options=options) as lab:
        yield routed.Federated(lab)


@contextmanager
def shared_sites(name, tmp_path_factory, **options):
    """With HEDDLE_LABS set, Hadoop stays up there, and each run restarts only the gateway."""
    kept = os.environ.get("HEDDLE_LABS")
    root = Path(kept, name) if kept else tmp_path_factory.mktemp(name)
    lab = create_sites.reuse(root) or create_sites.create(root, create_sites.Options(**options))
    try:
        yield lab
    finally:
        if not kept:
            lab.down()
    for replica in REPLICAS:
        assert "panicked" not in lab.replica(replica).log.read_text()


# Each is ten JVMs, so it ends with the file that uses it.
@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Two sites that differ, behind two replicas and nginx."""
    with shared_sites("sites", tmp_path_factory) as lab:
        yield lab


@pytest.fixture(scope="module")
def secured_sites(tmp_path_factory):
    with shared_sites("secured-sites", tmp_path_factory, kerberos=True) as lab:
        yield lab


@pytest.fixture(scope="module")
def sites_apart(tmp_path_factory):
    """Neither site knows the other's HDFS."""
    with shared_sites("sites-apart", tmp_path_factory, apart=True) as lab:
        yield lab


@pytest.fixture(scope="module")
def mixed_sites(tmp_path_factory):
    """West has an older Hadoop. Both recover from a restart, and take any protection of RPC."""
    protections = {"hadoop.rpc.protection": "authentication,integrity,privacy"}
    options = {"versions": {"west": "3.3.6"}, "settings": RECOVERY | ONE_LOG_FOLDER | protections}
    with shared_sites("mixed-sites", tmp_path_factory, **options) as lab:
        yield lab


@pytest.fixture(scope="module")
def recovering_secured_sites(tmp_path_factory):
    options = {"kerberos": True, "settings": RECOVERY | ONE_LOG_FOLDER}
    with shared_sites("recovering-secured-sites", tmp_path_factory, **options) as lab:
        yield lab


@pytest.fixture(scope="module", params=["plain", "kerberos"])
def sites_with_acls(request, tmp_path_factory):
    """Masters and JobHistory servers check their viewers too."""
    login = "org.apache.hadoop.security.AuthenticationFilterInitializer"
    settings = {"mapreduce.cluster.acls.enabled": True, "hadoop.http.filter.initializers": login}
    options = {"kerberos": request.param == "kerberos", "settings": settings}
    with shared_sites(f"sites-{request.param}", tmp_path_factory, **options) as lab:
        yield lab


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Start gateways that last to the end of the module: `serve(clusters, config, arguments)`."""
    started = []

    def start(clusters=(), config="", arguments=(), **options):
        folder = tmp_path_factory.mktemp("gateway")
        if text := members(clusters) + config:
            (folder / "heddle.toml").write_text(text)
            arguments = ["--config", folder / "heddle.toml", *arguments]
        started.append(Gateway(folder, arguments, **options))
        return started[-1]

    yield start
    for gateway in started:
        gateway.kill()
    for gateway in started:
        assert "panicked" not in gateway.log.read_text()


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield Tab(page)


@pytest.fixture
def tab_at(browser):
    """Point the browser at a gateway: `tab_at(gateway)`. An error in its console fails the test."""

    def at(server):
        browser.url = server.rest().url
        return browser

    yield at
    assert browser.leave() == []


@pytest.fixture(scope="module")
def ports():
    with free_ports() as block:
        yield block


@pytest.fixture(scope="module")
def client_of(tmp_path_factory, ports):
    """Make a Hadoop client that knows only these gateways: `client_of(gateway, ...)`."""
    return lambda *gateways, flags=(): client_for(
        tmp_path_factory.mktemp("client"), client_settings(gateways, flags), next(ports)
    )
