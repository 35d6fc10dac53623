"""`heddle import`, from the ZooKeeper of a real Router."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing

import pytest
from kazoo.client import KazooClient
from kazoo.security import make_digest_acl

from lab.gateway import heddle
from lab.postgres import postgres
from shell_jobs import await_state, submit

ROOT = "/federationstore"


@pytest.fixture(scope="module")
def zookeeper(federated):
    client = KazooClient(federated.zookeeper)
    client.start()
    yield client
    client.stop()
    client.close()


@pytest.fixture
def run(federated, tmp_path):
    """Import into this test's folder."""

    def run(*flags, status=0, **environment):
        where = ["--zookeeper", federated.zookeeper, "--config", tmp_path / "heddle.toml"]
        done = heddle("import", *where, *flags, environment=environment)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def snapshot(zookeeper, path="/"):
    """Every znode. Each heartbeat of a ResourceManager rewrites the value of its membership."""
    value, stat = zookeeper.get(path)
    own = (stat.czxid, stat.cversion, stat.aversion)
    nodes = {path: own if path.startswith(f"{ROOT}/memberships/") else (*own, value, stat.mzxid)}
    for child in zookeeper.get_children(path):
        nodes |= snapshot(zookeeper, f"{path.rstrip('/')}/{child}")
    return nodes


def dump(folder):
    with closing(sqlite3.connect(folder / "heddle.db")) as store:
        return list(store.iterdump())


def test_a_dry_run_writes_nothing_and_a_second_run_changes_nothing(run, zookeeper, tmp_path):
    before = snapshot(zookeeper, ROOT), zookeeper.get_children("/")

    dry = run("--dry-run")
    assert list(tmp_path.iterdir()) == []
    first = run()
    config, store = (tmp_path / "heddle.toml").read_text(), dump(tmp_path)
    second = run()

    assert config in dry
    assert re.search("Store: .*", dry)[0] == re.search("Store: .*", first)[0]
    assert "1 of reservations" in first
    assert "so their routes span" in first
    assert "pool.key_file" not in first
    assert "is up to date" in second
    assert " 0 new" in second
    assert ((tmp_path / "heddle.toml").read_text(), dump(tmp_path)) == (config, store)
    assert (snapshot(zookeeper, ROOT), zookeeper.get_children("/")) == before


def test_the_config_has_the_standby_that_the_router_does_not_know(run, federated, tmp_path):
    run()

    clusters = tomllib.loads((tmp_path / "heddle.toml").read_text())["clusters"]

    assert {name: it["resource_managers"] for name, it in clusters.items()} == {
        name: cluster.urls for name, cluster in federated.lab.clusters.items()
    }


def test_the_cut_over_and_the_way_back(run, federated, serve, tmp_path):
    clusters, early = federated.lab.clusters, federated.jobs
    run()
    gateway = serve(arguments=["--config", tmp_path / "heddle.toml"])
    rest = gateway.rest("alice")

    # Both place a queue's jobs alike, and the Router goes on taking jobs beside Heddle.
    own, (late,) = submit(rest, "through-heddle"), federated.submit("root.prod.etl")
    assert " 1 new" in run()
    homes = {early["default"]: "west", own: "west", early["root.prod.etl"]: "east", late: "east"}
    assert rest.read(f"/heddle/v1/placements/{late}")["state"] == "imported"
    for app, home in homes.items():
        assert rest.read(f"/heddle/v1/placements/{app}")["cluster"] == home
        assert clusters[home].rest().get(f"apps/{app}").status == 200
        assert rest.get(f"apps/{app}").headers["Heddle-Cluster"] == home

    rest.call("PUT", f"apps/{late}/state", {"state": "KILLED"})
    await_state(clusters["east"].rest(), late, "KILLED")

    # The Router lists a job that Heddle placed, but cannot find it by its id.
    assert own in {app["id"] for app in federated.rest.apps()}
    assert federated.rest.get(f"apps/{early['default']}").status == 200
    assert federated.rest.get(f"apps/{own}").status != 200


