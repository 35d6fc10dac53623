"""Every merged read, in JSON and XML, equals what the clusters say when asked one by one."""

from dataclasses import dataclass

import pytest

import reference
from answers import Number, assert_same, content, exact_json, many, tokens
from lab.rest import JSON, XML
from reference_queues import by_path, capacity_queues, queues_of

CAPACITY = ["north", "west", "east", "south"]
MEMBERS = {"capacity": CAPACITY, "with-fair": ["north", "fair", "west", "east", "south"]}


@dataclass
class Federation:
    clusters: list
    gateway: object
    accept: str

    def read(self, path, user="admin", since="2.10"):
        """Only the members from before `since` may be missing: they lack the route."""
        reply = self.gateway.rest(user).get(path, self.accept)
        assert reply.headers["Content-Type"].startswith(self.accept)
        too_old = [f"{c.name}=unsupported" for c in self.clusters if not c.spec.since(since)]
        assert reply.headers.get("Heddle-Missing", "") == ", ".join(too_old)
        return content(reply)


@pytest.fixture(scope="module", params=MEMBERS)
def members(request, filled, serve):
    clusters = [filled.clusters[name] for name in MEMBERS[request.param]]
    return clusters, serve(clusters)


@pytest.fixture(params=[JSON, XML], ids=["json", "xml"])
def federation(request, members):
    return Federation(*members, request.param)


def test_metrics(federation):
    assert_same(reference.metrics(federation.clusters), federation.read("metrics"))


@pytest.mark.parametrize("states", ["", "RUNNING", "LOST,UNHEALTHY"])
def test_nodes(federation, states):
    path = f"nodes?states={states}" if states else "nodes"

    assert_same(reference.nodes(federation.clusters, states), federation.read(path))


@pytest.mark.parametrize(
    ("user", "query"),
    [("admin", ""), ("alice", ""), (None, ""), ("admin", "deSelects=resourceRequests")],
)
def test_applications_as_each_caller_sees_them(federation, user, query):
    expected = reference.apps(federation.clusters, user, query)

    assert_same({"app": expected}, federation.read(f"apps?{query}", user))


FILTERS = {
    "state=RUNNING": lambda app: app["state"] == "RUNNING",
    "states=finished,KILLED": lambda app: app["state"] == "FINISHED",
    "finalStatus=FAILED": lambda app: app["finalStatus"] == "FAILED",
    "user=bob": lambda app: app["user"] == "bob",
    "name=job-3": lambda app: app["name"] == "job-3",
    "applicationTypes=TEZ,mapreduce": lambda app: app["applicationType"] != "SPARK",
    "applicationTags=TEAM-2": lambda app: "team-2" in app["applicationTags"],
    "user=carol&states=RUNNING": lambda app: (app["user"], app["state"]) == ("carol", "RUNNING"),
}


def listed(federation, query):
    return [app["id"] for app in many(federation.read(f"apps?{query}").get("app"))]


@pytest.mark.parametrize("query", FILTERS)
def test_application_filters(federation, query):
    expected = [app["id"] for app in filter(FILTERS[query], reference.apps(federation.clusters))]

    assert expected
    assert sorted(listed(federation, query)) == sorted(expected)


