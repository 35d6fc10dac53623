"""A user on the clients' host, and what the user's commands and jobs come to."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lab.client import Client
from lab.hadoop_conf import write_conf
from lab.sites.hadoop import java_variables
from lab.sites.lab import SitesLab
from lab.sites.site import WORDS_FILE
from lab.waiting import TIMEOUT_SECONDS, LabError


@dataclass(frozen=True)
class Job:
    queue: str = "default"
    # Separated by commas.
    tags: str = ""
    # Where its input and output are, such as `hdfs://west`. By default, on `fs.defaultFS`.
    file_system: str = ""
    # More settings of its framework. skein takes none.
    settings: Mapping[str, object] = field(default_factory=dict)
    # The file whose words it counts, or a folder of such files.
    source: str = WORDS_FILE


@dataclass(frozen=True)
class Result:
    succeeded: bool
    # The id of the application, if the client got one.
    app: str | None
    # What a command printed, or what a job computed.
    output: str
    log: Path

    def __str__(self) -> str:
        end = self.log.read_text(errors="replace")[-4000:]
        return f"{self.app}, in {self.log}:\n{end}\n{self.output[-2000:]}"

    def check(self) -> "Result":
        if not self.succeeded:
            raise LabError(f"the client failed: {self}")
        return self


@dataclass(frozen=True)
class User:
    lab: SitesLab
    conf: Path
    name: str = "alice"

    def new_folder(self, purpose: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{purpose}-", dir=self.lab.host("client").folder))

    def environment(self) -> dict[str, str]:
        realm = self.lab.realm
        login = realm.login(self.name) if realm else {"HADOOP_USER_NAME": self.name}
        return java_variables(realm) | login | {"HADOOP_CONF_DIR": str(self.conf.resolve())}

    def run(self, folder: Path, *words: object, variables: Mapping[str, str] = {}) -> Result:
        """Run a program in `folder`, and keep its log there."""
        log = folder / "client.log"
        with log.open("wb") as errors:
            done = subprocess.run(
                self.lab.host("client").command(*words),
                env={**os.environ, **self.environment(), **variables},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
                timeout=3 * TIMEOUT_SECONDS,
                check=False,
            )
        app = re.search(r"application_\d+_\d+", log.read_text(errors="replace"))
        return Result(done.returncode == 0, app[0] if app else None, done.stdout, log)

    def yarn(self, *words: object) -> Result:
        """`words` start with a subcommand of `yarn`, or else with a class name."""
        folder = self.new_folder(str(words[0]).rpartition(".")[2])
        launcher, *rest = Client(self.conf.resolve()).command(*words)
        return self.run(folder, launcher, *log_options(folder), *rest)

    def mapred_job(self, *words: object) -> Result:
        return self.yarn("org.apache.hadoop.mapred.JobClient", *words)

    def fs(self, *words: object) -> Result:
        """Run `hadoop fs`."""
        return self.yarn("org.apache.hadoop.fs.FsShell", *words)


def log_options(folder: Path) -> list[str]:
    """Make a JVM log at the level that names application ids, whatever its config folder holds."""
    write_conf(folder, {})
    return [f"-Dlog4j.configuration=file:{folder}/log4j.properties", "-Dlab.log=INFO"]
