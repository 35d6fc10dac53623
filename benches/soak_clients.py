"""The clients of the soak. Each call is a new user's, and gets the right answer or a retry."""

import random
import socket
import time
from collections.abc import Callable
from itertools import combinations
from typing import TypeVar

from lab import ipc
from lab.gateway import Gateway, Server
from lab.ipc import decode, encode
from lab.ports import HOST
from lab.rest import XML, Reply, Rest

RETRIED = ("StandbyException", "ConnectException")
T = TypeVar("T")

# Every subset has its own sum, so a total tells which members are in it.
NODES = {"a": 25, "b": 50, "c": 100}
TOTALS = {sum(subset) for size in (1, 2, 3) for subset in combinations(NODES.values(), size)}
FAULTS = [
    *({"fault": name} for name in ("hang", "refuse", "standby", "error", "lose-reply")),
    *({"fault": name, "calls": "writes"} for name in ("hang", "lose-reply")),
    {"fault": "slow", "delay": "700ms"},
]
RUNNING, KILLED = 5, 8
INSIST_SECONDS = 120


class Retry(Exception):
    """The gateway gave its retriable error."""


class WrongAnswer(Exception):
    pass


def expect(holds: object, evidence: object) -> None:
    if not holds:
        raise WrongAnswer(f"{evidence!r:.800}")


def insist(call: Callable[[], T]) -> T:
    """Repeat a call as a real client does."""
    deadline = time.monotonic() + INSIST_SECONDS
    while time.monotonic() < deadline:
        try:
            return call()
        except Retry:
            time.sleep(0.3)
    raise WrongAnswer(f"a call was refused for {INSIST_SECONDS} s")


def stranger() -> str:
    return f"user{random.getrandbits(40)}"


def id_message(text: str) -> bytes:
    _, timestamp, sequence = text.split("_")
    return encode({1: int(sequence), 2: int(timestamp)})


def id_text(message: bytes) -> str:
    fields = decode(message)
    return f"application_{fields[2][0]}_{fields[1][0]:04}"


def nodes_in(reply: Reply) -> int:
    missing = {part.partition("=")[0] for part in reply.headers.get("Heddle-Missing", "").split()}
    return sum(count for name, count in NODES.items() if name not in missing)


