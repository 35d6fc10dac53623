"""One long-running process of a lab."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lab.ports import HOST, listening
from lab.waiting import LabError, until


def _identity(pid: int) -> str | None:
    """A process id with its start time, which tells it from a later process with the same id."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    # The main thread is a zombie before the others have gone and closed the sockets.
    ended = fields[0] == "Z" and fields[17] == "1"
    return None if ended else f"{pid} {fields[19]}"


def _descendants(pid: int) -> list[int]:
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [each for child in children for each in (child, *_descendants(child))]


@dataclass(frozen=True)
class Daemon:
    """It outlives the process that starts it, and is found again through a file in `folder`."""

    name: str
    folder: str
    command: list[str]
    environment: dict[str, str]
    port: int
    host: str = HOST

    @property
    def log(self) -> Path:
        return Path(self.folder, f"{self.name}.log")

    @property
    def _pid_file(self) -> Path:
        return Path(self.folder, f"{self.name}.pid")

    @property
    def pid(self) -> int | None:
        if not self._pid_file.exists():
            return None
        identity = self._pid_file.read_text()
        pid = int(identity.split()[0])
        return pid if _identity(pid) == identity else None

    def launch(self) -> None:
        if self.pid:
            return
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ | self.environment,
                start_new_session=True,
            )
        self._pid_file.write_text(_identity(process.pid) or "0")

    def await_(self, ready: Callable[[], object]) -> None:
        def probe() -> object:
            if not self.pid:
                raise LabError(f"{self.name} ended:\n{self.log.read_text()[-3000:]}")
            return ready()

        until(probe, f"{self.name} to start; see {self.log}")

    def start(self) -> None:
        self.launch()
        self.await_(lambda: listening(self.port, self.host))

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            os.kill(pid, number)

    def kill(self) -> None:
        """End the daemon with SIGKILL, and a NodeManager's containers with it."""
        if pid := self.pid:
            for each in [pid, *_descendants(pid)]:
                with suppress(ProcessLookupError):
                    os.kill(each, signal.SIGKILL)
            until(lambda: not self.pid, f"{self.name} to end")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """While frozen, the daemon's ports accept connections and answer nothing."""
        self.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send(signal.SIGCONT)
