"""What a cluster is made of, and where it listens."""

from dataclasses import dataclass, fields
from http.client import HTTPException
from pathlib import Path

from lab.ports import HOST, Ports, listening, port_of
from lab.rest import Rest
from lab.toolchain import TOOLS_VERSION
from lab.waiting import LabError, until


@dataclass(frozen=True)
class Spec:
    name: str
    version: str = TOOLS_VERSION
    ha: bool = False
    nm: bool = False
    fair: bool = False
    gpu: bool = False

    @staticmethod
    def parse(text: str) -> "Spec":
        """Read `NAME[:OPTION,...]`, where an option is a version or the name of a switch."""
        name, _, rest = text.partition(":")
        switches = [field.name for field in fields(Spec) if field.type is bool]
        version, chosen = TOOLS_VERSION, {}
        for option in filter(None, rest.split(",")):
            if option in switches:
                chosen[option] = True
            elif option[0].isdigit():
                version = option
            else:
                raise LabError(f"{text}: {option} is neither a version nor one of {switches}")
        return Spec(name, version, **chosen)

    def since(self, version: str) -> bool:
        mine, wanted = ([int(part) for part in each.split(".")] for each in (self.version, version))
        return mine >= wanted


@dataclass(frozen=True)
class ResourceManager:
    daemon: str
    http: str
    rpc: str
    scheduler: str
    tracker: str
    admin: str

    @staticmethod
    def on(daemon: str, ports: Ports) -> "ResourceManager":
        return ResourceManager(daemon, *(f"{HOST}:{next(ports)}" for _ in range(5)))

    def is_active(self) -> bool:
        if not listening(port_of(self.rpc)):  # a standby keeps this port closed
            return False
        try:
            info = Rest(self.http).read("info")["clusterInfo"]
        except (OSError, HTTPException, LabError):
            return False
        return bool(info["haState"] == "ACTIVE" and info["state"] == "STARTED")


@dataclass(frozen=True)
class Cluster:
    spec: Spec
    index: int
    folder: str
    rms: list[ResourceManager]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def conf(self) -> Path:
        """The Hadoop config folder, as its nodes and clients have it."""
        return Path(self.folder, "conf")

    @property
    def urls(self) -> list[str]:
        return [f"http://{rm.http}" for rm in self.rms]

    def active(self) -> ResourceManager:
        """Wait until a ResourceManager is active, and return it."""
        return until(
            lambda: next(filter(ResourceManager.is_active, self.rms), None),
            f"an active ResourceManager in {self.name}",
        )

    def rest(self, user: str | None = "admin") -> Rest:
        return Rest((self.active() if self.spec.ha else self.rms[0]).http, user)