@pytest.mark.parametrize("field", ["started", "finished"])
def test_application_time_filters(federation, field):
    apps = reference.apps(federation.clusters)
    times = sorted(filter(None, (int(app[f"{field}Time"]) for app in apps)))
    begin, end = times[len(times) // 4], times[-len(times) // 4]
    expected = [app["id"] for app in apps if begin <= int(app[f"{field}Time"]) <= end]

    found = listed(federation, f"{field}TimeBegin={begin}&{field}TimeEnd={end}")

    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("queue", ["bi", "prod.bi", "root.prod.bi", "prod", "root.default"])
def test_a_queue_filter_finds_running_applications_in_every_version(federation, queue):
    running = reference.apps(federation.clusters, query="states=RUNNING")
    expected = [app["id"] for app in running if f".{queue}." in f".{reference.queue_path(app)}."]

    assert expected
    assert sorted(listed(federation, f"queue={queue}&states=RUNNING")) == sorted(expected)


@pytest.mark.parametrize("query", ["", "finalStatus=FAILED"])
@pytest.mark.parametrize("limit", [1, 20, 1000])
def test_limit_keeps_the_newest_applications_of_all_members(federation, limit, query):
    expected = reference.newest(reference.apps(federation.clusters, query=query), limit)

    assert listed(federation, f"limit={limit}&{query}") == [app["id"] for app in expected]


@pytest.mark.parametrize("query", ["", "states=running,finished&applicationTypes=Spark"])
def test_application_statistics(federation, query):
    path = f"appstatistics?{query}"

    assert_same(reference.statistics(federation.clusters, path), federation.read(path))


@pytest.mark.parametrize(
    ("path", "since"), [("get-node-labels", "2.10"), ("get-rm-node-labels", "3.4")]
)
def test_labels(federation, path, since):
    assert_same(reference.labels(federation.clusters, path), federation.read(path, since=since))


@pytest.mark.parametrize("query", ["", "labels=ssd", "labels=only-north&labels=only-south"])
def test_label_mappings(federation, query):
    path = f"label-mappings?{query}"

    assert_same(reference.label_mappings(federation.clusters, path), federation.read(path))


def test_labels_of_nodes(federation):
    expected = reference.node_to_labels(federation.clusters)

    assert_same(expected, federation.read("get-node-to-labels"))


@pytest.mark.parametrize("query", ["", "&include-resource-allocations=true"])
def test_reservations(federation, query):
    path = f"reservation/list?queue=plan{query}"
    expected = reference.concatenated(federation.clusters, path, "reservations")

    assert len(expected["reservations"]) == 6
    assert_same(expected, federation.read(path))


@pytest.mark.parametrize(("user", "allowed"), [("alice", "true"), ("bob", "false")])
def test_queue_access(federation, user, allowed):
    answer = federation.read(f"queues/locked/access?user={user}", since="3.3")

    assert (answer["user"], answer["allowed"]) == (user, allowed)


def test_scheduler_overview(federation):
    assert_same(
        reference.overview(federation.clusters), federation.read("scheduler-overview", since="3.4")
    )


@pytest.mark.parametrize("accept", [JSON, XML])
@pytest.mark.parametrize("names", [CAPACITY, ["east", "south"]], ids="-".join)
def test_capacity_queues(filled, serve, names, accept):
    clusters = [filled.clusters[name] for name in names]

    answer = Federation(clusters, serve(clusters), accept).read("scheduler")

    assert_same(capacity_queues(clusters), by_path(answer))


def test_queues_of_either_scheduler_add_up_in_one_capacity_tree(federation):
    trees = [queues_of(cluster) for cluster in federation.clusters]

    answer = federation.read("scheduler")

    merged = by_path(answer)
    assert answer["schedulerInfo"]["type"] == "capacityScheduler"
    assert merged.keys() == {path for tree in trees for path in tree}
    for path in merged.keys() - {"root"}:
        parts = [tree[path] for tree in trees if path in tree]
        used = [part.get("resourcesUsed") or part["usedResources"] for part in parts]
        apps = [part.get("numApplications") or part["numActiveApps"] for part in parts]
        assert int(merged[path]["resourcesUsed"]["memory"]) == sum(int(u["memory"]) for u in used)
        assert int(merged[path]["numApplications"]) == sum(map(int, apps))
    top = [queue for path, queue in merged.items() if path.count(".") == 1]
    assert sum(float(queue["absoluteCapacity"]) for queue in top) <= 100.01


def test_info_is_the_gateways_own(federation):
    info = federation.read("info")

    assert (info["state"], info["haState"]) == ("STARTED", "ACTIVE")


def test_an_application_and_all_below_it_come_from_its_home(federation):
    for cluster in federation.clusters:
        direct = cluster.rest()
        app = reference.apps([cluster], query="states=RUNNING&limit=1")[0]
        base = f"apps/{app['id']}"
        attempt = f"{base}/appattempts/{app['id'].replace('application', 'appattempt')}_000001"
        containers = content(direct.get(f"{attempt}/containers", XML))["container"]
        below = ["state", "priority", "timeouts", "timeouts/LIFETIME", "appattempts"]
        paths = [f"{base}/{path}" for path in below] + [attempt, f"{attempt}/containers"]

        assert_same(app, federation.read(base))
        assert federation.read(f"{base}/queue") == {"queue": app["queue"]}
        assert federation.gateway.rest().get(base).headers["Heddle-Cluster"] == cluster.name
        for path in [*paths, f"{attempt}/containers/{containers[0]['containerId']}"]:
            assert_same(content(direct.get(path, XML)), federation.read(path))


def test_a_node_and_its_labels_come_from_its_home(federation):
    for cluster in federation.clusters:
        direct = cluster.rest()
        node = next(node["id"] for node in direct.nodes() if node.get("nodeLabels"))

        for path in (f"nodes/{node}", f"nodes/{node}/get-labels"):
            assert_same(content(direct.get(path)), federation.read(path))


def test_a_named_cluster_shows_that_member_alone(federation):
    for cluster in federation.clusters:
        api = f"/clusters/{cluster.name}/ws/v1/cluster"

        assert_same(content(cluster.rest().get("metrics")), federation.read(f"{api}/metrics"))
        assert_same({"app": reference.apps([cluster])}, federation.read(f"{api}/apps"))


def kinds(reply):
    """Return the kinds of JSON value at each path: object, array, string, number and so on."""
    found = {}
    for path, value in tokens(exact_json(reply.body)):
        kind = value if value in ("{", "[") else type(value).__name__
        if isinstance(value, Number):
            kind = "float" if "." in value else "integer"
        found.setdefault(path, set()).add(kind)
    return found


@pytest.mark.parametrize(
    "path", ["metrics", "scheduler", "appstatistics", "scheduler-overview", "get-rm-node-labels"]
)
def test_json_types_are_those_of_hadoop_3_4(filled, members, path):
    _, gateway = members
    expected = kinds(filled.clusters["east"].rest().get(path))

    found = kinds(gateway.rest().get(path))

    assert {p: kind for p, kind in found.items() if not kind <= expected.get(p, kind)} == {}
