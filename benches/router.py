"""Heddle beside Hadoop's Router, one ResourceManager and nginx, over the same three real clusters.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/router.py

Prints Markdown tables. It needs wrk and nginx, and takes about 25 minutes on two cores. With
`--baseline`, it compares this build with another one instead.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from lab.cluster import Spec
from lab.create import Options, create
from lab.daemon import Daemon
from lab.fill import fill
from lab.gateway import Gateway, heddle_binary, members
from lab.lab import Lab
from lab.ports import HOST, free_ports
from lab.rest import Rest
from lab.usage import Usage
from lab.waiting import LabError, until
from load import (
    EIGHT_USERS,
    ONE_USER,
    Document,
    Listing,
    Load,
    RpcClients,
    cost,
    rpc_clients,
    wrong_at,
)

NODES, RUNNING, FINISHED = 1000, 300, 2000
MERGED_BEANS = "Hadoop:service=ResourceManager,name=*Metrics,*"
MANY_USERS = [f"user{number}" for number in range(64)]
VIEW = '[view]\nuser = "admin"\n'
CROWD = ["admin"] * 256
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; proxy_temp_path proxy; proxy_buffering off; proxy_buffer_size 256k;
  proxy_buffers 8 256k; keepalive_requests 1000000;
  upstream rm {{ server {upstream}; keepalive 16; keepalive_requests 1000000; }}
  server {{
    listen {address};
    location / {{ proxy_pass http://rm; proxy_http_version 1.1; proxy_set_header Connection ""; }}
  }}
}}
"""


@dataclass(frozen=True)
class Target:
    usage: Usage
    http: str
    rpc: str | None = None
    clusters: int = 1

    def report(self, app: str) -> Document:
        return Document(self.http, f"apps/{app}", f'"id":"{app}"')

    def running(self) -> Listing:
        return Listing(self.http, "apps?states=RUNNING", b'"finalStatus"', self.clusters * RUNNING)

    def loads(self, app: str, clients: RpcClients) -> dict[str, Load]:
        nodes, running = self.clusters * NODES, self.clusters * RUNNING
        loads: dict[str, Load] = {
            "REST, one application": self.report(app),
            "REST metrics": Document(self.http, "metrics", f'"totalNodes":{nodes},'),
            "REST scheduler": Document(self.http, "scheduler", '"queuePath":"root.default"'),
            "REST running applications": self.running(),
            "REST nodes": Listing(self.http, "nodes", b'"nodeHostName"', nodes),
            "REST all applications": Listing(
                self.http, "apps", b'"finalStatus"', running + self.clusters * FINISHED + 1
            ),
        }
        if self.rpc:
            loads["RPC, one report"] = clients.load(self.rpc, app)
            loads["RPC metrics"] = clients.load(self.rpc, f"metrics={nodes}")
            loads["RPC running applications"] = clients.load(self.rpc, f"running={running}")
        return loads


def print_costs(targets: dict[str, Target], loads: dict[str, dict[str, Load]], span: float) -> None:
    print("| Call | One RM | nginx | Router | Heddle | Ratio | Router, 8 users | Heddle | Ratio |")
    print("|---|" + "--:|" * 8)
    for call in loads["Heddle"]:
        cells = [
            f"{cost(load, targets[name].usage, ONE_USER, span / 3):,.2f}" if load else ""
            for name, load in ((name, loads[name].get(call)) for name in ("RM", "nginx"))
        ]
        for users in (ONE_USER, EIGHT_USERS):
            theirs, ours = (
                cost(loads[name][call], targets[name].usage, users, span)
                for name in ("Router", "Heddle")
            )
            cells += [f"{theirs:,.2f}", f"{ours:,.3f}", f"{theirs / ours:.1f}"]
        print(f"| {call} | {' | '.join(cells)} |", flush=True)


