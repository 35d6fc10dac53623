"""The OpenAPI document against real replies, and the config's schema against real configs."""

import json
import re
import tomllib
from urllib.parse import urlencode

import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from openapi_spec_validator import validate

from lab.gateway import REPOSITORY, Server, heddle
from lab.ports import HOST

OWN = "/heddle/v1"
MISTAKES = [
    "[listen]\nhtpp = '0.0.0.0:8088'",
    "[limits]\nanswer_timeout = 10",
    "[limits]\nanswer_timeout = 'soon'",
    "[limits]\ncalls_in_flight = 0",
    "[clusters.'two words']\nresource_managers = ['rm']",
    "[clusters.east]\nresource_managers = ['rm']\nweight = -1",
    "[[routes]]\npolicy = 'fastest'",
    "[[routes]]\nwhen = { queue = 7 }",
    "[kerberos]\nkeytab = 'heddle.keytab'",
]


@pytest.fixture(scope="module")
def rest(tmp_path_factory):
    demo = Server(tmp_path_factory.mktemp("demo"), ["demo", f"--http={HOST}:0"])
    yield demo.rest()
    demo.kill()


@pytest.fixture(scope="module")
def document(rest):
    return rest.read(f"{OWN}/openapi.json")


@pytest.fixture(scope="module")
def config_schema():
    schema = json.loads(heddle("config-schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def check(document, operation, reply):
    responses = operation["responses"]
    content = (responses.get(str(reply.status)) or responses[f"{reply.status // 100}XX"])["content"]
    media_type = reply.headers.get_content_type()
    body = reply.json() if media_type == "application/json" else reply.body.decode()
    schema = {"allOf": [content[media_type]["schema"]], "components": document["components"]}
    Draft202012Validator(schema).validate(body)


def test_the_document_is_valid_and_names_each_parameter(document):
    def parameters(route):
        return {it["name"]: it for it in document["paths"][f"{OWN}/{route}"]["get"]["parameters"]}

    validate(document)
    assert set(parameters("placements")) == {"limit", "before"}
    assert parameters("audit")["limit"]["schema"]["maximum"] == 1000
    assert parameters("routes/explain")["tag"]["schema"]["type"] == "array"


def test_every_operation_answers_as_the_document_says(rest, document):
    app = rest.call("POST", "apps/new-application")["application-id"]
    size = {"memory": 1024, "vCores": 1}
    rest.call("POST", "apps", {"application-id": app, "queue": "default", "resource": size})
    bodies = {f"{OWN}/routes/replay": "[[routes]]\nreject = 'closed'"}
    # Only a disabled member can be forgotten, so that order comes last.
    last = [f"{OWN}/clusters/{{name}}/{order}" for order in ("disable", "forget")]
    # The stream of events has no end.
    first = [route for route in document["paths"] if route not in [*last, f"{OWN}/events"]]

    for route in first + last:
        path = route.format(id=app, name="default" if "profiles" in route else "north")
        for method, operation in document["paths"][route].items():
            reply = rest.send(method.upper(), f"{path}?force=true", bodies.get(route))

            # The demo has no Kerberos, and so no logins to revoke.
            assert reply.status == (400 if "revoke" in route else 200), (route, reply.body)
            check(document, operation, reply)


def test_so_do_refusals_and_each_outcome_of_a_placement(rest, document):
    cases = [
        ("routes/explain", {"queue": "nowhere"}, 200),
        ("routes/explain", {"queue": "default", "tag": "a", "reservation": "reservation_1_1"}, 200),
        ("routes/explain", {"memory": "much"}, 400),
        ("placements", {"before": "application_1_0001"}, 404),
        ("queues", {"partial": "perhaps"}, 400),
    ]
    for route, query, status in cases:
        reply = rest.get(f"{OWN}/{route}?{urlencode(query)}")

        assert reply.status == status, (route, reply.body)
        check(document, document["paths"][f"{OWN}/{route}"]["get"], reply)


def test_every_sample_config_fits_the_schema(config_schema):
    files = [file.read_text() for file in (REPOSITORY / "router-config").rglob("*.toml")]
    pages = "".join(page.read_text() for page in (REPOSITORY / "docs").glob("*.md"))
    blocks = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)

    assert files
    assert blocks
    for text in files + blocks:
        config_schema.validate(tomllib.loads(text))


def test_the_schemas_defaults_fit_it(config_schema):
    definitions = config_schema.schema["definitions"]
    defaults = {
        name: {key: it["default"] for key, it in section["properties"].items() if "default" in it}
        for name, section in definitions.items()
        if "properties" in section and "required" not in section
    }

    assert defaults["Limits"]["answer_timeout"] == "10s"
    for name, values in defaults.items():
        Draft7Validator(definitions[name] | {"definitions": definitions}).validate(values)


@pytest.mark.parametrize("text", MISTAKES)
def test_the_schema_and_the_gateway_refuse_the_same_mistake(config_schema, text, tmp_path):
    (tmp_path / "bad.toml").write_text(text)

    done = heddle("check", "--config", tmp_path / "bad.toml")

    assert re.search(r"bad\.toml:\d+:\d+: ", done.stderr)
    assert not config_schema.is_valid(tomllib.loads(text))
