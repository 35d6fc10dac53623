"""How Heddle's cost grows at ten times the size: with ten times the members, and with larger ones.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/scale.py

The members are built-in clusters. Prints Markdown tables. It needs wrk, and takes 2 minutes.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from lab.gateway import Gateway, Server
from lab.ports import HOST
from lab.usage import Usage
from lab.waiting import LabError
from load import Document, Listing, Load, cost, wrong_at

NODES, RUNNING, FINISHED = 1000, 300, 2000
# The number of members, and how many times the usual size each is.
SHAPES = {"3 members": (3, 1), "30 members": (30, 1), "3 members, each 10 times as large": (3, 10)}
SECONDS, POLLING_SECONDS = 1, 10


def start_members(folder: Path, count: int, scale: int, cleanup: ExitStack) -> list[Server]:
    def start(number: int) -> Server:
        flags = [f"--nodes=m{number}w[1-{scale * NODES}]= res=131072:64", f"--http={HOST}:0"]
        flags += [f"--running={scale * RUNNING}", f"--finished={scale * FINISHED}"]
        member = Server(folder / f"m{number}", ["sim", *flags])
        cleanup.callback(member.kill)
        return member

    return [start(number) for number in range(count)]


def measure(folder: Path, shape: str, cleanup: ExitStack) -> str:
    """Print the shape's costs, and return the row about its latency."""
    count, scale = SHAPES[shape]
    # A member stalls while it writes a long list. The polled one has none, so a delay is Heddle's.
    quiet = Server(
        folder / "quiet", ["sim", f"--http={HOST}:0", "--nodes=q= res=4096:4", "--running=1"]
    )
    cleanup.callback(quiet.kill)
    members = [quiet, *start_members(folder, count, scale, cleanup)]
    flags = [f"--cluster={each.folder.name}={each.addresses['http']}" for each in members]
    gateway = Gateway(folder, flags)
    cleanup.callback(gateway.kill)
    address, usage, size = gateway.addresses["http"], Usage(gateway.process.pid), count * scale
    app = members[0].rest().apps()[0]["id"]
    report = Document(address, f"apps/{app}", f'"id":"{app}"')
    everything = Listing(address, "apps", b'"finalStatus"', size * (RUNNING + FINISHED) + 1)
    loads: list[Load] = [
        report,
        Document(address, "metrics", f'"totalNodes":{size * NODES + 1},'),
        Document(address, "scheduler", '"queuePath":"root.default"'),
        Listing(address, "apps?states=RUNNING", b'"finalStatus"', size * RUNNING + 1),
        Listing(address, "nodes", b'"nodeHostName"', size * NODES + 1),
        everything,
    ]
    costs = " | ".join(f"{cost(load, usage, ['admin'], SECONDS):,.2f}" for load in loads)
    print(
        f"| {shape} | {costs} | {everything.size / 1e6:.0f} | {usage.peak_megabytes()} |",
        flush=True,
    )

    direct = Document(members[0].addresses["http"], report.path, report.expected)
    with ThreadPoolExecutor(3) as pool:
        lists = pool.submit(everything, ["admin"] * 4, POLLING_SECONDS)
        polls = [pool.submit(each.timed, ["admin"], POLLING_SECONDS) for each in (report, direct)]
        through, straight = (poll.result() for poll in polls)
        figures = " | ".join(f"{t.median_ms:.2f} | {t.p99_ms:.1f}" for t in (through, straight))
    if wrong := wrong_at(address):
        raise LabError(f"wrong answers with {shape}: {wrong}")
    return f"| {shape} | {lists.result()} | {figures} |"


def main() -> None:
    print(
        "| Members | One application | Metrics | Scheduler | Running | Nodes | All applications |",
        end="",
    )
    print(" Their size, MB | Peak memory, MB |\n|---|" + "--:|" * 8)
    rows = []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
            rows.append(measure(Path(folder), shape, cleanup))
    print("\n| Members | Lists served meanwhile | Median, ms | p99, ms | Its RM, median | p99 |")
    print("|---|" + "--:|" * 5, *rows, sep="\n")


if __name__ == "__main__":
    main()