def test_an_edited_config_is_kept_and_gets_the_homes_under_its_own_names(run, federated, tmp_path):
    west = json.dumps(federated.lab.clusters["west"].urls)
    edited = f'store.url = "sqlite:heddle.db"\nclusters.renamed.resource_managers = {west}\n'
    (tmp_path / "heddle.toml").write_text(edited)

    output = run()

    assert "differs, and is kept" in output
    assert re.search("not in the config are left out: .* on east", output)
    assert any("'renamed'" in row for row in dump(tmp_path))
    assert (tmp_path / "heddle.toml").read_text() == edited
    assert "is replaced" in run("--force")
    assert (tmp_path / "heddle.toml.old").read_text() == edited


def test_a_forced_config_still_names_the_file_with_the_stores_password(run, tmp_path):
    with postgres("heddle", "heddle", "s3cr3t") as url:
        (tmp_path / "password").write_text("s3cr3t\n")
        assert "need pool.key_file" in run(
            "--store", url, "--store-password-file", tmp_path / "password"
        )

        assert "is up to date" in run("--force")

    written = (tmp_path / "heddle.toml").read_text()
    assert 'password_file = "password"' in written
    assert "s3cr3t" not in written


def test_split_ids_garbage_and_a_store_that_needs_a_login(run, zookeeper, tmp_path):
    membership, _ = zookeeper.get(f"{ROOT}/memberships/west")
    home = b"\n\x04west"
    for path, value in {
        "memberships/west": membership,
        "memberships/torn": membership[:40],
        "applications/HIERARCHIES/2/application_5_00/12": home,
        "applications/application_5_0013": b"\xff",
    }.items():
        zookeeper.create(f"/other/{path}", value, makepath=True)
    zookeeper.set_acls("/other/applications", [make_digest_acl("router", "s3cr3t", all=True)])
    (tmp_path / "login").write_text("digest:router:s3cr3t\n")

    assert "--root" in run("--root=/nowhere", status=1)
    assert "memberships/torn cannot be decoded" in run("--root=/other", status=1)
    assert not (tmp_path / "heddle.toml").exists()
    flags = ["--root=/other", "--skip-unreadable"]
    refusal = run(*flags, status=1, HEDDLE_ZOOKEEPER_AUTH="digest:router:wrong")
    output = run(*flags, "--auth-file", tmp_path / "login", HEDDLE_LOG="trace")
    zookeeper.delete("/other/memberships/torn")
    only_a_home = run("--root=/other", "--auth-file", tmp_path / "login", status=1)

    assert re.search("/other/applications .*not authorized.*--auth-file", refusal)
    assert "memberships/torn cannot be decoded. It is left out" in output
    assert "1 of the Router's homes cannot be read" in only_a_home
    assert "cannot be decoded are left out: 1, such as application_5_0013" in output
    assert any("'application',5,12,'west'" in row for row in dump(tmp_path))
    assert "s3cr3t" not in output


def test_weights_of_hadoop_3_5_and_a_decommissioning_cluster(run, zookeeper, serve, tmp_path):
    east, west = (zookeeper.get(f"{ROOT}/memberships/{name}")[0] for name in ("east", "west"))
    policy, _ = zookeeper.get(f"{ROOT}/policies/root.prod.bi")
    weights = b'{"routerPolicyWeights":{"east":0.25,"west":0.75},"amrmPolicyWeights":{"west":1.0}}'
    # Of a repeated protobuf field, the last counts: 7 is the state, and 3 the parameters.
    for path, value in {
        "memberships/east": east,
        "memberships/west": west + b"\x38\x04",
        "policies/root.prod.bi": policy + bytes([0x1A, len(weights)]) + weights,
    }.items():
        zookeeper.create(f"/newer/{path}", value, makepath=True)

    run("--root=/newer")

    written = (tmp_path / "heddle.toml").read_text()
    (route,) = tomllib.loads(written)["routes"]
    assert route.get("weights") == {"east": 0.25, "west": 0.75}
    assert (route["span"], route["span_weights"]) == (True, {"west": 1.0})
    (tmp_path / "heddle.toml").write_text(written.replace("west", "renamed"))
    rest = serve(arguments=["--config", tmp_path / "heddle.toml"]).rest()
    intents = {it["name"]: it["intent"] for it in rest.read("/heddle/v1/clusters")["clusters"]}
    assert intents == {"east": "active", "renamed": "draining"}
