"""With one 3.4.2 member, every GET that does not write gives that ResourceManager's own answer."""

from xml.etree import ElementTree

import pytest

from answers import MOVING, Pairs, content, exact_json, exact_xml, tokens, without_tracking_hosts
from lab.rest import JSON, XML

UNKNOWN_APP = "application_1000000000000_0001"
ATTEMPT = "apps/{app}/appattempts/{attempt}"
ROUTES = [
    "userinfo",
    "metrics",
    "metrics/",
    "scheduler",
    "scheduler-overview",
    "scheduler-conf",
    "scheduler-conf/version",
    "nodes",
    "nodes?states=LOST",
    "nodes/{node}",
    "nodes/{node}/get-labels",
    "apps",
    "apps?user=nobody",
    "apps?finalStatus=FAILED",
    "apps?queue=bi&states=RUNNING",
    "apps?name=job-2",
    "apps?deSelects=resourceRequests,timeouts",
    "appstatistics",
    "appstatistics?states=running&applicationTypes=Spark",
    "apps/{app}",
    "apps/{failed}",
    "apps/{app}/state",
    "apps/{app}/queue",
    "apps/{app}/priority",
    "apps/{app}/timeouts",
    "apps/{app}/timeouts/LIFETIME",
    "apps/{app}/appattempts",
    ATTEMPT,
    ATTEMPT + "/containers",
    ATTEMPT + "/containers/{container}",
    "get-node-labels",
    "get-rm-node-labels",
    "get-node-to-labels",
    "label-mappings",
    "label-mappings?labels=ssd",
    "label-mappings?labels=nope",
    "queues/locked/access?user=alice",
    "queues/locked/access?user=bob",
    "reservation/list?queue=plan",
    "reservation/list?queue=plan&include-resource-allocations=true",
    "reservation/list?queue=plan&start-time=1&end-time=2",
]
MISTAKES = [
    f"apps/{UNKNOWN_APP}",
    f"apps/{UNKNOWN_APP}/state",
    f"apps/{UNKNOWN_APP}/appattempts",
    "apps/nonsense",
    "apps/application_1_x",
    "apps?states=BOGUS",
    "apps?finalStatus=BOGUS",
    "apps?limit=0",
    "apps?limit=x",
    "apps?deSelects=x",
    "apps?queue=nope",
    "apps?startedTimeBegin=2&startedTimeEnd=1",
    "appstatistics?applicationTypes=a,b",
    ATTEMPT + "9",
    ATTEMPT + "/containers/{container}9",
    "nodes/127.9.9.9:1",
    "nodes/nonsense",
    "nodes?states=BOGUS",
    "queues/nope/access?user=bob",
    "reservation/list?queue=default",
]


@pytest.fixture(scope="module", params=["east", "fair"])
def cluster(request, filled):
    return filled.clusters[request.param]


@pytest.fixture(scope="module")
def gateway(cluster, serve):
    return serve([cluster])


@pytest.fixture(scope="module")
def ids(cluster):
    rest = cluster.rest()
    app = rest.apps("states=RUNNING")[0]["id"]
    return {
        "app": app,
        "failed": rest.apps("finalStatus=FAILED")[0]["id"],
        "attempt": f"{app.replace('application', 'appattempt')}_000001",
        "container": f"{app.replace('application', 'container')}_01_000001",
        "node": next(node["id"] for node in rest.nodes() if node.get("nodeLabels")),
    }


def in_order_of_id(value):
    """An RM lists applications in the order of a hash table, which is no promise."""
    if not isinstance(value, Pairs):
        return value
    if len(value) == 1 and type(value[0][1]) is list:
        return Pairs([(value[0][0], sorted(value[0][1], key=lambda app: dict(app)["id"]))])
    return Pairs(sorted(value, key=lambda pair: dict(pair[1])["id"]))


def exactly(reply):
    """Return the status, and every key, scalar and type of the body in order."""
    if reply.body.startswith(b"<?xml"):
        root = ElementTree.fromstring(without_tracking_hosts(reply.body))
        document = Pairs([(root.tag, exact_xml(root))])
    else:
        document = exact_json(reply.body) if reply.body.startswith(b"{") else reply.body
    if isinstance(document, Pairs) and [key for key, _ in document] == ["apps"]:
        document = Pairs([("apps", in_order_of_id(document[0][1]))])
    lines = [f"status {reply.status}"]
    for path, value in tokens(document):
        moving = path.rpartition("/")[2] in MOVING or path.endswith("SecondsMap/entry/value")
        lines.append(f"{path} {type(value).__name__} {'' if moving else value}")
    return lines


@pytest.mark.parametrize("accept", [JSON, XML], ids=["json", "xml"])
@pytest.mark.parametrize("route", ROUTES)
def test_an_answer_is_the_members_own(cluster, gateway, ids, route, accept):
    path = route.format(**ids)
    direct = cluster.rest().get(path, accept)
    if direct.status == 500:  # it fails to write some errors as XML
        assert gateway.rest().get(path, accept).status == cluster.rest().get(path).status
    else:
        assert exactly(gateway.rest().get(path, accept)) == exactly(direct)


@pytest.mark.parametrize("route", MISTAKES)
def test_a_refusal_is_the_members_own(cluster, gateway, ids, route):
    path = route.format(**ids)

    assert exactly(gateway.rest().get(path)) == exactly(cluster.rest().get(path))


@pytest.mark.parametrize("user", ["bob", None])
@pytest.mark.parametrize("route", ["userinfo", "apps", "apps/{app}", "queues/locked/access"])
def test_other_callers_get_what_the_member_would_tell_them(cluster, gateway, ids, route, user):
    path = route.format(**ids)

    assert exactly(gateway.rest(user).get(path)) == exactly(cluster.rest(user).get(path))


@pytest.mark.parametrize("accept", [JSON, XML], ids=["json", "xml"])
@pytest.mark.parametrize("path", ["info", "/ws/v1/cluster"])
def test_info_has_the_members_fields(cluster, gateway, path, accept):
    direct = content(cluster.rest().get(path, accept))

    assert list(content(gateway.rest().get(path, accept))) == list(direct)
