"""Ports for servers that cannot take port 0, or that must come back on the same port."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from lab.waiting import LabError

HOST = "127.0.0.1"
BLOCK = 125
# Below the ephemeral range, so that no outgoing connection takes the port of a stopped daemon.
BLOCK_STARTS = range(21_000, 25_000, BLOCK)

Ports = Iterator[int]


def listening(port: int, host: str = HOST) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def port_of(address: str) -> int:
    return int(address.rpartition(":")[2])


def _free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


@contextmanager
def free_ports() -> Iterator[Ports]:
    """Yield a block of free ports. Others pass it over while it is held, or any port is in use."""
    for start in random.sample(BLOCK_STARTS, len(BLOCK_STARTS)):
        try:
            claim = socket.create_server((HOST, start))
        except OSError:
            continue
        with claim:
            ports = range(start + 1, start + BLOCK)
            if all(map(_free, ports)):
                yield iter(ports)
                return
    raise LabError(f"no block of {BLOCK} ports is free from {BLOCK_STARTS.start} up")
