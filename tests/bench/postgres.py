"""Runs a private PostgreSQL, on a socket of its own, with its default settings."""

import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trials import Failure

NAME = "PostgreSQL"
ADVICE = "install postgresql and libpq-dev, and configure again"


def find_program(name: str) -> str | None:
    """Debian keeps the server's programs off the path."""
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    return shutil.which(name, path=os.pathsep.join([*folders, *os.get_exec_path()]))


def is_there() -> bool:
    return bool(find_program("initdb")) and Path("postgres.la").exists()


def owner() -> dict[str, int]:
    """The server refuses to run as root."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}


def run(name: str, *arguments: str) -> str:
    done = subprocess.run([find_program(name), *arguments], cwd="/", text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **owner())
    if done.returncode != 0:
        raise Failure(f"{name} failed:\n{done.stdout}")
    return done.stdout


def version() -> str:
    return run("pg_ctl", "--version").split()[2]


def ask(url: str, sql: str) -> str:
    return run("psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", sql, url).strip()


@contextmanager
def server() -> Iterator[str]:
    """Gives the URL of an empty database. The user's settings could lead to another, so they go."""
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="rota-bench-", dir="/var/tmp") as folder:
        data = f"--pgdata={folder}/data"
        if owner():
            shutil.chown(folder, **owner())
        run("initdb", data, "--auth=trust", "--username=rota", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", data, f"--log={folder}/log",
            f"--options=-c listen_addresses= -k {folder}")
        try:
            yield f"postgresql://rota@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", data, "--mode=immediate")
