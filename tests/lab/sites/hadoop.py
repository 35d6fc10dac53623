"""Installing and starting the Hadoop daemons of a site."""

from pathlib import Path

from lab.daemon import Daemon
from lab.ports import listening
from lab.secure import Realm
from lab.sites import packages
from lab.sites.site import INSTALLS, WEB_PORTS, WORDS, WORDS_FILE, Site
from lab.toolchain import QUICK_START, TOOLS_VERSION, compiled, jars, java, java_home

MAIN_CLASSES = {
    "nn": "hdfs.server.namenode.NameNode",
    "dn": "hdfs.server.datanode.DataNode",
    "rm": "yarn.server.resourcemanager.ResourceManager",
    "nm": "yarn.server.nodemanager.NodeManager",
    "jhs": "mapreduce.v2.hs.JobHistoryServer",
}
USERS = ("alice", "bob", "admin")
SECURE_IO = Path(__file__).with_name("programs") / "SecureIOUtils.java"


def java_variables(realm: Realm | None) -> dict[str, str]:
    """Return what every JVM inherits, containers included."""
    options = f"{QUICK_START} -Djava.net.preferIPv4Stack=true"
    if not realm:
        return {"JAVA_TOOL_OPTIONS": options}
    return realm.environment() | {"JAVA_TOOL_OPTIONS": f"{options} {realm.java_option}"}


def _jvm(site: Site, daemon: str) -> list[str]:
    if daemon in ("rm", "nm") and site.version != TOOLS_VERSION:
        *jvm, entries = java(site.version, site.conf)
    else:
        class_path = [site.conf, site.host.folder / "web", *packages.hdfs_and_history()]
        *jvm, entries = java(TOOLS_VERSION, *class_path)
    if site.realm and daemon == "nm":
        entries = f"{compiled([SECURE_IO], f'{jars(TOOLS_VERSION)}/*')}:{entries}"
        jvm = [word for word in jvm if not word.startswith("-XX:SharedArchiveFile")]
    return [*jvm, entries, "-Dlab.log=INFO", f"org.apache.hadoop.{MAIN_CLASSES[daemon]}"]


def daemons(site: Site) -> dict[str, Daemon]:
    environment = java_variables(site.realm) | {
        "JAVA_HOME": str(java_home(TOOLS_VERSION)),
        "HADOOP_CONF_DIR": str(site.conf),
        "HADOOP_HOME": str(site.install),
    }
    return {
        name: site.host.daemon(name, _jvm(site, name), WEB_PORTS[name], environment)
        for name in MAIN_CLASSES
    }


def install(site: Site) -> None:
    """Lay out the jars for containers, and format HDFS."""
    for jar in packages.for_containers(site.version):
        part = "mapreduce" if jar.name.startswith("hadoop-mapreduce") else "yarn"
        folder = site.host.disk / INSTALLS[site.name] / "share" / "hadoop" / part
        folder.mkdir(parents=True, exist_ok=True)
        (folder / jar.name).symlink_to(jar)
    # HDFS's jar has no web apps, and its daemons do not start without.
    for name in ("hdfs", "datanode"):
        folder = site.host.folder / "web" / "webapps" / name / "WEB-INF"
        folder.mkdir(parents=True)
        (folder / "web.xml").write_text("<web-app/>\n")
    site.host.run(*_jvm(site, "nn"), "-format", environment=java_variables(site.realm))


def start(site: Site) -> None:
    """Return when the site can run a job."""
    each = daemons(site)
    for name in ("nn", "dn", "rm"):
        each[name].launch()
    _await_port(each["nn"])
    each["dn"].await_(lambda: _live_data_nodes(site))
    _fill_hdfs(site)
    for name in ("nm", "jhs"):
        each[name].launch()
    for daemon in each.values():
        _await_port(daemon)
    each["nm"].await_(lambda: _memory(site))


def restart_resource_manager(site: Site) -> None:
    """End it with SIGKILL, and return when its node has come back to the next."""
    daemon = daemons(site)["rm"]
    daemon.kill()
    daemon.start()
    daemon.await_(lambda: _memory(site))


def epoch(site: Site) -> int:
    """Return the running ResourceManager's, on a site with RECOVERY."""
    # A message with one small number: the epoch of the next start.
    _, following = (site.host.folder / "tmp/rmstore/FSRMStateRoot/EpochNode").read_bytes()
    return following - 1


def _memory(site: Site) -> int:
    reply = site.rest().get("metrics")
    return int(reply.json()["clusterMetrics"]["totalMB"]) if reply.status == 200 else 0


def _await_port(daemon: Daemon) -> None:
    daemon.await_(lambda: listening(daemon.port, daemon.host))


def _live_data_nodes(site: Site) -> bool:
    reply = site.rest(daemon="nn").get("/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")
    return reply.status == 200 and any(bean["CapacityTotal"] for bean in reply.json()["beans"])


def _fill_hdfs(site: Site) -> None:
    """Use WebHDFS, which needs no JVM."""
    rest = site.rest(daemon="nn")
    rest.call("PUT", "/webhdfs/v1/tmp?op=MKDIRS&permission=1777")
    # The JobHistory server would make it closed to users.
    rest.call("PUT", f"/webhdfs/v1/history/{site.name}?op=MKDIRS")
    for user in USERS:
        rest.call("PUT", f"/webhdfs/v1/user/{user}?op=MKDIRS")
        rest.call("PUT", f"/webhdfs/v1/user/{user}?op=SETOWNER&owner={user}")
    write_file(site, WORDS_FILE, WORDS)


def write_file(site: Site, path: str, text: str) -> None:
    create = f"/webhdfs/v1{path}?op=CREATE&noredirect=true"
    place = site.rest(daemon="nn").call("PUT", create)["Location"]
    site.client.run("curl", "-fsS", "--noproxy", "*", "-X", "PUT", "--data-binary", text, place)
