"""The dashboard over 100,000 applications and 10,000 nodes, on four built-in clusters.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/dashboard.py

Prints a Markdown table. It needs chromium, and takes about a minute.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from lab.browser import chromium, settle
from lab.gateway import Gateway
from lab.usage import Usage
from lab.waiting import LabError
from simulated import start_federation

MEMBERS, RUNS = 4, 5
SIZE = ["--running=2500", "--finished=22500"]
APPS, NODES = "/heddle/v1/applications", "/heddle/v1/nodes"
KEPT = "max_age=120"
READS = {
    "A page of applications, from the members": f"{APPS}?max_age=0",
    "A page from the kept list, sorted by name": f"{APPS}?{KEPT}&sort=name&offset=50000",
    "A search of the kept list": f"{APPS}?{KEPT}&q=etl+alice",
    "A page of nodes, from the members": f"{NODES}?max_age=0",
    "A page from the kept nodes": f"{NODES}?{KEPT}&sort=memory&offset=5000",
}


def report(name: str, gateway: Gateway, step: Callable[[], object]) -> None:
    usage, times = Usage(gateway.process.pid), []
    before = usage.cpu_seconds()
    for _ in range(RUNS):
        began = time.monotonic()
        step()
        times.append(time.monotonic() - began)
    cpu = (usage.cpu_seconds() - before) / RUNS
    print(
        f"| {name} | {1000 * statistics.median(times):.0f} ms | {1000 * cpu:.0f} ms |", flush=True
    )


def browse(gateway: Gateway) -> None:
    with chromium() as page:

        def load() -> None:
            page.goto(f"{gateway.rest().url}/cluster/apps?user.name=admin")
            settle(page)

        def press(key: str) -> None:
            page.keyboard.press(key)
            settle(page)

        report("In Chromium: loading the list", gateway, load)
        report("In Chromium: the next page", gateway, partial(press, "]"))
        press("/")
        letters = iter("alice")
        report("In Chromium: a key of a search", gateway, lambda: press(next(letters)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        gateway = start_federation(Path(folder), MEMBERS, 2500, SIZE, cleanup)
        rest = gateway.rest()
        totals = [rest.read(route)["total"] for route in (APPS, NODES)]
        if totals != [100_000, 10_000]:
            raise LabError(f"it lists {totals} applications and nodes")
        print("| Step | Median time | Gateway's CPU |\n|---|--:|--:|")
        for name, route in READS.items():
            report(name, gateway, partial(rest.read, route))
        browse(gateway)
        print(f"\nThe gateway's peak memory: {Usage(gateway.process.pid).peak_megabytes()} MB\n")
        report("For comparison, an RM's whole list", gateway, partial(rest.get, "apps"))


if __name__ == "__main__":
    main()
