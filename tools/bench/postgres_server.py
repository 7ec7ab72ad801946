"""A PostgreSQL of the benchmarks' own, on loopback, with its default durability."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def postgres_server() -> Iterator[str]:
    """Gives its URL."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*words: str) -> None:
            command = [str(programs / "pg_ctl"), "--silent", "-D", f"{folder}/data", *words]
            subprocess.run(command, check=True, user=user, cwd="/", stdout=subprocess.DEVNULL)

        pg_ctl("init", "-o", "--username=detent --auth=trust --encoding=UTF8 --locale=C.UTF-8")
        pg_ctl("start", "-l", f"{folder}/log", "-o", f"-p {port} -h 127.0.0.1 -k ''")
        try:
            yield f"postgresql://detent@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "-m", "immediate")


def new_store(server: str) -> str:
    """The URL of an empty schema, which takes the place of the last one."""
    steps = ("DROP SCHEMA IF EXISTS bench CASCADE", "CREATE SCHEMA bench", "CHECKPOINT")
    subprocess.run(["psql", server, *(f"-c{step}" for step in steps)], check=True, capture_output=True)
    return f"{server}?options=-csearch_path%3Dbench"
