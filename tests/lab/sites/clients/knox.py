"""Apache Knox in front of a ResourceManager or the balancer."""

import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.hadoop_conf import write_conf
from lab.rest import Rest
from lab.sites import packages
from lab.sites.hadoop import java_variables
from lab.sites.lab import SitesLab
from lab.waiting import until

PORT = 8443
PACKAGE = "org.apache.knox.gateway"
# The paths of its two services.
API = "/gateway/lab/resourcemanager/v1/cluster"
UI = "/gateway/lab/yarn"
TOPOLOGY = """\
<topology>
  <gateway>
    <provider><role>authentication</role><name>Anonymous</name><enabled>true</enabled></provider>
    <provider><role>identity-assertion</role><name>Default</name><enabled>true</enabled></provider>
  </gateway>
  <service><role>RESOURCEMANAGER</role><url>{url}/ws</url></service>
  <service><role>YARNUI</role><url>{url}</url></service>
</topology>
"""


def _install(home: Path, url: str) -> None:
    """Make what Knox's release holds beside its jars."""
    shutil.rmtree(home, ignore_errors=True)
    write_conf(home / "conf", {"gateway-site.xml": {"gateway.port": PORT, "ssl.enabled": False}})
    for name in ("descriptors", "shared-providers", "topologies"):
        (home / "conf" / name).mkdir()
    (home / "conf" / "topologies" / "lab.xml").write_text(TOPOLOGY.format(url=url))
    with zipfile.ZipFile(next(packages.knox().glob("gateway-service-definitions-*"))) as jar:
        jar.extractall(home / "data", [it for it in jar.namelist() if it.startswith("services/")])
    services = home / "classes" / "META-INF" / "services"
    services.mkdir(parents=True)
    implementation = f"{PACKAGE}.services.DefaultGatewayServices\n"
    (services / f"{PACKAGE}.services.GatewayServices").write_text(implementation)


@contextmanager
def knox(lab: SitesLab, url: str) -> Iterator[Rest]:
    """Serve the ResourceManager at `url` to anyone, and yield a caller on the clients' host."""
    host, environment = lab.host("knox"), java_variables(None)
    home = host.folder / "home"
    _install(home, url)
    class_path = f"{home}/classes:{packages.knox()}/*"
    jvm = [packages.java8() / "bin" / "java", f"-DGATEWAY_HOME={home}", "-cp", class_path]
    master = ["create-master", "--master", secrets.token_hex()]
    host.run(*jvm, f"{PACKAGE}.util.KnoxCLI", *master, environment=environment)
    server = host.daemon("knox", [*jvm, f"{PACKAGE}.GatewayServer"], PORT, environment)
    rest = Rest(f"{host.name}:{PORT}", None, through=tuple(lab.host("client").command()))
    try:
        server.start()
        until(lambda: rest.get(f"{API}/info").status != 404, f"Knox's topology; see {server.log}")
        yield rest
    finally:
        server.kill()
