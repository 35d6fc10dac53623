"""Mixed load through a gateway whose members keep failing. Every answer is checked.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/soak.py

Runs for 20 minutes, on a fraction of a core, and prints Markdown tables. Exits with 1 on a wrong
answer, if a kind of client is mostly refused, or if memory or descriptors grow.
"""

import argparse
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lab.gateway import Gateway, Server
from lab.ports import HOST
from lab.usage import Usage
from soak_clients import NODES, Clients, Retry

SIM = [
    *("sim", f"--http={HOST}:0", "--running=30", "--finished=300"),
    "--set=yarn.resourcemanager.max-completed-applications=300",
]
# Shorter than most faults, so that calls run into it.
CONFIG = "[limits]\nanswer_timeout = '2s'\n"
# Longer than the gateway keeps an idle connection to a member.
REST_SECONDS = 35
# What the gateway may still hold by then: the store's files, and connections for its health checks.
SPARE_DESCRIPTORS = 24


@dataclass
class Findings:
    answered: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    megabytes: list[int] = field(default_factory=list)
    descriptors: list[int] = field(default_factory=list)


@contextmanager
def site(folder: Path) -> Iterator[tuple[Gateway, dict[str, Server]]]:
    with ExitStack() as cleanup:
        sims = {}
        for name, count in NODES.items():
            sims[name] = Server(folder / name, [*SIM, f"--nodes={name}[1-{count}]= res=65536:32"])
            cleanup.callback(sims[name].kill)
        config = folder / "heddle.toml"
        config.write_text(CONFIG)
        members = [f"--cluster={name}={sim.addresses['http']}" for name, sim in sims.items()]
        gateway = Gateway(folder / "gateway", [f"--config={config}", *members])
        cleanup.callback(gateway.kill)
        yield gateway, sims


def load(clients: Clients, usage: Usage, seconds: float) -> Findings:
    """Run each client in a thread of its own, and sample the gateway every second."""
    findings, over, counting = Findings(), threading.Event(), threading.Lock()

    def repeat(client: Callable[[], None], pause: float) -> None:
        try:
            while not over.wait(pause):
                try:
                    client()
                    counts = findings.answered
                except Retry:
                    counts = findings.refused
                with counting:
                    counts[client.__name__] += 1
        finally:
            over.set()

    end, mix = time.monotonic() + seconds, clients.mix()
    with ThreadPoolExecutor(len(mix)) as pool:
        running = [pool.submit(repeat, client, pause) for client, pause in mix]
        try:
            while time.monotonic() < end and not over.wait(1):
                findings.megabytes.append(usage.megabytes())
                findings.descriptors.append(usage.descriptors())
        finally:
            over.set()
    for client in running:
        client.result()
    return findings


def report_clients(findings: Findings) -> Iterator[str]:
    """Print a table, and yield the problems in it."""
    print("| Client | Answered | Told to retry |\n|---|--:|--:|")
    for name in sorted(findings.answered | findings.refused):
        print(f"| {name} | {findings.answered[name]:,} | {findings.refused[name]:,} |")
        if findings.answered[name] < findings.refused[name]:
            yield f"{name} was mostly refused"


def report_growth(findings: Findings) -> Iterator[str]:
    """The same. The first quarter fills the caches, so the last is compared with the second."""
    print("\n| Median in quarter | 1 | 2 | 3 | 4 | Peak |\n|---|--:|--:|--:|--:|--:|")
    for name, samples, slack in [
        ("Memory, MB", findings.megabytes, 4),
        ("Descriptors", findings.descriptors, 50),
    ]:
        length = len(samples) // 4
        quarters = [statistics.median_high(samples[n * length :][:length]) for n in range(4)]
        print(f"| {name} | {' | '.join(map(str, quarters))} | {max(samples)} |")
        if quarters[3] > 1.1 * quarters[1] + slack:
            yield f"{name} grew from {quarters[1]} to {quarters[3]}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=20, help="the length of the load")
    seconds = max(4, 60 * parser.parse_args().minutes)
    with tempfile.TemporaryDirectory() as folder, site(Path(folder)) as (gateway, sims):
        print(f"The logs are in {folder} while this runs.\n", flush=True)
        usage = Usage(gateway.process.pid)
        before = usage.descriptors()
        findings = load(Clients(gateway, sims), usage, seconds)
        time.sleep(REST_SECONDS)
        after = usage.descriptors()

        problems = [*report_clients(findings), *report_growth(findings)]
        processes = [gateway, *sims.values()]
        cpu = time.process_time() + sum(Usage(it.process.pid).cpu_seconds() for it in processes)
        print(f"\nDescriptors at rest: {before} before, {after} after.")
        print(f"CPU time: {usage.cpu_seconds():.0f} s for the gateway, {cpu:.0f} s in all.")
        if after > before + SPARE_DESCRIPTORS:
            problems.append("descriptors stayed open")
        if "panicked" in gateway.log.read_text(errors="replace"):
            problems.append("the gateway's log has a panic")
    sys.exit("Failed: " + "; ".join(problems) if problems else 0)


if __name__ == "__main__":
    main()
