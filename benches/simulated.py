"""A gateway in front of simulated clusters."""

from contextlib import ExitStack
from pathlib import Path

from lab.gateway import Gateway, Server
from lab.ports import HOST


def start_federation(
    folder: Path, members: int, nodes: int, size: list[str], cleanup: ExitStack
) -> Gateway:
    """Each member has `nodes` nodes, and `size` has its flags for applications."""
    flags = []
    for name in (f"m{number}" for number in range(members)):
        described = f"--nodes=w[1-{nodes}].{name}= res=131072:64"
        sim = Server(folder / name, ["sim", f"--http={HOST}:0", described, *size])
        cleanup.callback(sim.kill)
        flags.append(f"--cluster={name}={sim.rest().url}")
    gateway = Gateway(folder, flags)
    cleanup.callback(gateway.kill)
    return gateway