class Clients:
    def __init__(self, gateway: Gateway, sims: dict[str, Server]) -> None:
        self.gateway = gateway
        # No fault touches these ports, so they tell the truth.
        self.members = {name: Rest(sim.addresses["control"]) for name, sim in sims.items()}
        self.steady = {
            app["id"]: name
            for name, member in self.members.items()
            for app in member.apps("states=RUNNING")
        }

    def mix(self) -> list[tuple[Callable[[], None], float]]:
        """Each client, and the seconds between its calls."""
        return [
            *[(self.rest_poll, 0.1), (self.rpc_poll, 0.1), (self.rude, 0.1)] * 2,
            *[(self.rest_job, 0.5), (self.rpc_job, 0.5)],
            *[(self.rest_metrics, 0.2), (self.rpc_metrics, 0.2), (self.unknown_id, 0.2)],
            *[(self.rest_list, 1), (self.rpc_list, 1), (self.nodes_as_xml, 1)],
            *[(self.fault, 6), (self.fault, 17)],
        ]

    def _checked(self, reply: Reply, *statuses: int) -> Reply:
        if reply.status == 503 and "Retry-After" in reply.headers:
            raise Retry
        expect(reply.status in statuses, reply)
        return reply

    def _get(self, route: str, status: int = 200) -> Reply:
        return self._checked(self.gateway.rest(stranger()).get(route), status)

    def _rpc(self, method: str, request: bytes = b"", user: str | None = None) -> list[bytes]:
        """Return what the reply has in its first field."""
        try:
            reply = ipc.call(self.gateway.addresses["rpc"], user or stranger(), method, request)
        except ipc.Thrown as thrown:
            # An RM's own exception passes unchanged, and `error` makes members throw this one.
            if thrown.args[0] in RETRIED or thrown.args[1] == "A simulated fault":
                raise Retry from thrown
            raise
        return decode(reply)[1]

    def _expect_steady_jobs(self, ids: list[str]) -> None:
        expect(len(ids) == len(set(ids)), ("listed twice", ids))
        expect(self.steady.keys() <= set(ids), ("not listed", self.steady.keys() - set(ids)))

    def _expect_killed_once(self, id_: str) -> None:
        replies = [member.get(f"apps/{id_}/state") for member in self.members.values()]
        states = [reply.json()["state"] for reply in replies if reply.status != 404]
        expect(states == ["KILLED"], (id_, states))

    def rest_metrics(self) -> None:
        reply = self._get("metrics")
        expect(reply.json()["clusterMetrics"]["totalNodes"] == nodes_in(reply), reply)

    def rpc_metrics(self) -> None:
        counts = decode(self._rpc("getClusterMetrics")[0])
        expect(counts[1][0] in TOTALS, counts)

    def nodes_as_xml(self) -> None:
        reply = self._checked(self.gateway.rest(stranger()).get("nodes", accept=XML), 200)
        expect(reply.body.count(b"<node>") == nodes_in(reply), reply)

    def rest_list(self) -> None:
        reply = self._get(f"apps?states=RUNNING&nonce={random.getrandbits(40)}")
        self._expect_steady_jobs([app["id"] for app in reply.json()["apps"]["app"]])

    def rpc_list(self) -> None:
        reports = self._rpc("getApplications", encode({2: RUNNING}))
        self._expect_steady_jobs([id_text(decode(report)[1][0]) for report in reports])

    def rest_poll(self) -> None:
        id_, home = random.choice(list(self.steady.items()))
        reply = self._get(f"apps/{id_}")
        app = reply.json()["app"]
        seen = (app["id"], app["state"], reply.headers["Heddle-Cluster"])
        expect(seen == (id_, "RUNNING", home), reply)

    def rpc_poll(self) -> None:
        id_ = random.choice(list(self.steady))
        report = decode(self._rpc("getApplicationReport", encode({1: id_message(id_)}))[0])
        expect((id_text(report[1][0]), report[8]) == (id_, [RUNNING]), report)

    def unknown_id(self) -> None:
        self._get(f"apps/application_{random.getrandbits(32)}_1", 404)

    def rest_job(self) -> None:
        rest = self.gateway.rest(stranger())

        def send(method: str, route: str, body: object, *statuses: int) -> Reply:
            def once() -> Reply:
                reply = rest.send(method, route, body)
                if reply.status == 500 and b"A simulated fault" in reply.body:
                    raise Retry
                return self._checked(reply, *statuses)

            return insist(once)

        id_ = send("POST", "apps/new-application", None, 200).json()["application-id"]
        job = {"application-id": id_, "queue": "default", "resource": {"memory": 1024, "vCores": 1}}
        home = send("POST", "apps", job, 202).headers["Heddle-Cluster"]
        expect(self.members[home].get(f"apps/{id_}").status == 200, (id_, "is not on", home))
        send("PUT", f"apps/{id_}/state", {"state": "KILLED"}, 200, 202)
        reply = send("GET", f"apps/{id_}/state", None, 200)
        expect(reply.json()["state"] == "KILLED", reply)
        self._expect_killed_once(id_)

    def rpc_job(self) -> None:
        user = stranger()

        def send(method: str, request: bytes) -> list[bytes]:
            return insist(lambda: self._rpc(method, request, user))

        id_ = send("getNewApplication", b"")[0]
        job = encode({1: id_, 3: "default", 5: encode({5: "true"}), 9: encode({1: 1024, 2: 1})})
        send("submitApplication", encode({1: job}))
        send("forceKillApplication", encode({1: id_}))
        report = decode(send("getApplicationReport", encode({1: id_}))[0])
        expect(report[8] == [KILLED], report)
        self._expect_killed_once(id_text(id_))

    def rude(self) -> None:
        """Leave in the middle of a request, or without reading its answer."""
        target = self.gateway.rest(stranger()).target("apps")
        request = f"GET {target} HTTP/1.1\r\nHost: soak\r\n\r\n".encode()
        listener, sent = random.choice(
            [("http", request), ("http", request[:20]), ("rpc", b"hrpc"), ("scheduler", b"hrpc")]
        )
        port = int(self.gateway.addresses[listener].rpartition(":")[2])
        with socket.create_connection((HOST, port)) as link:
            link.sendall(sent)
            time.sleep(random.uniform(0, 3))

    def fault(self) -> None:
        member = random.choice(list(self.members.values()))
        member.call("PUT", "/sim/fault", random.choice(FAULTS))
        time.sleep(random.uniform(0.5, 4))
        member.call("DELETE", "/sim/fault")
