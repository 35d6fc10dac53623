"""What a process uses, as Linux counts it."""

import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    pid: int

    def cpu_seconds(self) -> float:
        # The id of the process's clock, as clock_getcpuclockid(3) makes it. /proc has only ticks.
        return time.clock_gettime(~self.pid << 3 | 2)

    def megabytes(self) -> int:
        return self._status("VmRSS") // 1024

    def peak_megabytes(self) -> int:
        return self._status("VmHWM") // 1024

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def _status(self, key: str) -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition(f"{key}:")[2].split()[0])
