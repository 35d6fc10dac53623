"""Setting up a new lab and starting its daemons."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab import hadoop_conf
from lab.cluster import Cluster, ResourceManager, Spec
from lab.daemon import Daemon
from lab.lab import Lab
from lab.ports import HOST, Ports, free_ports, port_of
from lab.toolchain import QUICK_START, TOOLS_VERSION, java, java_environment, java_home
from lab.waiting import LabError

SERVER_PACKAGE = "org.apache.hadoop.yarn.server"


@dataclass(frozen=True)
class Options:
    router: bool = False
    # Goes into every config file.
    settings: hadoop_conf.Settings = field(default_factory=dict)
    log_level: str = "WARN"
    jvm_tuning: str = QUICK_START


def create(root: Path, specs: Sequence[Spec], options: Options | None = None) -> Lab:
    """Start a lab in `root`, and return when all its clusters serve."""
    if (root / "lab.json").exists():
        raise LabError(f"{root} already holds a lab: choose another folder, or remove it")
    root.mkdir(parents=True, exist_ok=True)
    lab, options = Lab(root.resolve()), options or Options()
    with free_ports() as ports:
        builder = _Builder(lab, options, ports, zookeeper=f"{HOST}:{next(ports)}")
        if options.router or any(spec.ha for spec in specs):
            builder.add_zookeeper()
        if any(spec.kerberos for spec in specs):
            lab.daemons["kdc"] = lab.realm.create(next(ports))
        if any(spec.tls for spec in specs):
            lab.authority.create()
        for spec in specs:
            builder.add_cluster(spec)
        if options.router:
            builder.add_router()
        lab.save()
        try:
            _start(lab)
        except BaseException:
            lab.down()
            raise
    return lab


def _start(lab: Lab) -> None:
    rms = [rm.daemon for cluster in lab.clusters.values() for rm in cluster.rms]
    # Federated ResourceManagers race to create the root of their state store.
    first = rms[:1] if lab.router else []
    for wave in (lab.daemons.keys() & {"zk", "kdc"}, first, rms, lab.daemons):
        for name in wave:
            lab.daemons[name].launch()
        for name in wave:
            lab.daemons[name].start()
    for cluster in lab.clusters.values():
        lab.await_serving(cluster)


@dataclass(frozen=True)
class _Builder:
    lab: Lab
    options: Options
    ports: Ports
    zookeeper: str

    def _add(self, name: str, jvm: list[str], main: list[str], port: int, **variables: str) -> None:
        command = [*jvm, f"-Dlab.log={self.options.log_level}", *main]
        tuning = self.options.jvm_tuning
        if "kdc" in self.lab.daemons:
            tuning += f" {self.lab.realm.java_option}"
            variables |= self.lab.realm.environment()
        environment = java_environment(self.lab.root, tuning) | variables
        self.lab.daemons[name] = Daemon(name, str(self.lab.root), command, environment, port)

    def add_zookeeper(self) -> None:
        conf, port = self.lab.root / "zk", port_of(self.zookeeper)
        hadoop_conf.write_conf(conf, {})
        (conf / "zoo.cfg").write_text(
            f"dataDir={conf}/data\nclientPort={port}\nclientPortAddress={HOST}\ntickTime=1000\n"
            "admin.enableServer=false\nmaxClientCnxns=0\nmaxSessionTimeout=300000\nforceSync=no\n"
        )
        main = ["org.apache.zookeeper.server.ZooKeeperServerMain", str(conf / "zoo.cfg")]
        self._add("zk", java(TOOLS_VERSION, conf), main, port)

    def add_cluster(self, spec: Spec) -> None:
        ids = ["rm1", "rm2"] if spec.ha else ["rm"]
        rms = [ResourceManager.on(f"{spec.name}.{id_}", self.ports) for id_ in ids]
        cluster = Cluster(spec, len(self.lab.clusters), str(self.lab.root / spec.name), rms)
        self.lab.clusters[spec.name] = cluster
        node_port = next(self.ports)
        site = hadoop_conf.write_cluster(
            cluster, self.zookeeper, node_port, self.ports, self.options.settings
        )
        if self.options.router:  # nodes and clients keep the plain config
            site |= hadoop_conf.federation_site(self.zookeeper)
            site["yarn.resourcemanager.epoch"] = 1000 * cluster.index
        for id_, rm in zip(ids, rms, strict=True):
            conf = Path(cluster.folder, id_)
            identity: hadoop_conf.Settings = {"yarn.resourcemanager.ha.id": id_} if spec.ha else {}
            hadoop_conf.write_conf(conf, {"yarn-site.xml": site | identity})
            jvm = java(spec.version, conf, cluster.conf, heap="2g")
            self._add(
                rm.daemon, jvm, [f"{hadoop_conf.RM_PACKAGE}.ResourceManager"], port_of(rm.http)
            )
        if spec.nm:
            self._add(
                f"{spec.name}.nm",
                java(spec.version, cluster.conf),
                [f"{SERVER_PACKAGE}.nodemanager.NodeManager"],
                node_port,
                HADOOP_CONF_DIR=str(cluster.conf),
                JAVA_HOME=str(java_home(spec.version)),
            )

    def add_router(self) -> None:
        package, folder = f"{SERVER_PACKAGE}.router", self.lab.root / "router"
        http, rpc, admin = (f"{HOST}:{next(self.ports)}" for _ in range(3))
        router = {
            "bind-host": HOST,
            "webapp.address": http,
            "clientrm.address": rpc,
            "rmadmin.address": admin,
        }
        for service, interceptor in (
            ("clientrm", "FederationClientInterceptor"),
            ("rmadmin", "FederationRMAdminInterceptor"),
            ("webapp", "FederationInterceptorREST"),
        ):
            router[f"{service}.interceptor-class.pipeline"] = f"{package}.{service}.{interceptor}"
        site = hadoop_conf.federation_site(self.zookeeper) | hadoop_conf.prefixed(
            "yarn.router.", router
        )
        site |= {"yarn.federation.non-ha.enabled": True} | self.options.settings
        hadoop_conf.write_conf(
            folder, {"yarn-site.xml": site, "core-site.xml": hadoop_conf.core_site(folder)}
        )
        jvm = java(TOOLS_VERSION, folder, heap="4g")
        self._add("router", jvm, [f"{package}.Router"], port_of(http))
        self.lab.router = {"http": http, "rpc": rpc}
