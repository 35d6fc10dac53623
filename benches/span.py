"""What spanning gains for one job, and what it costs a gateway that carries thousands of masters.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/span.py

Members and masters are simulated, and each master sends a heartbeat a second. Prints Markdown
tables.
"""

import argparse
import json
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lab.gateway import Server, heddle_binary
from lab.rest import Rest
from lab.usage import Usage
from lab.waiting import LabError, until
from simulated import start_gateway, start_member, submit_job

NODES, SLOTS = 10, 8
# How many nodes each member has, and its epoch. The first is the home.
LAYOUTS = {
    "One member": [(NODES, 0)],
    "Three members, equal epochs": [(NODES, 0)] * 3,
    "Three members, different epochs": [(NODES, epoch) for epoch in range(3)],
    "One cluster with all their nodes": [(3 * NODES, 0)],
}
PATHS = ("Direct", "Byte relay", "Spanning")
# Between the last grant and the first heartbeat that counts.
SETTLE_SECONDS = 3


def start_members(
    folder: Path, layout: list[tuple[int, int]], slots: int, cleanup: ExitStack
) -> list[Server]:
    """Each node has room for `slots` containers."""
    return [
        start_member(
            folder / f"m{number}",
            [
                f"--nodes=w[1-{nodes}].m{number}= res={1024 * slots}:{slots}",
                f"--set=yarn.resourcemanager.epoch={epoch}",
                "--set=yarn.scheduler.capacity.maximum-am-resource-percent=1",
            ],
            cleanup,
        )
        for number, (nodes, epoch) in enumerate(layout)
    ]


def start_front(folder: Path, sims: list[Server], cleanup: ExitStack) -> Server:
    """Jobs go to the first member, and span if there are others."""
    config = '[[routes]]\nname = "all"\nto = ["m0"]\n'
    if lenders := ", ".join(f"{sim.folder.name} = 1" for sim in sims[1:]):
        config += f"span = true\nspan_weights = {{ {lenders} }}\n"
    return start_gateway(folder / "gateway", sims, config, cleanup)


class Masters:
    """Jobs that are submitted to `front`, and the process that plays their masters."""

    def __init__(self, front: Server, home: Server, count: int) -> None:
        self.front = front
        apps = [submit_job(front.rest(), "bench", 1024, "master=external") for _ in range(count)]
        control = Rest(home.addresses["control"], None)
        self.tokens = front.folder / "tokens.json"
        self.tokens.write_bytes(b"".join(control.get(f"/sim/apps/{a}/token").body for a in apps))

    def start(self, tasks: int, seconds: int, cleanup: ExitStack) -> None:
        command = [str(heddle_binary()), "sim", "masters", f"--tasks={tasks}"]
        command += [f"--task-time={seconds}s", f"--scheduler={self.front.addresses['scheduler']}"]
        with self.tokens.open() as tokens:
            self.process = subprocess.Popen(command, stdin=tokens, stdout=subprocess.PIPE)
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)

    def results(self) -> list[Any]:
        results = [json.loads(line) for line in self.process.communicate()[0].splitlines()]
        if self.process.returncode:
            raise LabError(f"masters failed: {[it['error'] for it in results if it['error']][:5]}")
        return results


def containers(sims: list[Server]) -> int:
    return sum(sim.rest().read("metrics")["clusterMetrics"]["containersAllocated"] for sim in sims)


def one_job(folder: Path, tasks: int, seconds: int) -> None:
    """The layouts run side by side, since they mostly wait."""
    with ExitStack() as cleanup:
        jobs = {}
        for number, (name, layout) in enumerate(LAYOUTS.items()):
            sims = start_members(folder / str(number), layout, SLOTS, cleanup)
            front = start_front(folder / str(number), sims, cleanup) if sims[1:] else sims[0]
            jobs[name] = Masters(front, sims[0], 1), sims
        for job, _ in jobs.values():
            job.start(tasks, seconds, cleanup)
        took = {name: job.results()[0]["seconds"] for name, (job, _) in jobs.items()}
        every = [sim for _, sims in jobs.values() for sim in sims]
        until(lambda: containers(every) == 0, "the last container to end")
    print(f"| {tasks} tasks of {seconds} s | Duration | Times sooner |\n|---|--:|--:|")
    for name, duration in took.items():
        print(f"| {name} | {duration:.1f} s | {took['One member'] / duration:.2f} |", flush=True)


