"""The Hadoop config files of a lab."""

import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import escape

from lab.cluster import Cluster
from lab.ports import HOST, Ports
from lab.toolchain import jars

Settings = dict[str, object]

DAY_MS = 86_400_000
RM_PACKAGE = "org.apache.hadoop.yarn.server.resourcemanager"
LOG4J = """\
log4j.rootLogger=${lab.log},out
lab.log=WARN
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.Target=System.err
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d{HH:mm:ss.SSS} %p %c{1}: %m%n
"""
# root -> default, prod -> (etl, bi), plan (takes reservations), locked (only alice may submit).
# Of the label ssd, default has all.
QUEUES: Settings = {
    "maximum-applications": 100_000,
    "maximum-am-resource-percent": 0.9,
    "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
    "node-locality-delay": -1,
    "root.queues": "default,prod,plan,locked",
    "root.acl_submit_applications": " ",
    "root.acl_administer_queue": "admin",
    "root.accessible-node-labels.ssd.capacity": 100,
    "root.default.accessible-node-labels.ssd.capacity": 100,
    "root.default.capacity": 40,
    "root.default.user-limit-factor": 3,
    "root.default.acl_submit_applications": "*",
    "root.prod.capacity": 40,
    "root.prod.queues": "etl,bi",
    "root.prod.acl_submit_applications": "*",
    "root.prod.etl.capacity": 75,
    "root.prod.etl.user-limit-factor": 3,
    "root.prod.bi.capacity": 25,
    "root.prod.bi.user-limit-factor": 3,
    "root.plan.capacity": 10,
    "root.plan.reservable": True,
    "root.plan.acl_submit_applications": "*",
    "root.locked.capacity": 10,
    "root.locked.acl_submit_applications": "alice",
}


def prefixed(prefix: str, settings: Mapping[str, object]) -> Settings:
    return {prefix + key: value for key, value in settings.items()}


def write_conf(folder: Path, files: Mapping[str, Settings]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "log4j.properties").write_text(LOG4J)
    for name, settings in files.items():
        rows = "".join(
            f"  <property><name>{key}</name><value>{_text(value)}</value></property>\n"
            for key, value in settings.items()
        )
        (folder / name).write_text(f"<configuration>\n{rows}</configuration>\n")


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def core_site(folder: Path) -> Settings:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "http-secret").write_text(secrets.token_hex())
    return {
        "hadoop.tmp.dir": folder / "tmp",
        "hadoop.http.authentication.signature.secret.file": folder / "http-secret",
        "hadoop.proxyuser.heddle.hosts": "*",
        "hadoop.proxyuser.heddle.users": "*",
    }


def _scheduling(cluster: Cluster) -> Settings:
    site: Settings = {
        "acl.enable": True,
        "admin.acl": "admin,root",
        "cluster.max-application-priority": 10,
        "node-labels.enabled": True,
        "node-labels.fs-store.root-dir": f"file://{cluster.folder}/labels",
        "node-attribute.fs-store.root-dir": f"file://{cluster.folder}/attributes",
        "scheduler.maximum-allocation-mb": 16384,
        "scheduler.maximum-allocation-vcores": 8,
        "scheduler.minimum-allocation-mb": 512,
        "resourcemanager.reservation-system.enable": not cluster.spec.fair,
        "resourcemanager.resource-profiles.enabled": cluster.spec.since("3.0"),
        # Made-up nodes and masters send no heartbeats; these keep them alive.
        "nm.liveness-monitor.expiry-interval-ms": DAY_MS,
        "am.liveness-monitor.expiry-interval-ms": 2 * DAY_MS,
        "resourcemanager.rm.container-allocation.expiry-interval-ms": DAY_MS,
    }
    for kind in ("nm", "container", "am-rm"):
        site[f"resourcemanager.{kind}-tokens.master-key-rolling-interval-secs"] = 30 * 86_400
    if cluster.spec.fair:
        site["resourcemanager.scheduler.class"] = f"{RM_PACKAGE}.scheduler.fair.FairScheduler"
    return prefixed("yarn.", site)


