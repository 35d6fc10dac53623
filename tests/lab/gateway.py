"""A running `heddle` process."""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from lab.cluster import Cluster
from lab.ports import HOST
from lab.rest import Rest
from lab.waiting import LabError, until

REPOSITORY = Path(__file__).resolve().parents[2]
LISTENERS = ("http", "rpc", "scheduler")


def heddle_binary() -> Path:
    binary = Path(os.environ.get("HEDDLE_BIN", REPOSITORY / "target" / "debug" / "heddle"))
    if not binary.exists():
        raise LabError(f"{binary} is missing: run `cargo build`, or set HEDDLE_BIN")
    return binary.resolve()


def heddle(
    *arguments: object, environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a `heddle` command to its end."""
    command = [str(heddle_binary()), *map(str, arguments)]
    return subprocess.run(
        command,
        env=os.environ | (environment or {}),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def members(clusters: Iterable[Cluster]) -> str:
    """Return the part of a Heddle config that names these clusters."""
    return "".join(
        f"[clusters.{cluster.name}]\nresource_managers = {json.dumps(cluster.urls)}\n\n"
        for cluster in clusters
    )


class Server:
    """Any `heddle` command that prints a `listening` line. It runs and logs in `folder`."""

    def __init__(
        self,
        folder: Path,
        arguments: Iterable[object],
        environment: dict[str, str] | None = None,
        binary: Path | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "heddle.log"
        self.addresses: dict[str, str] = {}
        self._command = [str(binary or heddle_binary()), *map(str, arguments)]
        self._environment = os.environ | (environment or {})
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            line = until(lambda: self._listening_line(offset), f"a listening line in {self.log}")
            self.addresses = dict(word.split("=", 1) for word in line.split()[1:])
            until(self._ready, f"readiness; see {self.log}")
        except BaseException:
            self.kill()
            raise

    def _listening_line(self, offset: int) -> str | None:
        text = self.log.read_bytes()[offset:].decode(errors="replace")
        if self.process.poll() is not None:
            raise LabError(f"{self._command} ended with {self.process.returncode}:\n{text}")
        whole_lines = text.split("\n")[:-1]
        return next((line for line in whole_lines if line.startswith("listening ")), None)

    def _ready(self) -> bool:
        return True

    def rest(self, user: str | None = "admin") -> Rest:
        return Rest(self.addresses["http"], user)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Gateway(Server):
    """`heddle serve`. Only one that is given `ports` comes back on the same addresses."""

    def __init__(
        self,
        folder: Path,
        arguments: Iterable[object],
        ports: Iterable[int] = (0, 0, 0),
        environment: dict[str, str] | None = None,
        binary: Path | None = None,
    ) -> None:
        listeners = [
            f"--{name}={HOST}:{port}" for name, port in zip(LISTENERS, ports, strict=False)
        ]
        super().__init__(folder, ["serve", *listeners, *arguments], environment, binary)

    def _ready(self) -> bool:
        return self.rest(user=None).get("/readyz").status == 200