def heartbeats(folder: Path, path: str, count: int, seconds: int) -> str:
    """Each master holds one container for `seconds`. Measure while all of them do."""
    with ExitStack() as cleanup:
        # Where jobs are to span, their masters fill the home.
        layout, slots = ([(count, 0), (count, 1)], 1) if path == "Spanning" else ([(count, 0)], 2)
        sims = start_members(folder, layout, slots, cleanup)
        front = sims[0] if path == "Direct" else start_front(folder, sims, cleanup)
        masters, usage = Masters(front, sims[0], count), Usage(front.process.pid)
        started = time.time()
        masters.start(1, seconds, cleanup)
        what = "every master to hold a container; raise --hold"
        until(lambda: containers(sims) == 2 * count, what, seconds - 2 * SETTLE_SECONDS)
        ready = time.time() - started
        time.sleep(SETTLE_SECONDS)
        first, cpu = time.time(), usage.cpu_seconds()
        time.sleep(started + seconds - first)
        last, cpu = time.time(), usage.cpu_seconds() - cpu
        beats = (beat for result in masters.results() for beat in result["heartbeats"])
        trips = [1000 * trip for sent, trip in beats if first <= sent < last]
        until(lambda: containers(sims) == 0, "the last container to end")
        cost = f"{1000 * cpu / len(trips):.3f} ms | {usage.peak_megabytes()} MB"
    percentiles = statistics.quantiles(trips, n=100)
    delay = f"{percentiles[49]:.2f} ms | {percentiles[98]:.1f} ms"
    return f"| {path} | {ready:.1f} s | {delay} | {'|' if path == 'Direct' else cost} |"


def changing_heartbeats(folder: Path, path: str, count: int) -> str:
    """Tasks are shorter than a heartbeat, so each call or reply has a change of containers."""
    with ExitStack() as cleanup:
        layout = [(1, 0), (SLOTS, 1)] if path == "Spanning" else [(1 + SLOTS, 0)]
        sims = start_members(folder, layout, 1, cleanup)
        front = sims[0] if path == "Direct" else start_front(folder, sims, cleanup)
        master = Masters(front, sims[0], 1)
        master.start(count, 0, cleanup)
        trips = [1000 * trip for _, trip in master.results()[0]["heartbeats"]]
    return f"| {path} | {len(trips)} | {statistics.median(trips):.2f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure jobs that span members.")
    # Three times what one member runs beside the master.
    parser.add_argument("--tasks", type=int, default=3 * (NODES * SLOTS - 1), help="0 skips this")
    parser.add_argument("--task-seconds", type=int, default=60)
    parser.add_argument("--masters", type=int, default=2000, help="0 skips this")
    parser.add_argument("--hold", type=int, default=60, help="seconds that each holds a container")
    parser.add_argument("--short-tasks", type=int, default=160, help="0 skips this")
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        if arguments.tasks:
            one_job(Path(name), arguments.tasks, arguments.task_seconds)
        if arguments.masters:
            print(
                f"\n| {arguments.masters} masters | All have a container in | Median round trip "
                "| 99th percentile | Gateway's CPU for a heartbeat | Its peak memory |"
            )
            print("|---|--:|--:|--:|--:|--:|")
            for path in PATHS:
                row = heartbeats(Path(name) / path, path, arguments.masters, arguments.hold)
                print(row, flush=True)
        if arguments.short_tasks:
            print(
                "\n| One master with short tasks | Heartbeats | Median round trip |\n|---|--:|--:|"
            )
            for path in PATHS:
                folder = Path(name) / "short" / path
                print(changing_heartbeats(folder, path, arguments.short_tasks), flush=True)


if __name__ == "__main__":
    main()
