"""Clients that repeat one REST or RPC call, and check the answers."""

import gzip
import http.client
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from lab.client import Client
from lab.rest import API, JSON, Rest
from lab.usage import Usage
from lab.waiting import LabError

ONE_USER = ["admin"] * 8
EIGHT_USERS = [f"user{number}" for number in range(8)]
# Clocks in an answer change its length a little. A missing cluster changes it by a third.
SIZE_TOLERANCE = 0.02
MOST_ROUNDS = 8
# Silence for this long counts as a wrong answer.
TIMEOUT_SECONDS = 45
# Wrong answers, by address and path. A peer's must not end the run.
WRONG = Counter[tuple[str, str]]()

# Keeps a client busy for each of some users, for some seconds. Returns the number of answers.
Load = Callable[[Sequence[str], float], int]


def cost(load: Load, usage: Usage, users: Sequence[str], seconds: float) -> float:
    """CPU milliseconds for each answer in the best round. Rounds go on while they gain a tenth."""
    rounds: list[float] = []
    while len(rounds) < 2 or (len(rounds) < MOST_ROUNDS and rounds[-1] < 0.9 * min(rounds[:-1])):
        before = usage.cpu_seconds()
        answers = load(users, seconds)
        rounds.append(1000 * (usage.cpu_seconds() - before) / answers)
    return min(rounds)


def wrong_at(address: str) -> dict[str, int]:
    return {path: wrong for (at, path), wrong in (+WRONG).items() if at == address}


@dataclass(frozen=True)
class Timings:
    answers: int
    median_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Document:
    """A short answer, polled by wrk. Each must hold the `expected` text."""

    address: str
    path: str
    expected: str

    def timed(self, users: Sequence[str], seconds: float) -> Timings:
        distinct = sorted(set(users))
        command = ["wrk", f"-t{len(distinct)}", f"-c{len(users)}", f"-d{max(1, round(seconds))}s"]
        command += ["--timeout=60s", "-s", str(Path(__file__).with_suffix(".lua"))]
        path = self.path if self.path.startswith("/") else f"{API}/{self.path}"
        command += [f"http://{self.address}{path}", self.expected, *distinct]
        last_line = subprocess.check_output(command, text=True).splitlines()[-1]
        answers, wrong, median, p99 = map(float, last_line.split())
        if wrong >= answers:
            raise LabError(f"{self}: no answer was right")
        WRONG[self.address, self.path] += int(wrong)
        return Timings(int(answers), median / 1000, p99 / 1000)

    def __call__(self, users: Sequence[str], seconds: float) -> int:
        return self.timed(users, seconds).answers


@dataclass(frozen=True)
class Listing:
    """A long answer. Each must have `elements` of `key`, or in a crowd at least the right size.

    Unlike wrk, these clients await the requests that are in flight when the time is up.
    """

    address: str
    path: str
    key: bytes
    elements: int
    gzip: bool = False

    @cached_property
    def size(self) -> int:
        """The bytes of one answer on the wire."""
        headers = {"Accept-Encoding": "gzip"} if self.gzip else {}
        return len(Rest(self.address).send("GET", self.path, headers=headers).body)

    def __call__(self, users: Sequence[str], seconds: float) -> int:
        right, wrong = self.counted(users, seconds)
        if not right:
            raise LabError(f"{self}: no answer was right")
        return right + wrong

    def counted(self, users: Sequence[str], seconds: float) -> tuple[int, int]:
        """The numbers of right and of wrong answers."""
        end, every = time.monotonic() + seconds, 1 if len(users) <= len(ONE_USER) else 64
        with ThreadPoolExecutor(len(users)) as pool:
            clients = pool.map(lambda n: self._poll(users[n], end, n, every), range(len(users)))
            verdicts = [verdict for client in clients for verdict in client]
        WRONG[self.address, self.path] += verdicts.count(False)
        return verdicts.count(True), verdicts.count(False)

    def _poll(self, user: str, end: float, number: int, every: int) -> list[bool]:
        verdicts: list[bool] = []
        headers = {"Accept": JSON, "Accept-Encoding": "gzip" if self.gzip else "identity"}
        target = Rest(self.address, user).target(self.path)
        connection = http.client.HTTPConnection(self.address, timeout=TIMEOUT_SECONDS)
        with closing(connection):
            for turn in count(number):
                try:
                    connection.request("GET", target, None, headers)
                    reply = connection.getresponse()
                    is_right = self._count(reply) if turn % every == 0 else self._weigh(reply)
                except (OSError, http.client.HTTPException):
                    return [*verdicts, False]
                verdicts.append(reply.status == 200 and is_right)
                if time.monotonic() > end:
                    break
        return verdicts

    def _count(self, reply: http.client.HTTPResponse) -> bool:
        body = gzip.decompress(reply.read()) if self.gzip else reply.read()
        return body.count(self.key) == self.elements

    def _weigh(self, reply: http.client.HTTPResponse) -> bool:
        size, buffer = 0, bytearray(1 << 19)
        while read := reply.readinto(buffer):
            size += read
        return abs(size - self.size) <= SIZE_TOLERANCE * self.size


@dataclass(frozen=True)
class RpcClients:
    """Hadoop's own client, in one JVM that stays warm."""

    process: subprocess.Popen[str]

    def load(self, address: str, call: str) -> Load:
        """RpcLoad.java describes `call`."""

        def poll(users: Sequence[str], seconds: float) -> int:
            assert self.process.stdin
            assert self.process.stdout
            print(address, call, seconds, *users, file=self.process.stdin, flush=True)
            if not (line := self.process.stdout.readline()):
                raise LabError(f"the RPC clients failed on {call} at {address}")
            return int(line)

        return poll


@contextmanager
def rpc_clients(conf: Path) -> Iterator[RpcClients]:
    client, pipe = Client(conf), subprocess.PIPE
    command, environment = client.command("RpcLoad"), client.environment()
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield RpcClients(process)
        finally:
            process.kill()
