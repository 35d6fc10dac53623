"""One site: a host with YARN, HDFS and a JobHistory server."""

from dataclasses import dataclass
from pathlib import Path

from lab.rest import Rest
from lab.secure import Realm
from lab.sites.network import DISK, Host

# What real sites choose differently: where Hadoop is installed, and where logs go on HDFS.
INSTALLS = {"east": "hadoop-3.4.2", "west": "vendor/current/hadoop"}
LOG_FOLDERS = {"east": "/app-logs", "west": "/var/log/yarn/apps"}
SITES = tuple(INSTALLS)
# Hadoop's own defaults.
WEB_PORTS = {"nn": 9870, "dn": 9864, "rm": 8088, "nm": 8042, "jhs": 19888}
# On each site's HDFS.
WORDS_FILE = "/data/words.txt"
WORDS = "east west east\nnorth east west\n"


@dataclass(frozen=True)
class Site:
    name: str
    host: Host
    client: Host
    realm: Realm | None
    # Of YARN, and of the jars that containers use. HDFS and the JobHistory server do not follow it.
    version: str

    @property
    def conf(self) -> Path:
        """The Hadoop config folder, as its daemons and its own clients have it."""
        return self.host.folder / "conf"

    @property
    def install(self) -> Path:
        """It exists only on this site's host."""
        return DISK / INSTALLS[self.name]

    @property
    def file_system(self) -> str:
        return f"hdfs://{self.name}"

    def web(self, daemon: str = "rm") -> str:
        return f"{self.host.name}:{WEB_PORTS[daemon]}"

    def rest(self, user: str | None = "admin", daemon: str = "rm") -> Rest:
        """Call one of its daemons from the clients' host."""
        return Rest(self.web(daemon), user, realm=self.realm, through=tuple(self.client.command()))
