"""CPU time for each REST request: Heddle beside Hadoop's Router, over the same three clusters.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/router.py

Prints a Markdown table. It takes about a quarter of an hour on two cores.
"""

import argparse
import http.client
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from lab.cluster import Spec
from lab.create import Options, create
from lab.fill import fill
from lab.gateway import Gateway, heddle_binary, members
from lab.lab import Lab
from lab.rest import JSON, Rest
from lab.usage import Usage
from lab.waiting import LabError, until

CALLS = ("apps/{id}", "metrics", "scheduler", "nodes", "apps?states=RUNNING", "apps")
CLIENTS = (8, 1)
NODES, RUNNING, FINISHED = 1000, 300, 2000
WARM_UP_SECONDS = 20
MOST_ROUNDS = 10


@dataclass(frozen=True)
class Target:
    rest: Rest
    usage: Usage

    def poll(self, path: str, end: float) -> int:
        """Repeat a request on one connection until `end`, and return how often."""
        count = 0
        with closing(http.client.HTTPConnection(self.rest.address, timeout=300)) as connection:
            while time.monotonic() < end:
                connection.request("GET", self.rest.target(path), headers={"Accept": JSON})
                reply = connection.getresponse()
                body = reply.read()
                if reply.status != 200 or "Heddle-Missing" in reply.headers:
                    raise LabError(f"{path}: {reply.status} {reply.headers} {body[:300]!r}")
                count += 1
        return count

    def round(self, path: str, clients: int, seconds: float) -> float:
        """Return CPU milliseconds for each request. Requests in flight at the end are awaited."""
        before, end = self.usage.cpu_seconds(), time.monotonic() + seconds
        with ThreadPoolExecutor(clients) as pool:
            count = sum(pool.map(lambda _: self.poll(path, end), range(clients)))
        return 1000 * (self.usage.cpu_seconds() - before) / count

    def cost(self, path: str, clients: int, seconds: float) -> float:
        """Return the best round, going on while a JIT compiler still gains a tenth."""
        rounds = [self.round(path, clients, seconds)]
        while len(rounds) < MOST_ROUNDS:
            rounds.append(self.round(path, clients, seconds))
            if rounds[-1] > 0.9 * min(rounds[:-1]):
                break
        return min(rounds)


def filled_lab(folder: Path) -> Lab:
    lab = create(folder, [Spec(name) for name in "abc"], Options(router=True, jvm_tuning=""))
    try:
        for cluster in lab.clusters.values():
            fill(cluster, NODES, RUNNING, FINISHED)
        # For five minutes, the Router keeps the clusters that had reported when it started.
        lab.daemons["router"].kill()
        lab.daemons["router"].start()
    except BaseException:
        lab.down()
        raise
    return lab


def application_of(lab: Lab, router: Rest) -> str:
    """Submit through the Router, which finds only what it placed itself."""
    app = str(lab.clusters["a"].rest().call("POST", "apps/new-application")["application-id"])
    job = {
        "application-id": app,
        "queue": "default",
        "resource": {"memory": 1024, "vCores": 1},
        "am-container-spec": {"commands": {"command": "true"}},
    }
    router.call("POST", "apps", job)
    until(lambda: router.read(f"apps/{app}")["app"]["state"] == "ACCEPTED", f"{app} to be accepted")
    return app


def compare(lab: Lab, router: Target, heddle: Target, seconds: float) -> None:
    app = application_of(lab, router.rest)
    for listing in (Rest.apps, Rest.nodes):
        ours, theirs = ({each["id"] for each in listing(t.rest)} for t in (heddle, router))
        if ours != theirs:
            raise LabError(f"the two disagree about {sorted(ours ^ theirs)[:5]}")
    for call in CALLS:
        router.round(call.format(id=app), max(CLIENTS), WARM_UP_SECONDS)
    print("| Request | Answer | Clients | Router, ms | Heddle, ms | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for call in CALLS:
        path = call.format(id=app)
        size = len(heddle.rest.get(path).body) / 1000
        for clients in CLIENTS:
            theirs_ms, ours_ms = (each.cost(path, clients, seconds) for each in (router, heddle))
            figures = f"{theirs_ms:,.2f} | {ours_ms:,.2f} | {theirs_ms / ours_ms:.1f}"
            print(f"| `{call}` | {size:,.0f} kB | {clients} | {figures} |", flush=True)
    theirs_mb, ours_mb = (each.usage.peak_megabytes() for each in (router, heddle))
    print(f"\nPeak memory: Router {theirs_mb} MB, Heddle {ours_mb} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=4, help="the length of a round")
    parser.add_argument("--lab", type=Path, help="keep the lab up in this folder, or reuse it")
    args = parser.parse_args()
    heddle_binary()  # fail before the long set-up
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder = args.lab or scratch / "lab"
        lab = Lab.open(folder) if folder.exists() else filled_lab(folder)
        if not args.lab:
            cleanup.callback(lab.down)
        (scratch / "heddle.toml").write_text(members(lab.clusters.values()))
        gateway = Gateway(scratch, ["--config", "heddle.toml"])
        cleanup.callback(gateway.kill)
        if not (router_pid := lab.daemons["router"].pid):
            raise LabError(f"the Router in {folder} is not running")
        router = Target(Rest(lab.router["http"]), Usage(router_pid))
        compare(lab, router, Target(gateway.rest(), Usage(gateway.process.pid)), args.seconds)


if __name__ == "__main__":
    main()
