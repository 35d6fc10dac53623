#!/usr/bin/env python3
"""Install Heddle from the checkout, its crates and Git, and run each demo outside the checkout."""

import argparse
import os
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

from lab.gateway import REPOSITORY, Server
from lab.ports import HOST
from lab.waiting import TIMEOUT_SECONDS, LabError


def run(folder: Path, line: str, *more: object) -> None:
    print("$", line, *more, flush=True)
    subprocess.run([*line.split(), *map(str, more)], cwd=folder, check=True)


def from_checkout(_: Path, options: list[object]) -> None:
    run(REPOSITORY, "cargo install --locked --path .", *options)


def from_crate(scratch: Path, options: list[object]) -> None:
    """The packages that would be published. Unpacked copies stand in for a registry."""
    package = "cargo package --locked --no-verify --allow-dirty --workspace"
    run(REPOSITORY, f"{package} --exclude heddle-fuzz --exclude recordings --target-dir", scratch)
    folders: dict[str, Path] = {}
    for crate in (scratch / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(scratch, filter="data")
        folders[crate.stem.rpartition("-")[0]] = scratch / crate.stem
    # A crate's files are dated 2006, so any earlier build would pass for theirs.
    for file in scratch.glob("heddle-*/**/*"):
        file.touch()
    gateway = folders.pop("heddle-router")
    patches = [f'--config=patch.crates-io.{name}.path="{path}"' for name, path in folders.items()]
    run(gateway, "cargo install --path .", *patches, *options)


def from_git(scratch: Path, options: list[object]) -> None:
    """The last commit."""
    run(scratch, "git clone --quiet --bare", REPOSITORY, "heddle.git")
    run(scratch, "cargo install --locked --git", (scratch / "heddle.git").as_uri(), *options)


def check_demo(binary: Path, folder: Path) -> None:
    os.environ["HEDDLE_BIN"] = str(binary)
    demo = Server(folder, ["demo", f"--http={HOST}:0"])
    try:
        clusters = demo.rest().read("/heddle/v1/clusters")["clusters"]
        nodes, page = demo.rest().nodes(), demo.rest().get("/cluster", accept="text/html")
        demo.process.send_signal(signal.SIGINT)
        status = demo.process.wait(TIMEOUT_SECONDS)
    finally:
        demo.kill()
    if len(clusters) != 3 or not nodes or page.status != 200 or status != 0:
        raise LabError(f"{clusters=} {len(nodes)=} {page.status=} {status=}")
    print(f"{binary} demo: {len(clusters)} clusters, {len(nodes)} nodes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--debug", action="store_true", help="build without optimization")
    parser.add_argument(
        "--target-dir", type=Path, help="a build folder whose dependencies to reuse"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        target = (args.target_dir or Path(temporary, "target")).resolve()
        for install in (from_checkout, from_crate, from_git):
            scratch = Path(temporary, install.__name__)
            scratch.mkdir()
            profile = ["--debug"] if args.debug else []
            install(scratch, ["--root", scratch / "root", "--target-dir", target, *profile])
            # The binary must not need its sources.
            binary = (scratch / "root/bin/heddle").rename(f"{scratch}-heddle")
            run(Path(temporary), "rm -rf", scratch)
            check_demo(binary, scratch)


if __name__ == "__main__":
    main()
