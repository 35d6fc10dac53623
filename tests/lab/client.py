"""Running Hadoop's command line, or any Java class, as a client."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab.secure import Realm
from lab.toolchain import QUICK_START, TOOLS_VERSION, java, java_environment, programs
from lab.waiting import TIMEOUT_SECONDS, LabError

YARN_TOOLS = {
    "application": "ApplicationCLI",
    "applicationattempt": "ApplicationCLI",
    "container": "ApplicationCLI",
    "cluster": "ClusterCLI",
    "logs": "LogsCLI",
    "node": "NodeCLI",
    "queue": "QueueCLI",
    "rmadmin": "RMAdminCLI",
    "top": "TopCLI",
}


@dataclass(frozen=True)
class Client:
    """One user's JVM, with a Hadoop config folder and the lab's Java programs."""

    conf: Path
    version: str = TOOLS_VERSION
    user: str = "admin"
    # With a realm, the user has a ticket.
    realm: Realm | None = None

    def environment(self) -> dict[str, str]:
        names = {"HADOOP_USER_NAME": self.user, "HADOOP_CONF_DIR": str(self.conf)}
        if not self.realm:
            return os.environ | java_environment(self.conf) | names
        options = java_environment(self.conf, f"{QUICK_START} {self.realm.java_option}")
        return os.environ | options | names | self.realm.login(self.user)

    def command(self, *words: object) -> list[str]:
        """`words` start with a subcommand of `yarn`, or else with a class name."""
        main = [str(word) for word in words]
        if tool := YARN_TOOLS.get(main[0]):
            main = [f"org.apache.hadoop.yarn.client.cli.{tool}", *main[tool != "ApplicationCLI" :]]
        jvm = java(self.version, self.conf, programs(self.version))
        return [*jvm, f"-Duser.home={self.conf.parent}", *main]

    def attempt(self, *words: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(*words),
            env=self.environment(),
            cwd=self.conf.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * TIMEOUT_SECONDS,
            check=False,
        )

    def run(self, *words: object) -> str:
        """Return the output of a command that must succeed."""
        done = self.attempt(*words)
        if done.returncode:
            output = (done.stdout + done.stderr)[-6000:]
            raise LabError(f"{words} ended with {done.returncode}:\n{output}")
        return done.stdout
