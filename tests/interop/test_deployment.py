"""docker-compose.yml, the Dockerfile and the systemd unit, as far as they go with no engine."""

import json
import os
import re
import shlex
import signal
import subprocess
import tomllib
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from lab.gateway import REPOSITORY, Server, heddle, heddle_binary
from lab.ports import HOST
from lab.postgres import postgres, postgres_programs
from lab.toolchain import docker_compose
from lab.waiting import LabError, until
from shell_jobs import submit

UNIT = REPOSITORY / "router-config" / "heddle.service"


class Composition:
    """The services as local processes. Only addresses and the paths of mounts are changed."""

    def __init__(self, model, folder, cleanup):
        self.model, self.folder, self.cleanup = model, folder, cleanup
        self.servers, self.addresses = {}, {}

    def up(self):
        needs = {name: it.get("depends_on", {}) for name, it in self.model["services"].items()}
        for name in TopologicalSorter(needs).static_order():
            service = self.model["services"][name]
            (self.start_heddle if "build" in service else self.start_postgres)(name, service)
            until(lambda name=name: self.is_healthy(name), f"{name} to be healthy", 60)

    def secrets(self, service):
        files = self.model["secrets"]
        return {it["target"]: files[it["source"]]["file"] for it in service.get("secrets", [])}

    def start_postgres(self, name, service):
        settings = service["environment"]
        password = Path(self.secrets(service)[settings["POSTGRES_PASSWORD_FILE"]]).read_text()
        user, database = settings["POSTGRES_USER"], settings["POSTGRES_DB"]
        url = self.cleanup.enter_context(postgres(user, database, password.strip()))
        self.addresses[f"{name}:5432"] = re.search("@(.*)/", url)[1]

    def start_heddle(self, name, service):
        folder, mounts = self.folder / name, self.secrets(service)
        folder.mkdir()
        texts = [shlex.join(service["command"])]
        for volume in service.get("volumes", []):
            texts.append(Path(volume["source"]).read_text())
            copy = folder / Path(volume["target"]).name
            copy.write_text(self.localize(texts[-1], mounts))
            mounts[volume["target"]] = copy
        command = [self.localize(word, mounts) for word in service["command"]]
        server = self.servers[name] = Server(folder, command, service.get("environment"))
        self.cleanup.callback(server.kill)
        for listener, port in re.findall(r'(\w+)[ ="]+0\.0\.0\.0:(\d+)', "\n".join(texts)):
            self.addresses[f"{name}:{port}"] = server.addresses[listener]

    def localize(self, text, mounts):
        for inside, outside in (mounts | self.addresses).items():
            text = text.replace(inside, str(outside))
        text = re.sub(r"0\.0\.0\.0:\d+", f"{HOST}:0", text)
        assert set(re.findall(r"://(?:\w+@)?([\w.-]+)", text)) <= {HOST}, "it names no service"
        return text

    def is_healthy(self, name):
        kind, *words = self.model["services"][name]["healthcheck"]["test"]
        assert kind == "CMD", "the image is not promised a shell"
        line = re.sub(
            r"127\.0\.0\.1(:\d+)", lambda m: self.addresses[name + m[1]], shlex.join(words)
        )
        # Only what each image has.
        path = heddle_binary().parent if name in self.servers else postgres_programs()
        program = heddle_binary() if words[0] == "heddle" else path / words[0]
        return subprocess.run([program, *shlex.split(line)[1:]], check=False).returncode == 0


