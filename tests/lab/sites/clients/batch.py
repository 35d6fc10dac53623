"""Frameworks whose client runs one job to its end. Each job counts the words of a file on HDFS."""

import shlex
import sys
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from lab.sites import packages
from lab.sites.clients.user import Job, Result, User, log_options
from lab.toolchain import TOOLS_VERSION, jars, java

PROGRAMS = Path(__file__).parents[1] / "programs"
# Small containers, and no idle seconds.
MAPREDUCE = {
    "mapreduce.client.completion.pollinterval": 200,
    "mapreduce.client.progressmonitor.pollinterval": 200,
    "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 200,
    "mapreduce.am.max-attempts": 1,
}
SPARK = {
    "spark.driver.memory": "512m",
    "spark.executor.memory": "512m",
    "spark.executor.instances": 1,
    "spark.yarn.am.waitTime": "600s",
    "spark.yarn.maxAppAttempts": 1,
}


def counts(result: Result) -> dict[str, int]:
    """Return the counts in the output of a job."""
    return {word: int(count) for word, count in map(str.split, result.output.splitlines())}


def files(user: User, job: Job) -> tuple[str, str]:
    """Return the input, and a new name for the output."""
    output = f"/user/{user.name}/counts-{uuid.uuid4().hex[:8]}"
    return job.file_system + job.source, job.file_system + output


def with_output(user: User, result: Result, folder: str) -> Result:
    if not result.succeeded:
        return result
    return replace(result, output=user.fs("-cat", f"{folder}/part*").check().output)


def _defines(settings: Mapping[str, object]) -> list[str]:
    return [f"-D{key}={value}" for key, value in settings.items() if value != ""]


def mapreduce(user: User, job: Job) -> Result:
    source, target = files(user, job)
    placing = {"mapreduce.job.queuename": job.queue, "mapreduce.job.tags": job.tags}
    options = _defines({**MAPREDUCE, **placing, **job.settings})
    result = user.yarn("org.apache.hadoop.examples.WordCount", *options, source, target)
    return with_output(user, result, target)


def spark_settings(job: Job) -> dict[str, object]:
    return {**SPARK, "spark.yarn.tags": job.tags, **job.settings}


def spark(user: User, job: Job) -> Result:
    """Run in cluster mode. A spark-defaults.conf in the user's config folder applies."""
    home, (source, target) = packages.spark_home(), files(user, job)
    settings = {**spark_settings(job), "spark.yarn.jars": f"local:{home}/jars/*"}
    options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
    variables = {
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(user.conf.resolve()),
        "PYSPARK_PYTHON": sys.executable,
    }
    result = user.run(
        user.new_folder("spark"),
        *(home / "bin" / "spark-submit", "--master", "yarn", "--deploy-mode", "cluster"),
        *("--queue", job.queue, *options, PROGRAMS / "spark_words.py", source, target),
        variables=variables,
    )
    return with_output(user, result, target)


def tez(user: User, job: Job) -> Result:
    libraries, (source, target) = packages.tez(), files(user, job)
    # Tez's own release holds these two as well.
    more = [*jars(TOOLS_VERSION).glob("hadoop-mapreduce-client-co*")]
    user.fs("-mkdir", f"{target}-tez").check()
    user.fs("-put", *libraries.iterdir(), *more, f"{target}-tez").check()
    settings = {
        "tez.lib.uris": f"{target}-tez",
        "tez.use.cluster.hadoop-libs": "true",
        "tez.staging-dir": f"{target}-staging",
        "tez.am.sleep.time.before.exit.millis": 0,
        "tez.queue.name": job.queue,
        "tez.application.tags": job.tags,
        "tez.am.max.app.attempts": 1,
        # Tez's own choice of a collector clashes with the lab's.
        "tez.am.launch.cmd-opts": "-Xmx512m --add-opens=java.base/java.lang=ALL-UNNAMED",
        "tez.task.launch.cmd-opts": "-Xmx512m",
    }
    folder = user.new_folder("tez")
    jvm = [*java(TOOLS_VERSION, user.conf.resolve(), libraries / "*"), *log_options(folder)]
    main = [
        "org.apache.tez.examples.OrderedWordCount",
        *_defines({**settings, **job.settings}),
        source,
        target,
    ]
    return with_output(user, user.run(folder, *jvm, *main), target)


def default_file_system(user: User) -> str:
    core = ElementTree.parse(user.conf / "core-site.xml")
    return core.findtext("property[name='fs.defaultFS']/value", "")


def skein(user: User, job: Job) -> Result:
    # skein leaves a path as it is, and a node would look for it on its own site.
    job = replace(job, file_system=job.file_system or default_file_system(user))
    folder, (source, target) = user.new_folder("skein"), files(user, job)
    class_path = shlex.quote(f"{user.conf.resolve()}:{jars(TOOLS_VERSION)}/*")
    # skein runs `yarn classpath`.
    (folder / "yarn").write_text(f"#!/bin/sh\necho {class_path}\n")
    (folder / "yarn").chmod(0o755)
    arguments = [source, target, job.queue, job.tags, jars(TOOLS_VERSION)]
    program = [packages.skein(), PROGRAMS / "skein_words.py", *arguments]
    on_path = ["sh", "-c", 'PATH=$PWD:$PATH exec "$@"', "sh"]
    result = user.run(folder, *on_path, *program, variables={"SKEIN_CONFIG": str(folder)})
    return with_output(user, result, target)
