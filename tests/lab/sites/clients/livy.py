"""A Livy server on the clients' host, and its two kinds of job."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.rest import Rest
from lab.sites import packages
from lab.sites.clients.batch import PROGRAMS, files, spark_settings, with_output
from lab.sites.clients.user import Job, Result, User, log_options
from lab.toolchain import compiled
from lab.waiting import until

PORT = 8998
ENDED = ("success", "dead", "killed", "error")


@dataclass(frozen=True)
class Livy:
    user: User
    rest: Rest
    log: Path

    def create(self, kind: str, job: Job, request: dict[str, object]) -> str:
        conf = {key: str(value) for key, value in spark_settings(job).items()}
        reply = self.rest.send("POST", f"/{kind}", request | {"queue": job.queue, "conf": conf})
        return f"/{kind}/{reply.json()['id']}"

    def await_state(self, path: str, *states: str) -> Any:
        def arrived() -> Any:
            found = self.rest.read(path)
            return found["state"] in states + ENDED and found

        return until(arrived, f"{path} to be one of {states + ENDED}; see {self.log}")

    def batch(self, job: Job) -> Result:
        source, target = files(self.user, job)
        request: dict[str, object] = {
            "file": f"file://{PROGRAMS}/spark_words.py",
            "args": [source, target],
        }
        batch = self.await_state(self.create("batches", job, request))
        result = Result(batch["state"] == "success", batch["appId"], "", self.log)
        return with_output(self.user, result, target)

    def session(self, job: Job) -> Result:
        """Open an interactive session, run one statement in it, and close it."""
        path = self.create("sessions", job, {"kind": "spark"})
        state, output = self.await_state(path, "idle")["state"], ""
        if state == "idle":
            self.rest.send("POST", f"{path}/statements", {"code": files(self.user, job)[0]})
            output = self.await_state(f"{path}/statements/0", "available")["output"]["data"][
                "text/plain"
            ]
            until(lambda: self.rest.read(path)["appId"], f"Livy to find its job; see {self.log}")
        app = self.rest.read(path)["appId"]
        self.rest.call("DELETE", path)
        return Result(state == "idle", app, output, self.log)


def _session_jars(folder: Path) -> list[Path]:
    """Return what Livy adds to the driver of a session."""
    class_path = f"{packages.livy_spark()}/jars/*:{packages.livy()}/*"
    classes = compiled([PROGRAMS / "ReplDriver.java"], class_path, release=8)
    driver = Path(shutil.make_archive(str(folder / "repl"), "zip", classes))
    parts = ("livy-api", "livy-client-common", "livy-rsc", "kryo")
    found = [jar for jar in packages.livy().iterdir() if jar.name.startswith(parts)]
    return [driver.rename(folder / "repl.jar"), *found]


@contextmanager
def livy(user: User) -> Iterator[Livy]:
    folder, host, spark = user.new_folder("livy"), user.lab.host("client"), packages.livy_spark()
    driver, *remote = _session_jars(folder)
    settings = {
        "spark.master": "yarn",
        "spark.deploy-mode": "cluster",
        "file.local-dir-whitelist": PROGRAMS,
        "server.yarn.poll-interval": "500ms",
        "server.yarn.app-lookup-timeout": "300s",
        "repl.jars": driver,
        "rsc.jars": ",".join(map(str, remote)),
    }
    (folder / "livy.conf").write_text("".join(f"livy.{k} = {v}\n" for k, v in settings.items()))
    (folder / "livy-client.conf").write_text(f"livy.rsc.launcher.address = {host.name}\n")
    (folder / "spark-defaults.conf").write_text(f"spark.yarn.jars local:{spark}/jars/*\n")
    environment = user.environment() | {
        "JAVA_HOME": str(packages.java8()),
        "LIVY_CONF_DIR": str(folder),
        "LIVY_LOG_DIR": str(folder),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_HOME": str(spark),
        "PYSPARK_PYTHON": sys.executable,
    }
    class_path = os.pathsep.join([f"{packages.livy()}/*", str(user.conf.resolve())])
    jvm = [packages.java8() / "bin" / "java", "-Xmx512m", *log_options(folder), "-cp", class_path]
    server = host.daemon(
        folder.name, [*jvm, "org.apache.livy.server.LivyServer"], PORT, environment
    )
    try:
        server.start()
        yield Livy(user, Rest(f"{host.address}:{PORT}", None), server.log)
    finally:
        server.kill()