def print_latency(targets: dict[str, Target], app: str) -> None:
    """The targets take turns, so that other work on the machine slows them alike."""
    rounds = [[each.report(app).timed(["admin"], 1) for each in targets.values()] for _ in range(5)]
    print("\n| One client, one application | Median, ms |\n|---|--:|")
    for name, timings in zip(targets, zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {statistics.median(each.median_ms for each in timings):.2f} |")


def print_members_cost(targets: dict[str, Target], lab: Lab, seconds: float) -> None:
    rms = [usage_of(lab.active_daemon(name)) for name in lab.clusters]
    print("\n| 64 users, the running list | The RMs' CPU for each, ms |\n|---|--:|")
    for name in ("Heddle", "Router"):
        before = sum(rm.cpu_seconds() for rm in rms)
        answers = targets[name].running()(MANY_USERS, seconds)
        spent = sum(rm.cpu_seconds() for rm in rms) - before
        print(f"| {name} | {1000 * spent / answers:.1f} |", flush=True)


def print_whole_list(targets: dict[str, Target]) -> None:
    def took(target: Target) -> float:
        began = time.monotonic()
        Rest(target.http).get("apps")
        return 1000 * (time.monotonic() - began)

    print("\n| One client, all applications | Median, ms |\n|---|--:|")
    for name in ("RM", "Heddle", "Router"):
        print(f"| {name} | {statistics.median(took(targets[name]) for _ in range(7)):.0f} |")


def print_crowd(targets: dict[str, Target], seconds: float) -> None:
    print("\n| 256 clients, the running list | Right answers a second | Failed |\n|---|--:|--:|")
    for name in ("Heddle", "RM", "Router"):
        listing = targets[name].running()
        _, start = listing.size, time.monotonic()
        right, wrong = listing.counted(CROWD, seconds)
        print(f"| {name} | {right / (time.monotonic() - start):.1f} | {wrong} |", flush=True)


def print_gzip(plain: Target, asking: Target, rm: Target, seconds: float) -> None:
    """`asking` is a gateway that asks its members for gzip."""
    print(
        "\n| The running list, 8 users | Answer, kB | Heddle, ms | One RM, ms |\n|---|--:|--:|--:|"
    )
    for name, gateway, listing in (
        ("No gzip", plain, plain.running()),
        ("Gzip toward clients", plain, replace(plain.running(), gzip=True)),
        ("Gzip from members", asking, asking.running()),
    ):
        ours, theirs = (cost(listing, each.usage, EIGHT_USERS, seconds) for each in (gateway, rm))
        print(f"| {name} | {listing.size / 1000:,.0f} | {ours:.1f} | {theirs:.0f} |", flush=True)


def print_jmx(heddle: Target, lab: Lab, seconds: float) -> None:
    """The bytes are those of the documents that the gateway reads from the members."""
    print("\n| Merged, 8 users | Members' kB | Heddle, ms | For each MB |\n|---|--:|--:|--:|")
    for name, path, asked, expected in (
        ("Scheduler", "scheduler", "scheduler", '"queuePath":"root.default"'),
        ("JMX", "/jmx", f"/jmx?qry={MERGED_BEANS}", f'"NumActiveNMs":{3 * NODES},'),
    ):
        size = sum(len(it.rest().send("GET", asked).body) for it in lab.clusters.values())
        took = cost(Document(heddle.http, path, expected), heddle.usage, EIGHT_USERS, seconds)
        print(f"| {name} | {size / 1000:,.0f} | {took:.2f} | {took / size * 1e6:.1f} |", flush=True)


def filled_lab(folder: Path) -> Lab:
    lab = create(folder, [Spec(name) for name in "abc"], Options(router=True, jvm_tuning=""))
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda it: fill(it, NODES, RUNNING, FINISHED), lab.clusters.values()))
        # For five minutes, the Router keeps the clusters that had reported when it started.
        lab.daemons["router"].kill()
        lab.daemons["router"].start()
    except BaseException:
        lab.down()
        raise
    return lab


def waiting_application(lab: Lab, router: Rest) -> str:
    """The one job that the Router placed, and can therefore find."""
    if waiting := router.apps("states=ACCEPTED"):
        return str(waiting[0]["id"])
    app = str(lab.clusters["a"].rest().call("POST", "apps/new-application")["application-id"])
    anyone_may_view = {"entry": [{"key": "VIEW_APP", "value": "*"}]}
    job = {
        "application-id": app,
        "queue": "default",
        "resource": {"memory": 1024, "vCores": 1},
        "am-container-spec": {"commands": {"command": "true"}, "application-acls": anyone_may_view},
    }
    router.call("POST", "apps", job)
    until(lambda: router.read(f"apps/{app}")["app"]["state"] == "ACCEPTED", f"{app} to be accepted")
    return app


def usage_of(daemon: Daemon) -> Usage:
    if not (pid := daemon.pid):
        raise LabError(f"{daemon.name} in {daemon.folder} is not running")
    return Usage(pid)


def start_heddle(
    folder: Path, config: str, cleanup: ExitStack, binary: Path | None = None
) -> Target:
    folder.mkdir()
    (folder / "heddle.toml").write_text(config)
    gateway = Gateway(folder, ["--config", "heddle.toml"], binary=binary)
    cleanup.callback(gateway.kill)
    return Target(
        Usage(gateway.process.pid), gateway.addresses["http"], gateway.addresses["rpc"], 3
    )


