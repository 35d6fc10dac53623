"""Hosts on one machine: network namespaces on a bridge, with no route to anywhere else."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lab.daemon import Daemon
from lab.waiting import LabError, until

DOMAIN = "lab.test"
# The last byte of each host's address. The machine itself has 1, to see whether a port is open.
HOSTS = {
    "east": 11,
    "west": 12,
    "gateway": 20,
    "gw1": 21,
    "gw2": 22,
    "db": 30,
    "knox": 40,
    "client": 50,
}
# Where each host sees a folder that no other host sees.
DISK = Path("/srv")
SUBNETS = range(200)
# `ip netns exec` puts the files of a namespace's folder here over those in /etc.
ETC = Path("/etc/netns")
ENTER = 'hostname "$1"; mount -n --bind "$2" "$3"; shift 3; exec "$@"'


def _ip(line: str) -> str:
    done = subprocess.run(["ip", *line.split()], capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"ip {line}: {done.stderr.strip()}")
    return done.stdout


def _namespaces() -> set[str]:
    return {line.split()[0] for line in _ip("netns list").splitlines()}


@dataclass(frozen=True)
class Host:
    name: str
    address: str
    namespace: str
    folder: Path

    @property
    def disk(self) -> Path:
        """The folder that this host sees as DISK."""
        return self.folder / "disk"

    def command(self, *words: object) -> list[str]:
        """Return a command line that runs `words` on this host, in the same process."""
        enter = ["unshare", "--uts", "sh", "-ec", ENTER, "sh", self.name, self.disk, DISK]
        return [str(word) for word in ("ip", "netns", "exec", self.namespace, *enter, *words)]

    def daemon(
        self, name: str, words: Iterable[object], port: int, environment: Mapping[str, str] = {}
    ) -> Daemon:
        command = self.command(*words)
        return Daemon(name, str(self.folder), command, dict(environment), port, self.address)

    def run(self, *words: object, environment: Mapping[str, str] = {}) -> str:
        """Return the output of a command that must succeed."""
        done = subprocess.run(
            self.command(*words),
            env={**os.environ, **environment},
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise LabError(f"{words} on {self.name}:\n{(done.stdout + done.stderr)[-6000:]}")
        return done.stdout


@dataclass(frozen=True)
class Network:
    root: Path
    # Random, so that removing a lab can never touch another one's namespaces.
    prefix: str

    @property
    def _switch(self) -> str:
        return f"{self.prefix}-switch"

    @property
    def subnet(self) -> str:
        """The first three bytes of every address."""
        return (self.root / "subnet").read_text()

    def host(self, name: str) -> Host:
        if name not in HOSTS:
            raise LabError(f"no host {name}; the hosts are {', '.join(HOSTS)}")
        address = f"{self.subnet}.{HOSTS[name]}"
        return Host(f"{name}.{DOMAIN}", address, f"{self.prefix}-{name}", self.root / name)

    def exists(self) -> bool:
        return f"{self.prefix}-client" in _namespaces()

    def create(self) -> None:
        if os.geteuid() != 0 or not shutil.which("ip"):
            raise LabError("the lab of sites needs root, and the command `ip` of iproute2")
        # In a namespace of its own, the bridge is not subject to the machine's firewall.
        _ip(f"netns add {self._switch}")
        _ip(f"-n {self._switch} link add lan up type bridge")
        self._claim_subnet()
        hosts = {name: self.host(name) for name in HOSTS}
        names = f"127.0.0.1 localhost\n{self.subnet}.1 machine.{DOMAIN}\n"
        names += "".join(f"{host.address} {host.name}\n" for host in hosts.values())
        for name, host in hosts.items():
            host.disk.mkdir(parents=True)
            (ETC / host.namespace).mkdir(parents=True)
            (ETC / host.namespace / "hosts").write_text(names)
            _ip(f"netns add {host.namespace}")
            _ip(f"-n {self._switch} link add {name} type veth peer eth0 netns {host.namespace}")
            _ip(f"-n {self._switch} link set {name} master lan up")
            _ip(f"-n {host.namespace} address add {host.address}/24 dev eth0")
            _ip(f"-n {host.namespace} link set eth0 up")
            _ip(f"-n {host.namespace} link set lo up")

    def _claim_subnet(self) -> None:
        """The name of the machine's link is the claim: no second link can have it."""
        for number in SUBNETS:
            subnet, link = f"10.213.{number}", f"heddle{number}"
            if _ip(f"-4 route show table all root {subnet}.0/24"):
                continue
            try:
                _ip(f"link add {link} type veth peer machine netns {self._switch}")
            except LabError:
                if Path("/sys/class/net", link).exists():
                    continue
                raise
            _ip(f"-n {self._switch} link set machine master lan up")
            _ip(f"address add {subnet}.1/24 dev {link}")
            _ip(f"link set {link} up")
            (self.root / "subnet").write_text(subnet)
            return
        raise LabError("no subnet of 10.213.0.0/16 is free")

    def remove(self) -> None:
        """End every process on the hosts, and remove whatever part of the network exists."""
        existing = _namespaces()
        mine = [f"{self.prefix}-{name}" for name in (*HOSTS, "switch")]
        # A namespace takes its links with it only some time later.
        with suppress(LabError):
            _ip(f"-n {self._switch} link delete machine")
        for namespace in mine:
            if namespace in existing:
                _end_processes(namespace)
                _ip(f"netns delete {namespace}")
            shutil.rmtree(ETC / namespace, ignore_errors=True)


def _end_processes(namespace: str) -> None:
    def none_left() -> bool:
        pids = _ip(f"netns pids {namespace}").split()
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        return not pids

    until(none_left, f"the processes of {namespace} to end")
