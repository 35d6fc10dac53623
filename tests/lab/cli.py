"""Run real Hadoop YARN clusters on loopback."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from lab import toolchain
from lab.archives import build_archives
from lab.client import Client
from lab.cluster import Cluster, Spec
from lab.create import Options, create
from lab.daemon import Daemon
from lab.fill import fill
from lab.lab import Lab
from lab.postgres import postgres
from lab.sites import cli as sites
from lab.sites.packages import hdfs_and_history
from lab.waiting import LabError

Arguments = argparse.Namespace

DAEMON_ACTIONS: dict[str, tuple[str, Callable[[Daemon], None]]] = {
    "start": ("start daemons again", Daemon.start),
    "kill": ("end daemons with SIGKILL", Daemon.kill),
    "pause": ("freeze daemons", lambda daemon: daemon.send(signal.SIGSTOP)),
    "resume": ("thaw daemons", lambda daemon: daemon.send(signal.SIGCONT)),
}


def _fetch(_: Arguments) -> None:
    for version in toolchain.VERSIONS:
        toolchain.java_home(version)
        toolchain.programs(version)
        print(toolchain.jars(version))
    build_archives()
    print(*hdfs_and_history(), sep="\n")
    print(toolchain.docker(), toolchain.docker_compose(), sep="\n")


def _up(args: Arguments) -> None:
    settings: dict[str, object] = dict(setting.partition("=")[::2] for setting in args.set)
    options = Options(router=args.router, settings=settings, log_level=args.log)
    create(args.folder, [Spec.parse(text) for text in args.cluster], options)
    _status(args)


def _status(args: Arguments) -> None:
    lab = Lab.open(args.folder)
    rms = {
        rm.daemon: f"{url} rpc={rm.rpc}"
        for cluster in lab.clusters.values()
        for rm, url in zip(cluster.rms, cluster.urls, strict=True)
    }
    for name, daemon in lab.daemons.items():
        where = rms.get(name, f"port={daemon.port}")
        print(f"{name:12} {daemon.pid or 'down':>8}  {where}")


def _act(args: Arguments) -> None:
    daemons = Lab.open(args.folder).daemons
    if unknown := set(args.daemon) - daemons.keys():
        raise LabError(f"no daemon {', '.join(unknown)}; the daemons are {', '.join(daemons)}")
    for name in args.daemon:
        DAEMON_ACTIONS[args.command][1](daemons[name])


def _cluster(args: Arguments) -> Cluster:
    clusters = Lab.open(args.folder).clusters
    if args.cluster not in clusters:
        raise LabError(f"no cluster {args.cluster}; the clusters are {', '.join(clusters)}")
    return clusters[args.cluster]


def _fill(args: Arguments) -> None:
    fill(_cluster(args), args.nodes, args.running, args.finished)


def _yarn(args: Arguments) -> None:
    cluster, user = _cluster(args), os.environ.get("HADOOP_USER_NAME", "admin")
    client = Client(cluster.conf, user=user, realm=cluster.realm)
    command = client.command(args.subcommand, *args.words)
    os.execve(command[0], command, client.environment())


def _with_postgres(args: Arguments) -> None:
    with postgres() as url:
        environment = os.environ | {"HEDDLE_TEST_POSTGRES": url}
        sys.exit(subprocess.call([args.program, *args.words], env=environment))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    fetch = commands.add_parser("fetch", help="fetch and build all that the tests run")
    fetch.set_defaults(run=_fetch)
    database = commands.add_parser(
        "with-postgres", help="run a program with a new database at $HEDDLE_TEST_POSTGRES"
    )
    database.add_argument("program")
    database.add_argument("words", nargs=argparse.REMAINDER)
    database.set_defaults(run=_with_postgres)
    sites.add_commands(commands.add_parser("sites", help="two sites behind replicas and nginx"))

    def add(name: str, text: str, run: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text)
        command.add_argument("folder", type=Path)
        command.set_defaults(run=run)
        return command

    up = add("up", "create a lab and start it", _up)
    up.add_argument("cluster", nargs="+", help="NAME[:VERSION,ha,nm,fair,gpu,kerberos,tls]")
    up.add_argument("--router", action="store_true", help="add Hadoop's Router (3.4.2 only)")
    up.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    up.add_argument("--log", default="WARN", help="log level of the daemons")
    add("down", "end every daemon", lambda args: Lab.open(args.folder).down())
    add("status", "list the daemons and their addresses", _status)
    for name, (text, _) in DAEMON_ACTIONS.items():
        add(name, text, _act).add_argument("daemon", nargs="+")
    filler = add("fill", "add made-up nodes and applications to a cluster, once", _fill)
    filler.add_argument("cluster")
    for name, default in (("nodes", 10), ("running", 5), ("finished", 10)):
        filler.add_argument(f"--{name}", type=int, default=default)
    yarn = add("yarn", "run the yarn command, or a Java class, against a cluster", _yarn)
    yarn.add_argument("cluster")
    yarn.add_argument("subcommand")
    yarn.add_argument("words", nargs=argparse.REMAINDER)
    return parser


def main() -> None:
    args = _parser().parse_args()
    try:
        args.run(args)
    except LabError as error:
        sys.exit(str(error))