def start_nginx(folder: Path, upstream: str, cleanup: ExitStack) -> Target:
    port = next(cleanup.enter_context(free_ports()))
    (folder / "nginx.conf").write_text(NGINX.format(upstream=upstream, address=f"{HOST}:{port}"))
    nginx = Daemon("hop", str(folder), ["nginx", "-p", str(folder), "-c", "nginx.conf"], {}, port)
    cleanup.callback(nginx.kill)
    nginx.start()
    return Target(usage_of(nginx), f"{HOST}:{port}")


def compare(lab: Lab, scratch: Path, cleanup: ExitStack, args: argparse.Namespace) -> None:
    config = members(lab.clusters.values()) + VIEW
    heddle = start_heddle(scratch / "plain", config, cleanup)
    router = Target(usage_of(lab.daemons["router"]), lab.router["http"], lab.router["rpc"], 3)
    app = waiting_application(lab, Rest(router.http))
    home = Rest(heddle.http).get(f"apps/{app}").headers["Heddle-Cluster"]
    (rm,) = lab.clusters[home].rms
    targets = {
        "RM": Target(usage_of(lab.daemons[rm.daemon]), rm.http, rm.rpc),
        "nginx": start_nginx(scratch, rm.http, cleanup),
        "Router": router,
        "Heddle": heddle,
    }
    clients = cleanup.enter_context(rpc_clients(lab.clusters["a"].conf))
    loads = {name: target.loads(app, clients) for name, target in targets.items()}
    for load in loads["Router"].values():
        load(ONE_USER, args.warm_up)
    at_rest = heddle.usage.megabytes()
    for listing in (Rest.apps, Rest.nodes):
        ours, theirs = ({each["id"] for each in listing(Rest(t.http))} for t in (heddle, router))
        if ours != theirs:
            raise LabError(f"the two disagree about {sorted(ours ^ theirs)[:5]}")

    print_costs(targets, loads, args.seconds)
    print_jmx(heddle, lab, args.seconds)
    print_latency(targets, app)
    print_whole_list(targets)
    print_members_cost(targets, lab, 5 * args.seconds)
    asking = start_heddle(scratch / "gzip", config.replace("\n\n", "\ngzip = true\n\n"), cleanup)
    print_gzip(heddle, asking, targets["RM"], args.seconds)
    print_crowd(targets, 5 * args.seconds)
    now, peak = heddle.usage.megabytes(), heddle.usage.peak_megabytes()
    print(f"\nHeddle's memory: {at_rest} MB at rest, {peak} MB at the peak, {now} MB afterwards.")
    print(f"The Router's peak: {router.usage.peak_megabytes()} MB.")
    print("Wrong answers:", {name: wrong_at(each.http) for name, each in targets.items()})
    if wrong_at(heddle.http) or wrong_at(asking.http):
        raise LabError("Heddle gave wrong answers")


def compare_builds(lab: Lab, scratch: Path, cleanup: ExitStack, args: argparse.Namespace) -> None:
    """The builds take turns, so that the warm-up of the RMs helps them alike."""
    config = members(lab.clusters.values())
    old = start_heddle(scratch / "old", config, cleanup, args.baseline.resolve())
    new = start_heddle(scratch / "new", config, cleanup)
    app = waiting_application(lab, Rest(lab.router["http"]))
    clients = cleanup.enter_context(rpc_clients(lab.clusters["a"].conf))
    builds = [(each.usage, each.loads(app, clients)) for each in (old, new)]
    print("| Call | Baseline, one user | This build | Change | 8 users | This build | Change |")
    print("|---|" + "--:|" * 6)
    for call in builds[0][1]:
        cells = []
        for users in (ONE_USER, EIGHT_USERS):
            turns = [
                [cost(loads[call], usage, users, args.seconds) for usage, loads in builds]
                for _ in range(3)
            ]
            before, after = map(min, zip(*turns, strict=True))
            cells += [f"{before:,.3f}", f"{after:,.3f}", f"{after / before - 1:+.0%}"]
        print(f"| {call} | {' | '.join(cells)} |", flush=True)
    if wrong_at(new.http):
        raise LabError("Heddle gave wrong answers")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=3, help="the length of a round")
    parser.add_argument("--warm-up", type=float, default=67, help="the Router's seconds per call")
    parser.add_argument("--lab", type=Path, help="keep the lab up in this folder, or reuse it")
    parser.add_argument("--baseline", type=Path, help="another build of heddle, to compare with")
    args = parser.parse_args()
    heddle_binary()  # fail before the long set-up
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder = args.lab or scratch / "lab"
        lab = Lab.open(folder) if folder.exists() else filled_lab(folder)
        if not args.lab:
            cleanup.callback(lab.down)
        (compare_builds if args.baseline else compare)(lab, scratch, cleanup, args)


if __name__ == "__main__":
    main()
