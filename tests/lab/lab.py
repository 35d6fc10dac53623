"""A folder of configs, logs and process ids, described by its lab.json."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from lab.cluster import Cluster, ResourceManager, Spec
from lab.daemon import Daemon
from lab.secure import Authority, Realm
from lab.waiting import LabError


@dataclass
class Lab:
    root: Path
    clusters: dict[str, Cluster] = field(default_factory=dict)
    daemons: dict[str, Daemon] = field(default_factory=dict)
    # The `http` and `rpc` addresses of Hadoop's Router, if the lab has one.
    router: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def open(root: Path) -> "Lab":
        if not (root / "lab.json").exists():
            raise LabError(f"{root} holds no lab")
        state = json.loads((root / "lab.json").read_text())
        clusters = {
            name: Cluster(
                Spec(**cluster["spec"]),
                cluster["index"],
                cluster["folder"],
                [ResourceManager(**rm) for rm in cluster["rms"]],
            )
            for name, cluster in state["clusters"].items()
        }
        daemons = {name: Daemon(**daemon) for name, daemon in state["daemons"].items()}
        return Lab(root.resolve(), clusters, daemons, state["router"])

    @property
    def realm(self) -> Realm:
        """It exists if a cluster has the switch `kerberos`."""
        return Realm(self.root / "kerberos")

    @property
    def authority(self) -> Authority:
        """It exists if a cluster has the switch `tls`."""
        return Authority(self.root / "tls")

    def save(self) -> None:
        (self.root / "lab.json").write_text(json.dumps(asdict(self), indent=1, default=str))

    def active_daemon(self, cluster: str) -> Daemon:
        return self.daemons[self.clusters[cluster].active().daemon]

    def await_serving(self, cluster: Cluster) -> None:
        """Wait for an active ResourceManager and, if there is one, the NodeManager."""
        cluster.active()
        if cluster.spec.nm:
            self.daemons[f"{cluster.name}.nm"].await_(
                lambda: cluster.rest().read("metrics")["clusterMetrics"]["totalMB"]
            )

    def down(self) -> None:
        for daemon in reversed(self.daemons.values()):
            daemon.kill()
