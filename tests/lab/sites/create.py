"""Setting up a new lab of sites and starting it."""

import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from lab.hadoop_conf import Settings
from lab.secure import Realm
from lab.sites import front, hadoop
from lab.sites.lab import STATE, SitesLab
from lab.sites.settings import LOGINS, write_site
from lab.sites.site import Site
from lab.waiting import LabError


@dataclass(frozen=True)
class Options:
    kerberos: bool = False
    # Each site then knows only its own nameservice.
    apart: bool = False
    # Goes into both sites' config.
    settings: Settings = field(default_factory=dict)
    # By site, a Hadoop 3 other than TOOLS_VERSION.
    versions: dict[str, str] = field(default_factory=dict)


def create(root: Path, options: Options | None = None) -> SitesLab:
    """Start a lab in `root`, and return when it can run jobs."""
    if root.exists() and any(root.iterdir()):
        raise LabError(f"{root} is not empty: choose another folder, or remove it")
    root.mkdir(parents=True, exist_ok=True)
    options = options or Options()
    prefix = f"heddle-{secrets.token_hex(4)}"
    lab = SitesLab(root.resolve(), prefix, options.kerberos, options.versions)
    lab.save()
    try:
        _start(lab, options)
    except BaseException:
        lab.down()
        raise
    return lab


def reuse(root: Path) -> SitesLab | None:
    """Return the lab in `root` with a fresh gateway. Remove one that has lost a daemon."""
    if not (root / STATE).exists():
        return None
    lab = SitesLab.open(root)
    if lab.is_up():
        lab.restart_gateway(lab.default_config())
        return lab
    lab.down()
    shutil.rmtree(root)
    return None


def _start(lab: SitesLab, options: Options) -> None:
    lab.network.create()
    if lab.realm:
        _start_kdc(lab, lab.realm)
    sites = list(lab.sites.values())

    def start_site(site: Site) -> None:
        write_site(site, [site] if options.apart else sites, options.settings)
        hadoop.install(site)
        hadoop.start(site)

    front.create_database(lab.host("db"))
    front.database(lab.host("db")).start()
    with ThreadPoolExecutor() as pool:
        list(pool.map(start_site, sites))
    lab.restart_gateway(lab.default_config())


def _start_kdc(lab: SitesLab, realm: Realm) -> None:
    keytabs = {user: [user] for user in hadoop.USERS}
    for name, site in lab.sites.items():
        keytabs[name] = [f"{service}/{site.host.name}" for service in (*LOGINS, "HTTP")]
    web = [f"HTTP/{lab.host(name).name}" for name in ("gateway", *front.REPLICAS)]
    keytabs["heddle"] = [f"heddle/{lab.host('gateway').name}", *web]
    host = lab.host("db")
    kdc = realm.create(88, host.address, keytabs)
    host.daemon(kdc.name, kdc.command, kdc.port, kdc.environment).start()
    # The sites start at the same time, and must not both write this ticket cache.
    realm.login("admin")
