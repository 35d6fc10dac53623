"""Reading JSON and XML answers into one form, and comparing them.

The form is nested dicts. Scalars are text, a list of one is its item and an empty value is absent,
which is all that Hadoop's two JSON styles and its XML have in common.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from unittest.mock import ANY
from xml.etree import ElementTree

# Values that move between two requests to an idle ResourceManager.
MOVING = {
    "containerAssignedPerSecond",
    "elapsedTime",
    "memorySeconds",
    "remainingTimeInSeconds",
    "rmDispatcherEventQueueSize",
    "rmEventQueueSize",
    "rmSchedulerBusyPercent",
    "schedulerBusy",
    "schedulerDispatcherEventQueueSize",
    "schedulerEventQueueSize",
    "vcoreSeconds",
}
# The root keys of JSON answers. Other answers have none, or only in some versions.
ROOTS = {
    "app",
    "appAttempt",
    "appAttempts",
    "appStatInfo",
    "apps",
    "clusterInfo",
    "clusterMetrics",
    "node",
    "nodes",
    "scheduler",
    "timeout",
    "timeouts",
}


class Pairs(list):
    """A JSON object with its order and its repeated keys."""


class Number(str):
    """A JSON number as it was written."""


class Unordered(list):
    """A union, whose order is nobody's promise. `key` names each item."""

    def __init__(self, items, key=str):
        super().__init__(items)
        self.key = key


@dataclass(frozen=True)
class Check:
    """An expected value that is not one value."""

    description: str
    accepts: Callable = field(repr=False)


def without_tracking_hosts(body):
    """A tracking URL names the gateway, where an RM's names the RM."""
    text = body if isinstance(body, str) else body.decode()
    return re.sub(r'(trackingUrl(?:":"|: "|>))https?://[^/"<]+', r"\1", text).encode()


def exact_json(body):
    body = without_tracking_hosts(body)
    return json.loads(body, object_pairs_hook=Pairs, parse_int=Number, parse_float=Number)


def exact_xml(element):
    attributes = [(name.rpartition("}")[2], value) for name, value in element.attrib.items()]
    children = [(child.tag, exact_xml(child)) for child in element]
    return Pairs(attributes + children) if attributes or children else element.text


def _plain(value):
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, Pairs):
        return value
    grouped = {}
    for key, items in value:
        for item in items if type(items) is list else [items]:
            if item := _plain(item):
                grouped.setdefault(key, []).append(item)
    return {key: items[0] if len(items) == 1 else items for key, items in grouped.items()}


def content(reply):
    """Return what lies below an answer's root."""
    assert reply.status == 200, reply.body
    if reply.body.startswith(b"<"):
        return _plain(exact_xml(ElementTree.fromstring(without_tracking_hosts(reply.body)))) or {}
    answer = _plain(exact_json(reply.body)) or {}
    if len(answer) == 1 and answer.keys() <= ROOTS:
        (answer,) = answer.values()
    return answer


def many(value):
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def dig(value, *keys):
    for key in keys:
        value = (value or {}).get(key)
    return value


def differences(expected, actual, path=""):
    """Yield a line for each place where `actual` is not `expected`."""
    name = path.rpartition("/")[2]
    if expected is ANY:
        return
    if name in MOVING or (name == "value" and "/resourceSecondsMap/" in path):
        if (expected is None) != (actual is None):
            yield f"{path}: expected {expected}, got {actual}"
    elif isinstance(expected, Unordered):
        found = {expected.key(item): item for item in many(actual)}
        if len(found) != len(many(actual)):
            yield f"{path}: an item is listed twice"
        yield from differences({expected.key(item): item for item in expected}, found, path)
    elif isinstance(expected, list) or (isinstance(actual, list) and type(expected) is not Check):
        expected, actual = many(expected), many(actual)
        if len(expected) != len(actual):
            yield f"{path}: expected {len(expected)} items, got {len(actual)}"
        for index, pair in enumerate(zip(expected, actual, strict=False)):
            yield from differences(*pair, f"{path}/{index}")
    elif isinstance(expected, dict) and isinstance(actual or {}, dict):
        for key in expected | (actual or {}):
            yield from differences(expected.get(key), dig(actual, key), f"{path}/{key}")
    elif not _same(expected, actual):
        yield f"{path}: expected {expected!r:.200}, got {actual!r:.200}"


def _same(expected, actual):
    if isinstance(expected, Check):
        return expected.accepts(actual)
    return actual == (str(expected) if isinstance(expected, int) else expected)


def assert_same(expected, actual):
    found = list(differences(expected, actual))
    assert not found, "\n".join([f"{len(found)} differences", *found[:40]])


def tokens(value, path=""):
    """Yield (path, scalar or mark) for all of an exact document, in its order."""
    if isinstance(value, Pairs):
        yield path, "{"
        for key, item in value:
            yield from tokens(item, f"{path}/{key}")
    elif isinstance(value, list):
        yield path, "["
        for item in value:
            yield from tokens(item, f"{path}[]")
    else:
        yield path, value
