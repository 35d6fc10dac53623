"""The commands under `yarnlab sites`."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lab.sites.clients import knox
from lab.sites.clients.frameworks import FRAMEWORKS
from lab.sites.clients.user import Job, Result, User
from lab.sites.create import Options, create
from lab.sites.lab import SitesLab
from lab.sites.network import HOSTS

Arguments = argparse.Namespace

TOOLS: dict[str, Callable[..., Result]] = {
    "yarn": User.yarn,
    "mapred-job": User.mapred_job,
    "hadoop-fs": User.fs,
}


def _up(args: Arguments) -> None:
    settings: dict[str, object] = dict(setting.partition("=")[::2] for setting in args.set)
    create(args.folder, Options(args.kerberos, args.apart, settings))
    _status(args)


def _status(args: Arguments) -> None:
    for name, daemon in SitesLab.open(args.folder).daemons.items():
        where = f"{daemon.host}:{daemon.port}"
        print(f"{name:10} {daemon.pid or 'down':>8}  {where:20} {daemon.log}")


def _restart(args: Arguments) -> None:
    SitesLab.open(args.folder).restart_gateway(args.config and args.config.read_text())


def _on(args: Arguments) -> None:
    lab = SitesLab.open(args.folder)
    command = lab.host(args.host).command(*args.words)
    ticket = lab.realm.login(os.environ.get("HADOOP_USER_NAME", "alice")) if lab.realm else {}
    os.execvpe(command[0], command, os.environ | ticket)


def _user(args: Arguments) -> User:
    name = os.environ.get("HADOOP_USER_NAME", "alice")
    return User(SitesLab.open(args.folder), args.conf, name)


def _report(result: Result) -> None:
    print(result.check().output, end="")
    print(f"{result.app or 'done'}; the log is {result.log}", file=sys.stderr)


def _job(args: Arguments) -> None:
    _report(FRAMEWORKS[args.framework](_user(args), Job(args.queue, args.tags, args.files)))


def _client(args: Arguments) -> None:
    _report(TOOLS[args.action](_user(args), *args.words))


def _knox(args: Arguments) -> None:
    lab = SitesLab.open(args.folder)
    with knox.knox(lab, lab.rest().url), suppress(KeyboardInterrupt):
        print(f"http://{lab.host('knox').address}:{knox.PORT}{knox.UI}/", flush=True)
        signal.pause()


def add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="action", required=True)

    def add(name: str, text: str, run: Callable[[Arguments], None]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text)
        command.add_argument("folder", type=Path)
        command.set_defaults(run=run)
        return command

    up = add("up", "create the lab and start it", _up)
    up.add_argument("--kerberos", action="store_true")
    up.add_argument("--apart", action="store_true", help="no site knows the other's HDFS")
    up.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    add("down", "end its processes and its network", lambda args: SitesLab.open(args.folder).down())
    add("status", "list the daemons, their addresses and their logs", _status)
    restart = add("restart", "restart the replicas and nginx, and leave Hadoop up", _restart)
    restart.add_argument("--config", type=Path, help="replaces the lab's heddle.toml")
    on = add("on", "run a program on one of the hosts", _on)
    on.add_argument("host", choices=HOSTS)
    on.add_argument("words", nargs=argparse.REMAINDER)
    add("knox", "run Knox in front of the balancer, until Ctrl-C", _knox)
    job = add("job", "count words with a framework", _job)
    job.add_argument("conf", type=Path, help="the client's config folder")
    job.add_argument("framework", choices=FRAMEWORKS)
    job.add_argument("--queue", default="default")
    job.add_argument("--tags", default="")
    job.add_argument("--files", default="", help="the file system of its input and output")
    for name in TOOLS:
        tool = add(name, f"run `{name.replace('-', ' ')}` on the clients' host", _client)
        tool.add_argument("conf", type=Path, help="the client's config folder")
        tool.add_argument("words", nargs=argparse.REMAINDER)
