"""The Hadoop config files of a site."""

from collections.abc import Iterable

from lab.hadoop_conf import QUEUES, Settings, core_site, prefixed, write_conf
from lab.secure import REALM, Realm
from lab.sites.site import LOG_FOLDERS, Site

FAILOVER = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
SECRET = "made-up-for-the-lab"
# The prefix of each daemon's Kerberos settings, and the two keys under it.
LOGINS = {
    "nn": ("dfs.namenode", "kerberos.principal", "keytab.file"),
    "dn": ("dfs.datanode", "kerberos.principal", "keytab.file"),
    "rm": ("yarn.resourcemanager", "principal", "keytab"),
    "nm": ("yarn.nodemanager", "principal", "keytab"),
    "jhs": ("mapreduce.jobhistory", "principal", "keytab"),
}
# The machine has none of these users. The daemons need HDFS's superuser group for their folders.
GROUPS = "alice=users;bob=users;heddle=;dr.who=;" + ";".join(
    f"{user}=supergroup" for user in ("admin", *LOGINS)
)
# A ResourceManager then keeps its jobs over a restart, and each start adds one to its epoch.
RECOVERY: Settings = {
    "yarn.resourcemanager.recovery.enabled": True,
    "yarn.resourcemanager.fs.state-store.uri": "file://${hadoop.tmp.dir}/rmstore",
}
ONE_LOG_FOLDER: Settings = {"yarn.nodemanager.remote-app-log-dir": "hdfs://east/app-logs"}


def _core(site: Site) -> Settings:
    return core_site(site.host.folder) | {
        "fs.defaultFS": site.file_system,
        # A ResourceManager hides the first in its /conf, and shows the second.
        "fs.s3a.secret.key": SECRET,
        "javax.jdo.option.ConnectionURL": f"jdbc:postgresql://db/hive?password={SECRET}",
        "hadoop.user.group.static.mapping.overrides": GROUPS,
    }


def _hdfs(site: Site, known: Iterable[Site]) -> Settings:
    settings: Settings = {
        "nameservices": ",".join(each.name for each in known),
        "internal.nameservices": site.name,
        "replication": 1,
        "namenode.safemode.extension": 0,
        # Closing a file otherwise waits 400 ms for the DataNode's report.
        "client.block.write.locateFollowingBlock.initial.delay.ms": 50,
        "client.block.write.locateFollowingBlock.retries": 10,
    }
    for each in known:
        settings |= {
            f"ha.namenodes.{each.name}": "nn1",
            f"namenode.rpc-address.{each.name}.nn1": f"{each.host.name}:8020",
            f"namenode.http-address.{each.name}.nn1": each.web("nn"),
            f"client.failover.proxy.provider.{each.name}": FAILOVER,
        }
    return prefixed("dfs.", settings)


def _yarn(site: Site) -> Settings:
    resource_manager = {
        "hostname": site.host.name,
        "cluster-id": site.name,
        "connect.retry-interval.ms": 1000,
        "nodemanagers.heartbeat-interval-ms": 300,
    }
    node_manager = {
        "hostname": site.host.name,
        "address": f"{site.host.name}:8041",
        "local-dirs": site.host.folder / "nm-local",
        "log-dirs": site.host.folder / "nm-logs",
        "remote-app-log-dir": LOG_FOLDERS[site.name],
        "resource.memory-mb": 16384,
        "resource.cpu-vcores": 16,
        "pmem-check-enabled": False,
        "vmem-check-enabled": False,
        "disk-health-checker.enable": False,
        "env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,HADOOP_CONF_DIR,PATH,LANG",
        "aux-services": "mapreduce_shuffle",
    }
    settings = {
        "acl.enable": True,
        "admin.acl": "admin,root",
        "scheduler.minimum-allocation-mb": 512,
        "application.classpath": f"$HADOOP_CONF_DIR,{site.install}/share/hadoop/yarn/*",
        "node-attribute.fs-store.root-dir": f"file://{site.host.folder}/attributes",
        "log-aggregation-enable": True,
        "log.server.url": f"http://{site.web('jhs')}/jobhistory/logs",
    }
    return (
        prefixed("yarn.", settings)
        | prefixed("yarn.resourcemanager.", resource_manager)
        | prefixed("yarn.nodemanager.", node_manager)
    )


def _mapreduce(site: Site) -> Settings:
    return {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": f"{site.install}/share/hadoop/mapreduce/*",
        "mapreduce.jobhistory.address": f"{site.host.name}:10020",
        "mapreduce.jobhistory.webapp.address": site.web("jhs"),
        "mapreduce.jobhistory.intermediate-done-dir": f"/history/{site.name}/tmp",
        "mapreduce.jobhistory.done-dir": f"/history/{site.name}/done",
        "yarn.app.mapreduce.am.staging-dir": "/user",
    }


def _kerberos(site: Site, realm: Realm) -> Settings:
    settings = realm.settings() | {
        "hadoop.http.authentication.kerberos.principal": f"HTTP/{site.host.name}@{REALM}",
        "hadoop.http.authentication.kerberos.keytab": realm.keytab(site.name),
        "dfs.block.access.token.enable": True,
        "dfs.data.transfer.protection": "authentication",
        # A DataNode otherwise insists on HTTPS for its web port.
        "ignore.secure.ports.for.testing": True,
    }
    for daemon, (prefix, principal, keytab) in LOGINS.items():
        settings[f"{prefix}.{principal}"] = f"{daemon}/_HOST@{REALM}"
        settings[f"{prefix}.{keytab}"] = realm.keytab(site.name)
    return settings


def write_site(site: Site, known: list[Site], extra: Settings) -> None:
    """`known` are the sites whose nameservices it has, its own among them."""
    files = {
        "core-site.xml": _core(site),
        "hdfs-site.xml": _hdfs(site, known),
        "yarn-site.xml": _yarn(site),
        "mapred-site.xml": _mapreduce(site),
        "capacity-scheduler.xml": prefixed("yarn.scheduler.capacity.", QUEUES),
    }
    homes = {"dfs": "hdfs-site.xml", "yarn": "yarn-site.xml", "mapreduce": "mapred-site.xml"}
    for key, value in ((_kerberos(site, site.realm) if site.realm else {}) | extra).items():
        files[homes.get(key.partition(".")[0], "core-site.xml")][key] = value
    write_conf(site.conf, files)
