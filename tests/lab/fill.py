"""Made-up nodes, applications, labels and reservations for a cluster without a NodeManager."""

import re
import time
from typing import Any

from lab.client import Client
from lab.cluster import Cluster
from lab.ports import free_ports
from lab.waiting import LabError, until

HOUR_MS = 3_600_000
# Fill.java's hosts that run no master start with this.
WORKERS = "127.1"


def fill(cluster: Cluster, nodes: int, running: int, finished: int) -> None:
    """Play nodes and masters over the real protocols. What they leave stays for a day."""
    if cluster.spec.nm:
        raise LabError(f"{cluster.name} has a NodeManager, which would run the made-up jobs")
    with free_ports() as ports:
        Client(cluster.conf).run("Fill", cluster.index, next(ports), nodes, running, finished)


def label(cluster: Cluster, names: list[str]) -> None:
    """Put each label on a made-up node of its own, where there is one."""
    rest = cluster.rest()
    labels = "".join(f"<nodeLabelInfo><name>{name}</name></nodeLabelInfo>" for name in names)
    rest.call("POST", "add-node-labels", f"<nodeLabelsInfo>{labels}</nodeLabelsInfo>")
    workers = sorted(node["id"] for node in rest.nodes() if node["id"].startswith(WORKERS))
    for node, name in zip(workers, names, strict=False):
        rest.call("POST", f"nodes/{node}/replace-labels?labels={name}")


def reservation(id_: str, name: str, starts_in_ms: int, containers: int = 1) -> dict[str, Any]:
    """Return a request for an hour of 1 GB containers in the queue `plan`."""
    arrival = int(time.time() * 1000) + starts_in_ms
    request = {
        "duration": HOUR_MS,
        "num-containers": containers,
        "min-concurrency": containers,
        "capability": {"memory": 1024, "vCores": 1},
    }
    definition = {
        "arrival": arrival,
        "deadline": arrival + HOUR_MS + 2000,  # a plan rounds times to whole seconds
        "reservation-name": name,
        "reservation-requests": {
            "reservation-request-interpreter": 0,
            "reservation-request": [request],
        },
    }
    return {"queue": "plan", "reservation-id": id_, "reservation-definition": definition}


def reserve(cluster: Cluster, name: str) -> None:
    """Book a reservation that starts in two days."""
    rest = cluster.rest("alice")
    issued = rest.send("POST", "reservation/new-reservation").body.decode()
    body = reservation(re.findall(r"reservation_\d+_\d+", issued)[0], name, 48 * HOUR_MS)
    if cluster.spec.since("3.5"):
        body = {"reservation-submission-context": body}
    # A plan learns of new nodes once a second, and refuses until then.
    until(lambda: rest.send("POST", "reservation/submit", body).status == 202, f"room for {name}")
