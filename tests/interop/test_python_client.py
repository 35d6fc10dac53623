"""The package yarn-api-client, unchanged and with its SimpleAuth, reads through the gateway."""

import pytest
from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth
from yarn_api_client.errors import APIError

from answers import many

NAMES = ["north", "west", "east", "south"]


def connect(url, user="admin"):
    return ResourceManager([url], timeout=120, auth=SimpleAuth(user))


@pytest.fixture(scope="module")
def gateway(filled, serve):
    return serve(filled.clusters[name] for name in NAMES)


@pytest.fixture(scope="module")
def client(gateway):
    return connect(gateway.rest().url)


@pytest.fixture(scope="module")
def direct(filled):
    return {name: connect(filled.clusters[name].rest().url) for name in NAMES}


def test_information_and_metrics(client, direct):
    metrics = client.cluster_metrics().data["clusterMetrics"]

    assert client.cluster_information().data["clusterInfo"]["haState"] == "ACTIVE"
    for key in ("totalMB", "activeNodes", "appsRunning"):
        parts = [rm.cluster_metrics().data["clusterMetrics"][key] for rm in direct.values()]
        assert metrics[key] == sum(parts)


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"state": "RUNNING", "de_selects": ["resourceRequests"]},
        {"states": ["FINISHED", "KILLED"], "user": "alice"},
        {"final_status": "FAILED", "started_time_begin": 1},
        {"application_types": ["SPARK", "TEZ"], "application_tags": ["team-1", "team-2"]},
        {"queue": "default", "states": ["RUNNING"]},
    ],
    ids=lambda filters: ",".join(filters),
)
def test_applications(client, direct, filters):
    def ids(rm):
        return [
            app["id"]
            for app in (rm.cluster_applications(**filters).data["apps"] or {}).get("app", [])
        ]

    assert ids(client)
    assert sorted(ids(client)) == sorted(id_ for rm in direct.values() for id_ in ids(rm))


def test_statistics(client, direct):
    def count(rm):
        answer = rm.cluster_application_statistics(["RUNNING"], ["SPARK"]).data
        (item,) = answer["appStatInfo"]["statItem"]
        return item["count"]

    assert count(client) == sum(map(count, direct.values())) > 0


def test_nodes(client, direct):
    expected = [node for rm in direct.values() for node in rm.cluster_nodes().data["nodes"]["node"]]

    listed = client.cluster_nodes(["RUNNING"]).data["nodes"]["node"]

    assert [node["id"] for node in listed] == [node["id"] for node in expected]
    for node in expected:
        assert client.cluster_node(node["id"]).data["node"]["usedMemoryMB"] == node["usedMemoryMB"]


def test_queues(client, direct):
    queue = client.cluster_scheduler_queue("etl")
    partition = client.cluster_queue_partition(queue, "")

    parts = [rm.cluster_scheduler_queue("etl")["numApplications"] for rm in direct.values()]
    assert queue["numApplications"] == sum(parts) > 0
    assert partition["absoluteCapacity"] == pytest.approx(30)
    assert client.cluster_scheduler_queue_availability(partition, 95)
    assert client.cluster_scheduler_queue("nope") is None


def test_reservations(client, direct):
    def ids(rm, **filters):
        answer = rm.cluster_reservations("plan", **filters).data
        return [each["reservation-id"] for each in many(answer["reservations"])]

    assert ids(client) == [id_ for rm in direct.values() for id_ in ids(rm)]
    for id_ in ids(client):
        assert ids(client, reservation_id=id_, include_resource_allocations=True) == [id_]


@pytest.mark.parametrize("name", NAMES)
def test_one_application(client, direct, name):
    expected = direct[name].cluster_applications(state="RUNNING").data["apps"]["app"][0]
    app = expected["id"]
    attempt = f"{app.replace('application', 'appattempt')}_000001"

    containers = client.cluster_application_attempt_containers(app, attempt).data["container"]

    assert len(containers) == expected["runningContainers"]
    container = containers[0]["containerId"]
    one = client.cluster_application_attempt_container_info(app, attempt, container).data
    assert one["containerId"] == container
    assert client.cluster_application(app).data["app"]["name"] == expected["name"]
    assert client.cluster_get_application_queue(app).data["queue"].endswith(expected["queue"])
    info = client.cluster_application_attempt_info(app, attempt).data
    assert info["appAttemptId"] == attempt
    for method, *more in [
        ["cluster_application_state"],
        ["cluster_application_attempts"],
        ["cluster_get_application_priority"],
        ["cluster_application_timeouts"],
        ["cluster_application_timeout", "LIFETIME"],
    ]:
        assert (
            getattr(client, method)(app, *more).data
            == getattr(direct[name], method)(app, *more).data
        )


def test_the_cookie_names_the_caller(gateway):
    info = connect(gateway.rest().url, "bob").request("/ws/v1/cluster/userinfo").data

    assert info["requestedUser"] == "bob"


def test_an_unknown_application_is_not_found(client):
    with pytest.raises(APIError, match=r"404.*NotFoundException"):
        client.cluster_application("application_1000000000000_0001")


def test_methods_that_need_a_named_cluster(gateway, direct):
    client = connect(gateway.rest().url)
    # The package keeps only the host and port of an endpoint.
    to_url = client.service_uri.to_url
    client.service_uri.to_url = lambda path: to_url(f"/clusters/east{path}")

    expected = direct["east"].cluster_scheduler_conf_mutation().data

    assert client.cluster_scheduler_conf_mutation().data == expected
    assert "activities" in client.scheduler_activities().data


def test_activities_come_from_the_home(client, direct):
    app = direct["east"].cluster_applications(state="RUNNING").data["apps"]["app"][0]["id"]
    node = direct["east"].cluster_nodes().data["nodes"]["node"][0]["id"]

    assert client.application_activities(app).data["appActivities"]["applicationId"] == app
    assert client.scheduler_activities(node_id=node).data["activities"]["nodeId"] == node
