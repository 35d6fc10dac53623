"""What stands in front of the sites: PostgreSQL, the replicas and nginx."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from lab.daemon import Daemon
from lab.gateway import REPOSITORY
from lab.postgres import postgres_programs
from lab.secure import REALM, Realm
from lab.sites.network import DISK, DOMAIN, Host, Network
from lab.sites.site import Site

REPLICAS = ("gw1", "gw2")
WEB_PORT = 8088
NGINX_CONF = REPOSITORY / "router-config" / "nginx.conf"
AS_POSTGRES = ("setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups")
# Debian's nginx has these folders built in.
NGINX_FOLDERS = 'mount -n --bind . /var/log/nginx; mount -n --bind disk /var/lib/nginx; exec "$@"'


def create_database(host: Host) -> None:
    # On the host's own disk, since the user postgres may be barred from the lab's folder.
    shutil.chown(host.disk, "postgres")
    options = ["-U", "heddle", "--auth=trust", "-E", "UTF8", "--no-locale", "--no-sync"]
    host.run("env", "-C", DISK, *AS_POSTGRES, postgres_programs() / "initdb", *options, "data")
    (host.disk / "data" / "pg_hba.conf").write_text("host all heddle samenet trust\n")


def database(host: Host) -> Daemon:
    # System V shared memory would outlast SIGKILL in the machine's own IPC namespace.
    server = ["unshare", "--ipc", *AS_POSTGRES, postgres_programs() / "postgres"]
    options = ["-D", "data", "-h", host.address, "-k", "", "-c", "dynamic_shared_memory_type=sysv"]
    return host.daemon("postgres", ["env", "-C", DISK, *server, *options], 5432)


def write_nginx_conf(host: Host) -> None:
    text = NGINX_CONF.read_text().replace(".example.com", f".{DOMAIN}")
    (host.folder / "nginx.conf").write_text(text)


def nginx(host: Host) -> Daemon:
    options = ["-c", host.folder / "nginx.conf", "-g", f"daemon off; pid {DISK}/nginx.pid;"]
    return host.daemon("nginx", ["sh", "-ec", NGINX_FOLDERS, "sh", "nginx", *options], WEB_PORT)


def replica(host: Host, binary: Path, config: Path, realm: Realm | None) -> Daemon:
    # Each has a replay cache of its own, as on separate machines.
    environment = realm.environment() | {"KRB5RCACHEDIR": str(host.folder)} if realm else {}
    command = [binary, "serve", "--access-log", "--config", config]
    return host.daemon("heddle", command, WEB_PORT, environment)


def gateway_config(network: Network, members: Iterable[Site], realm: Realm | None) -> str:
    balancer, knox = network.host("gateway"), network.host("knox")
    config = f"""\
[listen]
http = "0.0.0.0:{WEB_PORT}"

[public]
url = "http://{balancer.name}:{WEB_PORT}"
rpc = "{balancer.name}:8032"
scheduler = "{balancer.name}:8030"

[proxies]
forwarded_for = ["{balancer.address}", "{knox.address}"]
proxy_protocol = ["{balancer.address}"]

[store]
url = "postgres://heddle@{network.host("db").name}/postgres?sslmode=disable"

[operators]
users = ["admin"]

[[routes]]
name = "any"
allow_tag = true
"""
    if realm:
        config += f'\n[kerberos]\nkeytab = "{realm.keytab("heddle")}"\n'
        config += f'principal = "heddle/{balancer.name}@{REALM}"\n'
    for site in members:
        config += f'\n[clusters.{site.name}]\nresource_managers = ["http://{site.web()}"]\n'
        config += f'principal = "rm/_HOST@{REALM}"\n' if realm else ""
    return config