def _resource_managers(cluster: Cluster, zookeeper: str) -> Settings:
    site: Settings = {
        "cluster-id": cluster.name,
        "max-completed-applications": 100_000,
        "connect.retry-interval.ms": 1000,
        "nodemanagers.heartbeat-interval-ms": 300,
        "work-preserving-recovery.scheduling-wait-ms": 0,
    }
    for number, rm in enumerate(cluster.rms, 1):
        suffix = f".rm{number}" if cluster.spec.ha else ""
        site |= {
            f"hostname{suffix}": HOST,
            f"address{suffix}": rm.rpc,
            f"scheduler.address{suffix}": rm.scheduler,
            f"resource-tracker.address{suffix}": rm.tracker,
            f"admin.address{suffix}": rm.admin,
            f"webapp.address{suffix}": rm.http,
        }
    if cluster.spec.ha:
        site |= {
            "ha.enabled": True,
            "ha.rm-ids": "rm1,rm2",
            "recovery.enabled": True,
            "store.class": f"{RM_PACKAGE}.recovery.ZKRMStateStore",
            "zk-address": zookeeper,
            "zk-state-store.parent-path": f"/rmstore-{cluster.name}",
            # Made-up nodes do not come back after a failover, so a busy machine must not cause one.
            "zk-timeout-ms": 8_000 if cluster.spec.nm else 300_000,
        }
    return prefixed("yarn.resourcemanager.", site)


def _node_manager(cluster: Cluster, http_port: int, ports: Ports) -> Settings:
    site: Settings = {
        "hostname": HOST,
        "address": f"{HOST}:{next(ports)}",
        "localizer.address": f"{HOST}:{next(ports)}",
        "webapp.address": f"{HOST}:{http_port}",
        "local-dirs": f"{cluster.folder}/nm-local",
        "log-dirs": f"{cluster.folder}/nm-logs",
        "resource.memory-mb": 16384,
        "resource.cpu-vcores": 16,
        "pmem-check-enabled": False,
        "vmem-check-enabled": False,
        "disk-health-checker.enable": False,
        "env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,HADOOP_CONF_DIR,PATH,LANG",
        # The shuffle service of Hadoop 2 clashes with the libraries that Maven picks for it.
        "aux-services": "mapreduce_shuffle" if cluster.spec.since("3.0") else "",
    }
    class_path = f"$HADOOP_CONF_DIR,{jars(cluster.spec.version)}/*"
    return prefixed("yarn.nodemanager.", site) | {"yarn.application.classpath": class_path}


def federation_site(zookeeper: str) -> Settings:
    """What Hadoop's Router needs, in itself and in every ResourceManager behind it."""
    store = "org.apache.hadoop.yarn.server.federation.store.impl.ZookeeperFederationStateStore"
    return {
        "hadoop.zk.address": zookeeper,
        "yarn.federation.enabled": True,
        "yarn.federation.state-store.class": store,
        "yarn.federation.state-store.heartbeat-interval-secs": 5,
        "yarn.federation.state-store.heartbeat.initial-delay": "2s",
    }


def write_cluster(
    cluster: Cluster, zookeeper: str, node_http_port: int, ports: Ports, extra: Settings
) -> Settings:
    """Write a cluster's config folder, and return its yarn-site.xml."""
    extra = (cluster.realm.settings() if cluster.realm else {}) | extra
    site = (
        _scheduling(cluster)
        | _resource_managers(cluster, zookeeper)
        | _node_manager(cluster, node_http_port, ports)
        | extra
    )
    files: dict[str, Settings] = {
        "yarn-site.xml": site,
        "core-site.xml": core_site(Path(cluster.folder)) | extra,
        "capacity-scheduler.xml": prefixed("yarn.scheduler.capacity.", QUEUES) | extra,
        "resource-types.xml": {"yarn.resource-types": "yarn.io/gpu"} if cluster.spec.gpu else {},
        "mapred-site.xml": {"mapreduce.shuffle.port": next(ports)},
    }
    if cluster.authority:
        site |= cluster.authority.settings(site)
        files |= cluster.authority.files()
    write_conf(cluster.conf, files)
    profiles = {
        "default": {"memory-mb": 2048, "vcores": 1},
        "large": {"memory-mb": 1024 * (cluster.index + 3), "vcores": 2},
    }
    (cluster.conf / "resource-profiles.json").write_text(json.dumps(profiles))
    return site
