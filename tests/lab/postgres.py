"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.ports import HOST, free_ports
from lab.waiting import TIMEOUT_SECONDS, LabError


def postgres_programs() -> Path:
    # Debian keeps the server's programs off the path.
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not initdb:
        raise LabError("the lab needs PostgreSQL's server, which is not installed")
    return Path(initdb).resolve().parent


@contextmanager
def postgres(
    user: str = "postgres", database: str = "postgres", password: str | None = None
) -> Iterator[str]:
    """Yield the URL of an empty database, for a superuser. It leaves the password out."""
    programs = postgres_programs()
    owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, free_ports() as ports:

        def run(program: str, *arguments: str) -> None:
            command, environment = [str(programs / program), *arguments], {"PGDATA": "data"}
            subprocess.run(
                command,
                cwd=folder,
                env=os.environ | environment,
                user=owner,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        if owner:
            shutil.chown(folder, owner)
        port = next(ports)
        login = ["-U", user, "--auth=trust"]
        if password:
            Path(folder, "password").write_text(password)
            Path(folder, "password").chmod(0o644)
            login += ["--auth-host=scram-sha-256", "--pwfile=password"]
        run("initdb", *login, "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h {HOST} -p {port} -k {folder}"
        run("pg_ctl", "-l", "log", "-t", str(TIMEOUT_SECONDS), "-o", options, "start")
        try:
            if database != "postgres":
                run("createdb", "-h", folder, "-p", str(port), "-U", user, database)
            yield f"postgres://{user}@{HOST}:{port}/{database}"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
