"""Hadoop's jars, Java runtimes and our own Java programs: fetched or built on first use."""

import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from lab.ports import HOST
from lab.waiting import LabError

CACHE = Path(os.environ.get("HEDDLE_LAB_CACHE", Path.home() / ".cache" / "heddle-lab"))
VERSIONS = ("2.10.2", "3.3.6", "3.4.2", "3.5.0")
# Supplies ZooKeeper, Hadoop's Router, the yarn command and the example jobs.
TOOLS_VERSION = "3.4.2"
SOURCES = Path(__file__).resolve().parent / "java"
# Built for every version. The other programs are built for TOOLS_VERSION alone.
PORTABLE_SOURCES = ("UnmanagedMaster.java", "ShellMaster.java")
ARTIFACTS = (
    "common",
    "mapreduce-client-shuffle",
    "yarn-client",
    "yarn-server-nodemanager",
    "yarn-server-resourcemanager",
    "yarn-server-timelineservice",
)
TOOL_ARTIFACTS = (
    "mapreduce-client-app",
    "mapreduce-client-jobclient",
    "mapreduce-examples",
    "yarn-applications-distributedshell",
    "yarn-server-router",
)
# Halves the CPU time of a short-lived JVM, at the cost of its peak speed.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """Return a folder of the cache, built once however many processes ask for it."""
    folder, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    if not shutil.which(command[0]):
        raise LabError(f"the lab needs {command[0]}, which is not installed")
    if status := subprocess.call(command, cwd=cwd, stdout=sys.__stderr__):
        raise LabError(f"{command[0]} ended with {status}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _coordinates(text: str) -> str:
    parts = zip(("groupId", "artifactId", "version"), text.split(":"), strict=False)
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in parts)


def maven(name: str, artifacts: Iterable[str], without: Iterable[str] = ()) -> Path:
    """Return a folder with the jars of each `GROUP:NAME:VERSION` and of what it needs."""
    exclusions = "".join(f"<exclusion>{_coordinates(each)}</exclusion>" for each in without)
    exclusions = exclusions and f"<exclusions>{exclusions}</exclusions>"
    dependencies = "".join(
        f"<dependency>{_coordinates(each)}{exclusions}</dependency>" for each in artifacts
    )

    def resolve(folder: Path) -> None:
        folder.mkdir()
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>lab</groupId>"
            "<artifactId>lab</artifactId><version>1</version><packaging>pom</packaging>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        options = ["-DincludeScope=runtime", "-DoutputDirectory=lib"]
        _run("mvn", "-B", "-q", "dependency:copy-dependencies", *options, cwd=folder)

    return cached(f"{name}-{_digest(dependencies)}", resolve) / "lib"


def jars(version: str) -> Path:
    """Return the folder with one Hadoop version's jars."""
    names = ARTIFACTS + (TOOL_ARTIFACTS if version == TOOLS_VERSION else ())
    artifacts = [f"org.apache.hadoop:hadoop-{name}:{version}" for name in names]
    return maven(f"hadoop-{version}", artifacts)


def java_home(version: str) -> Path:
    """Return the runtime for a Hadoop version: Java 8 for Hadoop 2, else the one on the path."""
    if not version.startswith("2."):
        if not (launcher := shutil.which("java")):
            raise LabError("the lab needs Java 17, which is not installed")
        return Path(launcher).resolve().parents[1]
    if given := os.environ.get("JAVA8_HOME"):
        return Path(given)
    return _conda_package("openjdk", "8")


def _conda_package(name: str, version: str) -> Path:
    create = ["micromamba", "create", "-q", "-y", "-c", "conda-forge", f"{name}={version}", "-p"]
    return cached(f"{name}-{version}", lambda folder: _run(*create, folder))


def docker_compose() -> Path:
    """Return the program, which needs no engine to read a file."""
    return _conda_package("docker-compose", "5") / "bin" / "docker-compose"


def docker() -> Path:
    """Return the client alone, without an engine."""
    return _conda_package("docker-cli", "29") / "bin" / "docker"


def python_package(name: str, version: str) -> Path:
    """Return a folder with one package unpacked: Spark and Flink publish their jars this way."""
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", f"{name}=={version}"]
    return cached(f"{name}-{version}", lambda folder: _run(*install, "--target", folder))


def python_environment(name: str, *requirements: str) -> Path:
    """Return a Python of its own, for a client whose needs clash with the tests'."""

    def install(folder: Path) -> None:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin" / "pip", "install", "-q", *requirements)

    return cached(f"{name}-{_digest(' '.join(requirements))}", install) / "bin" / "python"


def compiled(sources: list[Path], class_path: str, release: int = 17) -> Path:
    """Return a folder with the classes of `sources`. A warning fails the build."""
    key = _digest(class_path + "".join(source.read_text() for source in sources))
    # Hadoop's jars name other jars and annotations that they do not bring along.
    options = ["-Xlint:all,-path,-classfile", "-Werror", "-proc:none", f"--release={release}"]
    return cached(
        f"classes-{key}",
        lambda folder: _run("javac", *options, "-cp", class_path, "-d", folder, *sources),
    )


def programs(version: str) -> Path:
    """Return the classes of the lab's own Java programs, built against one Hadoop version."""
    if version == TOOLS_VERSION:
        return compiled(sorted(SOURCES.glob("*.java")), f"{jars(version)}/*")
    release = 8 if version.startswith("2.") else 17
    return compiled([SOURCES / name for name in PORTABLE_SOURCES], f"{jars(version)}/*", release)


def archive(version: str) -> Path:
    """Return the place of a version's class archive, which fits one build of Java."""
    release = _digest((java_home(version) / "release").read_text())
    return jars(version).with_name(f"classes-{release}.jsa")


def java(version: str, *class_path: Path, heap: str = "1g") -> list[str]:
    """Return the start of a java command line, with Hadoop's jars and `class_path`."""
    options, entries = [f"-Xmx{heap}"], [*class_path, jars(version) / "*"]
    if not version.startswith("2."):
        options.append("--add-opens=java.base/java.lang=ALL-UNNAMED")
        # An archive needs its jars first. Folders hide nothing of theirs, but other jars may.
        if archive(version).exists() and not any(entry.name == "*" for entry in class_path):
            options.append(f"-XX:SharedArchiveFile={archive(version)}")
            entries.insert(0, entries.pop())
    return [str(java_home(version) / "bin" / "java"), *options, "-cp", ":".join(map(str, entries))]


def java_environment(root: Path, tuning: str = QUICK_START) -> dict[str, str]:
    """Return what every JVM of a lab inherits, containers included."""
    # Hadoop swaps a loopback address for the machine's name. This file leads it back to loopback.
    hosts = root / "hosts"
    if not hosts.exists():
        hosts.write_text(f"{HOST} localhost {socket.gethostname()}\n")
    options = f"{tuning} -Djava.net.preferIPv4Stack=true -Djdk.net.hosts.file={hosts}"
    return {"JAVA_TOOL_OPTIONS": options.strip()}
