"""Archives of loaded classes, with which a JVM of the lab starts on a third less CPU time."""

import subprocess
import tempfile
from pathlib import Path

from lab.client import Client
from lab.cluster import Spec
from lab.create import Options, create
from lab.toolchain import QUICK_START, VERSIONS, archive, cached, jars, java_home


def _record_classes(folder: Path) -> None:
    """Run a cluster and a client once, and list the classes that they load."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        listing = f"-XX:DumpLoadedClassList={scratch}/%p.classes"
        options = Options(jvm_tuning=f"{QUICK_START} {listing}")
        lab = create(Path(scratch), [Spec("a", nm=True)], options)
        try:
            client = Client(lab.clusters["a"].conf)
            launcher, *words = client.command("application", "-list")
            command, environment = [launcher, listing, *words], client.environment()
            subprocess.run(command, env=environment, capture_output=True, check=True)
        finally:
            lab.down()
        lines = [
            line
            for each in lab.root.glob("*.classes")
            for line in each.read_text().split("\n")[:-1]
        ]
    names = dict.fromkeys(line.split()[0] for line in lines if line and line[0] not in "#@")
    (folder / "classes").write_text("\n".join(names))


def build_archives() -> None:
    """The list of one version does for all: a class that another lacks is passed over."""
    classes = cached("loaded-classes", _record_classes) / "classes"
    for version in VERSIONS:
        if not version.startswith("2.") and not (file := archive(version)).exists():
            draft = file.with_suffix(".draft")
            options = [f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={draft}"]
            dump = [java_home(version) / "bin" / "java", "-Xshare:dump", "-XX:+UseSerialGC"]
            command = [*dump, *options, "-cp", f"{jars(version)}/*"]
            subprocess.run(list(map(str, command)), capture_output=True, check=True)
            draft.rename(file)
