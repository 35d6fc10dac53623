"""The demo's metrics, the alert rules and the Grafana dashboard, by Prometheus's own tools."""

import json
import re
import subprocess
from contextlib import suppress
from urllib.parse import urlencode

import pytest

from lab.gateway import REPOSITORY, Server
from lab.ports import HOST
from lab.rest import Rest
from lab.waiting import until
from scrapes import Scrape

FOLDER = REPOSITORY / "router-config" / "monitoring"
DASHBOARD = json.loads((FOLDER / "grafana.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
VARIABLES = {"__rate_interval": "1m", "resource": "memory-mb"}
METRIC = re.compile(r"\b(?:heddle|process)_[a-z_]+")


def promtool(*arguments, text=None):
    done = subprocess.run(
        ["promtool", *arguments],
        cwd=FOLDER,
        input=text,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    demo = Server(tmp_path_factory.mktemp("demo"), ["demo", f"--http={HOST}:0"])
    yield demo
    demo.kill()


@pytest.fixture(scope="module")
def scrape(demo):
    """Of a gateway that has served no client yet."""

    def whole():
        scrape = Scrape(demo.rest())
        return len(scrape.values("heddle_member_omitted_queues")) == 3 and scrape

    return until(whole, "the figures of all members")


@pytest.fixture(scope="module")
def prometheus(demo, ports, tmp_path_factory):
    """With the sample config, but quicker."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"{HOST}:{next(ports)}"
    config = (FOLDER / "prometheus.yml").read_text().replace("15s", "1s")
    config = config.replace("127.0.0.1:8088", demo.addresses["http"])
    (folder / "config.yml").write_text(config.replace("alerts.yml", str(FOLDER / "alerts.yml")))
    command = ["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as process:
        yield Rest(address, user=None)
        process.kill()


def query(prometheus, expression):
    with suppress(ConnectionError):
        reply = prometheus.get(f"/api/v1/query?{urlencode({'query': expression})}")
        assert reply.status in (200, 503), (expression, reply.body)
        return reply.status == 200 and reply.json()["data"]["result"]


def test_promtool_accepts_the_metrics(scrape):
    series = [(name, *labels.items()) for name, labels, _ in scrape.samples]

    promtool("check", "metrics", text=scrape.text)
    assert len(set(series)) == len(series)


def test_promtool_accepts_the_config_and_each_alert_fires_when_it_should():
    alerts = re.findall(r"- alert: (\w+)", (FOLDER / "alerts.yml").read_text())
    firing = re.findall(r"- alertname: (\w+)", (FOLDER / "alerts.test.yml").read_text())

    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "alerts.test.yml")
    assert set(alerts) == set(firing)


@pytest.mark.parametrize("file", ["alerts.yml", "grafana.json"])
def test_every_metric_that_is_named_exists_from_the_start(scrape, file):
    named = set(METRIC.findall((FOLDER / file).read_text()))

    assert len(named) > 10
    assert named - {name for name, _, _ in scrape.samples} == set()


def test_the_manual_lists_every_metric_and_no_other(scrape):
    manual = (REPOSITORY / "docs" / "monitoring.md").read_text()

    assert set(METRIC.findall(manual)) == set(re.findall(r"# TYPE (\w+)", scrape.text))


def test_prometheus_scrapes_the_demo_and_each_panel_has_data(prometheus):
    until(
        lambda: query(prometheus, "count_over_time(heddle_queue_applications[1m]) > 1"), "scrapes"
    )

    filled = [re.sub(r"\$(\w+)", lambda it: VARIABLES.get(it[1], ".*"), each) for each in QUERIES]
    groups = prometheus.read("/api/v1/rules")["data"]["groups"]

    assert [expression for expression in filled if not query(prometheus, expression)] == []
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
