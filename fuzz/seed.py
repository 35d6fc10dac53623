#!/usr/bin/env python3
"""Fills fuzz/corpus with what real ResourceManagers sent and were sent."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
RECORDINGS = HERE.parent / "tests/recordings"
TARGETS = {"json": "json", "xml": "xml", "sent": "rpc", "received": "rpc"}
LARGEST = 8192


def samples() -> Iterator[tuple[str, bytes]]:
    """Each sample, with the target that reads it."""
    for suffix, target in TARGETS.items():
        for file in RECORDINGS.rglob(f"*.{suffix}"):
            yield target, file.read_bytes()
    for line in (RECORDINGS / "rest/3.4.2/conversation.jsonl").read_text().splitlines():
        exchange = json.loads(line)
        for body in (exchange["request"], exchange["answer"]):
            yield "xml" if body.startswith("<") else "json", body.encode()
    for line in (RECORDINGS / "capacity.jsonl").read_text().splitlines():
        properties = json.loads(line)["properties"]
        settings = "\n".join(f"{key}={value}" for key, value in properties.items())
        yield "capacity", settings.replace("yarn.scheduler.capacity.", "").encode()


def main() -> None:
    for seeds in (HERE / "seeds").iterdir():
        (HERE / "corpus" / seeds.name).mkdir(parents=True, exist_ok=True)
    for target, sample in samples():
        if len(sample) <= LARGEST:
            (HERE / "corpus" / target / hashlib.sha1(sample).hexdigest()).write_bytes(sample)


if __name__ == "__main__":
    main()
