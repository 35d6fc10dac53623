"""What one `heddle sim` needs to hold 10,000 nodes and 100,000 applications.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/sim.py

Prints a Markdown table, and exits with 1 if a peak reaches 500 MB. It takes about a minute.
"""

import http.client
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from lab.gateway import Server
from lab.ports import HOST
from lab.rest import JSON
from lab.usage import Usage
from lab.waiting import LabError

NODES, SUBMITS, MOST_MEGABYTES = 10_000, 5000, 500
# The size of a node, and how many applications are live and have ended.
CASES = {
    "none": ("131072:64", 0, 0),
    "10,000 running, 90,000 ended": ("131072:64", 10_000, 90_000),
    "100,000 running": ("131072:64", 100_000, 0),
    "100,000 in a full cluster": ("4096:4", 100_000, 0),
}


def count(sim: Server, route: str, key: bytes) -> int:
    """Read a whole list, and count its elements."""
    return sim.rest().get(route).body.count(key)


def submit_and_read(sim: Server) -> None:
    with closing(http.client.HTTPConnection(sim.addresses["http"])) as connection:
        for number in range(SUBMITS):
            id_ = f"application_7_{number:04}"
            job = json.dumps({"application-id": id_, "resource": {"memory": 1024, "vCores": 1}})
            for method, route, body in (("POST", "apps", job), ("GET", f"apps/{id_}", None)):
                connection.request(method, sim.rest().target(route), body, {"Content-Type": JSON})
                reply = connection.getresponse()
                text = reply.read()
                if reply.status not in (200, 202):
                    raise LabError(f"{route}: {reply.status} {text!r}")


def measure(name: str, folder: Path) -> int:
    size, live, ended = CASES[name]
    flags = [f"--nodes=w[1-{NODES}]= res={size}", f"--running={live}", f"--finished={ended}"]
    began = time.monotonic()
    sim = Server(folder, ["sim", f"--http={HOST}:0", *flags])
    try:
        start, usage = time.monotonic() - began, Usage(sim.process.pid)
        at_rest = usage.megabytes()
        listed = count(sim, "nodes", b'"nodeHostName"'), count(sim, "apps", b'"finalStatus"')
        if listed != (NODES, live + ended):
            raise LabError(f"{name}: it lists {listed} nodes and applications")
        before = usage.cpu_seconds()
        submit_and_read(sim)
        cost = 1000 * (usage.cpu_seconds() - before) / SUBMITS
        peak = usage.peak_megabytes()
        print(f"| {name} | {start:.1f} s | {at_rest} MB | {peak} MB | {cost:.2f} ms |", flush=True)
        return peak
    finally:
        sim.kill()


def main() -> None:
    print("| Applications | Start | Memory | Peak | CPU for a submit and a read |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        peaks = [measure(name, Path(folder)) for name in CASES]
    sys.exit(max(peaks) >= MOST_MEGABYTES)


if __name__ == "__main__":
    main()
