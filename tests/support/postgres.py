"""A PostgreSQL server of the tests' own, on loopback."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from glob import glob
from pathlib import Path
from uuid import uuid4

import psycopg
from django.apps import apps
from django.db import connection

from tests.support.programs import require_program

IS_CHOSEN = os.environ.get("AGENTIC_TEST_DATABASE") == "postgres"
# Debian keeps the server's programs off the PATH.
INITDB = max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
PASSWORD = "p@ss w0rd-of-the-database"


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


class Postgres:
    """The app reaches it at `address`, and the tests by its socket file."""

    def __init__(self, address="127.0.0.1", is_durable=False):
        self.address, self.port = address, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="agentic-pg-"))
        (self.folder / "password").write_text(PASSWORD)
        self.as_user = []
        if os.geteuid() == 0:  # PostgreSQL refuses root.
            shutil.chown(self.folder, "nobody")
            self.as_user = ["runuser", "-u", "nobody", "--"]
        self._run(
            "initdb", "-U", "agentic", "--pwfile", self.folder / "password", "--auth-host=password", "-NE", "UTF8"
        )
        settings = {"port": self.port, "listen_addresses": address, "unix_socket_directories": self.folder}
        settings |= {"fsync": "on" if is_durable else "off", "max_connections": 300}
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        with (self.folder / "data/pg_hba.conf").open("a") as file:
            file.write("host all all samenet password\n")
        self.control("start")

    def control(self, verb, *options):
        self._run("pg_ctl", verb, "--wait", "--log", self.folder / "log", *options)

    def close(self):
        self.control("stop", "--mode", "immediate")
        shutil.rmtree(self.folder)

    def url(self, name):
        return (
            f"postgresql://agentic:{PASSWORD.replace('@', '%40').replace(' ', '%20')}@{self.address}:{self.port}/{name}"
        )

    def connect(self, name="postgres"):
        return psycopg.connect(host=str(self.folder), port=self.port, user="agentic", dbname=name, autocommit=True)

    def new_database(self, template=None):
        with self.connect() as database:
            database.execute(f"CREATE DATABASE {(name := f'home_{uuid4().hex}')} TEMPLATE {template or 'template0'}")
        return name

    def _run(self, program, *arguments):
        command = [*self.as_user, Path(INITDB).with_name(program), "-D", self.folder / "data", *arguments]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr


def free_unused_ids():
    """Have the next row of each table get the lowest id, whatever an earlier test has committed and deleted."""
    if IS_CHOSEN:
        tables = [each._meta.db_table for each in apps.get_models(True) if each._meta.auto_field]
        resets = [f"setval('{each}_id_seq', (SELECT COALESCE(MAX(id), 0) + 1 FROM {each}), false)" for each in tables]
        connection.cursor().execute(f"SELECT {', '.join(resets)}")
    else:
        connection.cursor().execute("DELETE FROM sqlite_sequence")


def require_postgres():
    require_program(INITDB or "initdb")


@functools.cache
def shared_postgres():
    require_postgres()
    atexit.register((server := Postgres()).close)
    return server
