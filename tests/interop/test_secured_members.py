"""Secured members that are set up wrongly, and what `heddle check` says of each usual mistake."""

import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab.cluster import Spec
from lab.create import Options, create
from lab.gateway import heddle, heddle_binary
from lab.waiting import until
from secured_web import member, web_config, web_gateway
from shell_jobs import await_state, submit

FILTER = "yarn.resourcemanager.webapp.delegation-token-auth-filter.enabled"


def check(lab, folder, config, *flags):
    (folder / "heddle.toml").write_text(config)
    words = ["check", "--config", folder / "heddle.toml", *flags]
    done = heddle(*words, environment=lab.realm.environment())
    assert not re.search("&s=|YII|PRIVATE KEY", done.stdout + done.stderr)
    return done.returncode, done.stdout


def east(lab):
    return member("east", lab.clusters["east"].urls)


def test_check_passes_with_members_from_their_hadoop_config(secured, tmp_path):
    members = "".join(
        f'[clusters.{name}]\nhadoop_conf = "{cluster.conf}"\n'
        for name, cluster in secured.clusters.items()
    )

    code, report = check(secured, tmp_path, web_config(secured) + members, "--as", "alice")

    assert code == 0, report
    assert report.count("act for alice") == report.count("RPC answers") == 2, report


@pytest.mark.parametrize(
    ("right", "wrong", "finding"),
    [
        ("heddle.keytab", "absent.keytab", "the keytab cannot be read"),
        ("heddle/localhost", "heddle/elsewhere", "the keytab has no key for the principal"),
        ("resource_managers", 'principal = "yarn/_HOST"\nresource_managers', "principal and rpc_"),
        ("ca = ", "# ca = ", "its certificate is not trusted"),
        ("resource_managers", 'authentication = "simple"\nresource_managers', "requires Kerberos"),
    ],
)
def test_check_names_a_mistake_in_the_config(secured, tmp_path, right, wrong, finding):
    config = (web_config(secured) + east(secured)).replace(right, wrong)

    code, report = check(secured, tmp_path, config)

    assert (code, finding in report) == (1, True), report


def test_check_names_a_missing_proxy_user_right(secured, tmp_path):
    config = web_config(secured, secured.realm.keytab("hue"), "hue/localhost") + east(secured)

    code, report = check(secured, tmp_path, config, "--as", "alice")

    assert (code, "no proxy-user right for alice" in report) == (1, True), report


def test_check_names_a_keytab_that_is_out_of_date(secured, tmp_path):
    name = f"stale/{tmp_path.name.lower()}-{os.getpid()}"
    secured.realm.administer(
        f"addprinc -randkey {name}",
        f"ktadd -k {tmp_path}/old.keytab {name}",
        f"cpw -randkey {name}",
    )

    config = web_config(secured, tmp_path / "old.keytab", name) + east(secured)
    code, report = check(secured, tmp_path, config)

    assert (code, "not the one that the KDC has" in report) == (1, True), report


@pytest.mark.slow
def test_check_names_clock_skew(secured, tmp_path):
    (tmp_path / "heddle.toml").write_text(web_config(secured) + east(secured))
    variables = os.environ | secured.realm.environment() | {"FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    command = ["faketime", "-m", "-f", "+10m", heddle_binary(), "check", "--config", "heddle.toml"]

    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, check=False)

    assert done.returncode == 1
    assert re.search(rb"error .*clock skew of (59|60)\d s", done.stdout), done.stdout


class FickleRm(BaseHTTPRequestHandler):
    """It honours doAs only in the first of its server's `starts`."""

    def do_GET(self):
        self.server.asked.append(self.path)
        user = self.path.partition("doAs=")[2] if self.server.starts == 1 else "heddle"
        info = f'"clusterInfo":{{"id":{self.server.starts},"haState":"ACTIVE"}}'
        answers = {"info": info, "userinfo": f'"requestedUser":"{user}"'}
        route = self.path.partition("?")[0].rpartition("/")[2]
        self.send_response(200)
        self.send_header("Set-Cookie", 'hadoop.auth="u=heddle&t=kerberos&s=x"')
        self.end_headers()
        self.wfile.write(("{" + answers.get(route, '"clusterMetrics":{}') + "}").encode())

    def log_message(self, *_):
        pass


def test_a_member_that_restarts_and_ignores_do_as_gets_no_more_calls_of_users(secured, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), FickleRm) as rm:
        rm.asked, rm.starts = [], 1
        threading.Thread(target=rm.serve_forever, daemon=True).start()
        table = member("fickle", [f"http://127.0.0.1:{rm.server_port}"])
        with web_gateway(secured, tmp_path, table) as gateway:
            bob = gateway.rest("bob")
            assert bob.get("metrics").status == 200

            rm.starts = 2
            until(lambda: "ignores doAs" in gateway.log.read_text(), "the probe to notice")
            reply = bob.get("metrics")

        assert (reply.status, b"ignores doAs" in reply.body) == (503, True)
        assert [path for path in rm.asked if "bob" in path] == [
            "/ws/v1/cluster/metrics?doAs=bob%40LAB.TEST"
        ]
        code, report = check(secured, tmp_path, web_config(secured) + table)
        assert (code, "ignores doAs" in report) == (1, True), report
        rm.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "settings", "finding"),
    [
        ("3.5.0", {FILTER: False}, "ignores doAs"),
        ("3.4.2", {"hadoop.http.filter.initializers": ""}, "does not ask for Kerberos"),
        ("2.10.2", {}, "cannot prove"),
    ],
)
def test_a_real_rm_that_cannot_prove_do_as_gets_no_call(tmp_path, version, settings, finding):
    specs = [Spec("east", version, kerberos=True, tls=True)]
    lab = create(tmp_path / "lab", specs, Options(settings=settings))
    try:
        code, report = check(lab, tmp_path, web_config(lab) + east(lab))
        assert (code, finding in report) == (1, True), report
        with web_gateway(lab, tmp_path, east(lab)) as gateway:
            assert gateway.rest("bob").get("apps").status == 503

        with web_gateway(lab, tmp_path, east(lab) + "assume_do_as = true") as gateway:
            if settings:
                assert gateway.rest("bob").get("apps").status == 503
                return
            bob = gateway.rest("bob")
            assert await_state(bob, submit(bob, "job"), "ACCEPTED")["user"] == "bob"
            lab.daemons["east.rm"].kill()
            lab.daemons["east.rm"].start()
            until(lambda: bob.get("metrics").status == 200, "a login to the restarted RM")
    finally:
        lab.down()


def test_a_command_logs_in_again_where_a_standby_sends_it(secured):
    west = secured.clusters["west"]
    west.active()

    for url in west.urls:
        words = ["health", "--url", url, "--path", "/ws/v1/cluster/metrics"]
        done = heddle(*words, environment=secured.realm.login("alice"))

        assert done.returncode == 0, done.stderr
