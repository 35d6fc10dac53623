"""What a cluster is made of, and where it listens."""

from dataclasses import dataclass, fields
from http.client import HTTPException
from pathlib import Path

from lab.ports import HOST, Ports, listening, port_of
from lab.rest import Rest
from lab.secure import Authority, Realm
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
    kerberos: bool = False
    tls: bool = False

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
    def realm(self) -> Realm | None:
        return Realm(Path(self.folder).with_name("kerberos")) if self.spec.kerberos else None

    @property
    def authority(self) -> Authority | None:
        return Authority(Path(self.folder).with_name("tls")) if self.spec.tls else None

    @property
    def urls(self) -> list[str]:
        return [self._rest(rm).url for rm in self.rms]

    def _rest(self, rm: ResourceManager, user: str | None = "admin") -> Rest:
        return Rest(rm.http, user, realm=self.realm, authority=self.authority)

    def is_active(self, rm: ResourceManager) -> bool:
        if not listening(port_of(rm.rpc)):  # a standby keeps this port closed
            return False
        try:
            info = self._rest(rm).read("info")["clusterInfo"]
        except (OSError, HTTPException, LabError):
            return False
        return bool(info["haState"] == "ACTIVE" and info["state"] == "STARTED")

    def active(self) -> ResourceManager:
        """Wait until a ResourceManager is active, and return it."""
        return until(
            lambda: next(filter(self.is_active, self.rms), None),
            f"an active ResourceManager in {self.name}",
        )

    def rest(self, user: str | None = "admin") -> Rest:
        return self._rest(self.active() if self.spec.ha else self.rms[0], user)