@pytest.fixture(scope="module")
def model():
    command = [docker_compose(), "config", "--format", "json"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def composition(model, tmp_path_factory):
    with ExitStack() as cleanup:
        composition = Composition(model, tmp_path_factory.mktemp("compose"), cleanup)
        composition.up()
        yield composition


def test_a_job_that_one_replica_takes_is_read_and_killed_on_the_other(composition):
    one, two = (composition.servers[f"gateway-{n}"].rest("admin") for n in (1, 2))
    app = one.call("POST", "apps/new-application")["application-id"]
    one.call("POST", "apps", {"application-id": app, "resource": {"memory": 1024, "vCores": 1}})

    home = two.read(f"/heddle/v1/placements/{app}")["cluster"]
    assert two.get(f"apps/{app}").headers["Heddle-Cluster"] == home
    two.call("PUT", f"apps/{app}/state", {"state": "KILLED"})

    assert composition.servers[home].rest().read(f"apps/{app}/state")["state"] == "KILLED"
    assert len(two.nodes()) == 29
    over_rpc = two.get("/heddle/v1/resource-types")
    assert (over_rpc.status, over_rpc.headers["Heddle-Missing"]) == (200, None)


def test_each_published_port_is_served_and_open_to_this_machine_only(composition, model):
    services = model["services"].items()
    published = [(name, port) for name, it in services for port in it.get("ports", [])]

    assert len(published) == 6
    for name, port in published:
        assert f"{name}:{port['target']}" in composition.addresses
        assert (port["host_ip"], model["services"][name]["hostname"]) == (HOST, "localhost")


def test_the_store_needs_its_password_and_no_log_shows_it(composition, model, tmp_path):
    password = Path(model["secrets"]["store-password"]["file"]).read_text().strip()
    config = composition.folder / "gateway-1" / "heddle.toml"
    (tmp_path / "wrong").write_text(f"not-{password}")

    with pytest.raises(LabError, match="password authentication failed") as refusal:
        Server(tmp_path, ["serve", "--config", config, "--store-password-file", "wrong"])
    talkative = Server(tmp_path / "trace", ["serve", "--config", config], {"HEDDLE_LOG": "trace"})
    talkative.kill()

    assert password not in str(refusal.value) + talkative.log.read_text()


def test_a_service_that_stops_is_no_longer_healthy(composition):
    composition.servers["gateway-1"].process.terminate()
    composition.servers["north"].kill()

    until(lambda: not composition.is_healthy("gateway-1"), "its health check to fail", 60)
    assert not composition.is_healthy("north")
    assert composition.is_healthy("gateway-2")


def cargo(folder, line):
    return subprocess.check_output(["cargo", *line.split(), "--offline"], cwd=folder, text=True)


def name_of(package):
    return tomllib.loads((package / "Cargo.toml").read_text())["package"]["name"]


@pytest.mark.parametrize(
    "package", [".", *(f"crates/{it.name}" for it in REPOSITORY.glob("crates/*"))]
)
def test_each_crate_and_the_images_context_hold_what_the_build_reads(tmp_path, package):
    for name in re.findall("^!(.*)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE):
        subprocess.run(["cp", "-r", "--parents", name, tmp_path], cwd=REPOSITORY, check=True)
    folder = REPOSITORY / package
    sources = [it for it in folder.glob("src/**/*.rs") if "tests" not in (it.stem, it.parent.name)]
    included = [
        os.path.relpath(source.parent / name, folder)
        for source in sources
        for name in re.findall(r'include_(?:str|bytes)!\("([^"]+)"', source.read_text())
    ]
    listing = ["git", "ls-files", "src", "build.rs"]
    tracked = subprocess.check_output(listing, cwd=folder, text=True).split()

    packaged = cargo(tmp_path / package, "package --list --locked --package " + name_of(folder))

    assert {*tracked, *included} - set(packaged.split()) == set()


def test_the_dockerfile_names_the_crates_rust_a_plain_user_and_real_commands():
    dockerfile = (REPOSITORY / "Dockerfile").read_text()
    version = re.search(r'rust-version = "(.*)"', (REPOSITORY / "Cargo.toml").read_text())[1]
    assert f"FROM rust:{version}-" in dockerfile
    assert re.search("^USER [1-9]", dockerfile, re.MULTILINE)
    check, start = map(json.loads, re.findall(r"CMD (\[.*\])", dockerfile))
    for arguments in (check[1:], start):
        assert heddle(*arguments, "--help").returncode == 0


@pytest.fixture
def unit(tmp_path):
    text = UNIT.read_text().replace("/usr/local/bin/heddle", str(heddle_binary()))
    (tmp_path / UNIT.name).write_text(text.replace("/etc/heddle", str(tmp_path)))
    return tmp_path / UNIT.name


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(unit):
    def analyze(*words):
        command = ["systemd-analyze", *words, unit]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    verdict = analyze("verify", "--recursive-errors=no")
    exposure = analyze("security", "--offline=true", "--threshold=20")

    assert (verdict.returncode, verdict.stderr) == (0, "")
    assert exposure.returncode == 0, exposure.stdout


def test_the_units_commands_start_reload_and_stop_a_gateway(unit, tmp_path):
    (start,), (check, hang_up) = (
        [line.split() for line in re.findall(f"^{key}=(.*)", unit.read_text(), re.MULTILINE)]
        for key in ("ExecStart", "ExecReload")
    )
    with ExitStack() as cleanup:
        sim = Server(tmp_path / "sim", ["sim", f"--http={HOST}:0"])
        cleanup.callback(sim.kill)
        config = tmp_path / "heddle.toml"
        valid = f'listen.http = "{HOST}:0"\nshutdown.delay = "0s"\n'
        valid += f'clusters.a.resource_managers = ["{sim.addresses["http"]}"]\n'
        config.write_text(valid)
        gateway = Server(tmp_path / "state", start[1:])
        cleanup.callback(gateway.kill)
        submit(gateway.rest(), "job")

        config.write_text(f"{valid}nonsense = 1\n")
        assert heddle(*check[1:]).returncode == 1
        config.write_text(valid)
        assert heddle(*check[1:]).returncode == 0
        subprocess.run([*hang_up[:-1], str(gateway.process.pid)], check=True)
        until(lambda: "reloaded" in gateway.log.read_text(), "the reload")
        gateway.process.send_signal(signal.SIGTERM)

        assert gateway.process.wait(60) == 0
    assert (tmp_path / "state" / "heddle.db").exists()
