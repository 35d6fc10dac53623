"""The view of 100,000 applications, and a month's usage from 5 million jobs on SQLite.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/history.py

Prints a Markdown table. It takes about two minutes, and 2 GB of disk.
"""

import sqlite3
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from lab.gateway import Gateway
from lab.usage import Usage
from lab.waiting import LabError, until
from simulated import start_federation

MEMBERS, ENDED, RUNNING, JOBS = 4, 24_750, 250, 5_000_000
MONTH_MS, HOUR_MS = 30 * 86_400_000, 3_600_000
# The rows that the gateway writes for jobs of 200 users, each with one queue, on four clusters.
FILL = f"""
    WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {JOBS})
    INSERT INTO heddle_usage
    SELECT 0, :first + i * {MONTH_MS} / {JOBS}, 'user' || (i % 200), 'root.q' || (i % 20),
        'old' || (i / 200 % 4), 'MADE-UP', '', 1, 4096000, 1000, 0 FROM n;
    INSERT INTO heddle_usage
    SELECT 1, finished / {HOUR_MS} * {HOUR_MS}, owner, queue, member, kind, tag,
        sum(jobs), sum(memory_seconds), sum(vcore_seconds), 0
    FROM heddle_usage WHERE level = 0 AND kind = 'MADE-UP' GROUP BY 2, 3, 4, 5, 6, 7
"""


def median_ms(gateway: Gateway, route: str) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        gateway.rest().read(route)
        times.append(time.monotonic() - began)
    return 1000 * statistics.median(times)


def jobs_in(gateway: Gateway) -> int:
    return sum(row["jobs"] for row in gateway.rest().read("/heddle/v1/usage")["usage"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        size = [f"--running={RUNNING}", f"--finished={ENDED}"]
        gateway = start_federation(Path(folder), MEMBERS, 100, size, cleanup)
        began, usage = time.monotonic(), Usage(gateway.process.pid)
        until(lambda: not gateway.rest().read("/heddle/v1/usage")["gaps"], "the history", 600)
        print(
            f"| Measure | Result |\n|---|--:|\n| Storing them | {time.monotonic() - began:.0f} s |"
        )
        if (stored := jobs_in(gateway)) != MEMBERS * ENDED:
            raise LabError(f"the history has {stored} jobs")
        store = Path(folder, "heddle.db")
        print(f"| The store, for each | {store.stat().st_size / stored / 1000:.1f} kB |")
        # The gateway returns freed memory at an interval.
        time.sleep(12)
        print(f"| Memory; at the peak | {usage.megabytes()} MB; {usage.peak_megabytes()} MB |")
        search = median_ms(gateway, "/heddle/v1/history?q=nothing-has-this")
        print(f"| A search that finds nothing | {search:.0f} ms |", flush=True)

        gateway.kill()
        with closing(sqlite3.connect(store)) as database, database:
            for statement in FILL.split(";"):
                database.execute(statement, {"first": int(time.time() * 1000) - MONTH_MS - HOUR_MS})
        gateway.start()
        if (summed := jobs_in(gateway)) != stored + JOBS:
            raise LabError(f"the usage has {summed} jobs")
        for key in ("user", "day"):
            took = median_ms(gateway, f"/heddle/v1/usage?by={key}&from=30d")
            print(f"| A month's usage by {key} | {took:.0f} ms |")


if __name__ == "__main__":
    main()
