"""A lab of sites in a folder, described by its sites.json."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lab.daemon import Daemon
from lab.gateway import heddle_binary
from lab.rest import Rest
from lab.secure import Realm
from lab.sites import front, hadoop
from lab.sites.network import Host, Network
from lab.sites.site import SITES, Site
from lab.toolchain import TOOLS_VERSION
from lab.waiting import LabError, until

STATE = "sites.json"


@dataclass(frozen=True)
class SitesLab:
    root: Path
    prefix: str
    kerberos: bool
    # By site, where it is not TOOLS_VERSION.
    versions: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def open(root: Path) -> "SitesLab":
        if not (root / STATE).exists():
            raise LabError(f"{root} holds no lab of sites")
        return SitesLab(root.resolve(), **json.loads((root / STATE).read_text()))

    def save(self) -> None:
        state = {"prefix": self.prefix, "kerberos": self.kerberos, "versions": self.versions}
        (self.root / STATE).write_text(json.dumps(state))

    @property
    def network(self) -> Network:
        return Network(self.root, self.prefix)

    def host(self, name: str) -> Host:
        return self.network.host(name)

    @property
    def realm(self) -> Realm | None:
        return Realm(self.root / "kerberos") if self.kerberos else None

    @property
    def sites(self) -> dict[str, Site]:
        client, versions = self.host("client"), dict.fromkeys(SITES, TOOLS_VERSION) | self.versions
        return {
            name: Site(name, self.host(name), client, self.realm, versions[name]) for name in SITES
        }

    @property
    def config(self) -> Path:
        """The config file of both replicas."""
        return self.root / "heddle.toml"

    def replica(self, name: str, config: Path | None = None) -> Daemon:
        return front.replica(self.host(name), heddle_binary(), config or self.config, self.realm)

    @property
    def daemons(self) -> dict[str, Daemon]:
        daemons = {
            f"{site.name}.{name}": daemon
            for site in self.sites.values()
            for name, daemon in hadoop.daemons(site).items()
        }
        daemons["postgres"] = front.database(self.host("db"))
        daemons |= {name: self.replica(name) for name in front.REPLICAS}
        return daemons | {"nginx": front.nginx(self.host("gateway"))}

    def is_up(self) -> bool:
        """Whether all runs that `restart_gateway` does not start."""
        restarted = (*front.REPLICAS, "nginx")
        return self.network.exists() and all(
            daemon.pid for name, daemon in self.daemons.items() if name not in restarted
        )

    def rest(self, user: str | None = "admin", host: str = "gateway") -> Rest:
        """Call the balancer, or one replica, from the clients' host."""
        address, client = f"{self.host(host).name}:{front.WEB_PORT}", self.host("client")
        return Rest(address, user, realm=self.realm, through=tuple(client.command()))

    def default_config(self, members: Iterable[str] = SITES) -> str:
        sites = [self.sites[name] for name in members]
        return front.gateway_config(self.network, sites, self.realm)

    def restart_replica(self, name: str, config: Path | None = None) -> None:
        """Run the binary under test, and return when it is ready."""
        daemon, rest = self.replica(name, config), self.rest(None, name)
        daemon.kill()
        daemon.start()
        daemon.await_(lambda: rest.get("/readyz").status == 200)

    def restart_gateway(self, config: str | None = None) -> None:
        """Restart the replicas and nginx, with a new config or else with the file as it is."""
        if config is not None:
            self.config.write_text(config)
        balancer = front.nginx(self.host("gateway"))
        balancer.kill()
        for name in front.REPLICAS:
            self.replica(name).kill()
        for name in front.REPLICAS:
            self.restart_replica(name)
        front.write_nginx_conf(self.host("gateway"))
        balancer.start()
        until(lambda: self.rest(None).get("/readyz").status == 200, "an answer through nginx")

    def down(self) -> None:
        self.network.remove()
