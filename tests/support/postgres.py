"""A throwaway PostgreSQL on a private socket. Under root it runs as the user nobody."""

import glob
import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from support.witness import wait_until

from dent8.store.postgres_schema import TABLES, WRITER_ROLE

PASSWORD = "hunter2-of-the-writer"


def programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).resolve().parent for path in reversed(found) if path), None)


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def as_nobody():
    """Options for `subprocess`."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Postgres:
    def __init__(self):
        self.folder = tempfile.mkdtemp(prefix="pg", dir="/tmp")  # a socket's path must be short
        self._user = as_nobody() if os.geteuid() == 0 else {}
        if self._user:
            os.chown(self.folder, self._user["user"], self._user["group"])
        self._names = itertools.count()
        self._run("initdb", "--no-sync", "-U", "owner", "-E", "UTF8", "--locale=C")
        data = Path(self.folder, "data")
        (data / "pg_hba.conf").write_text("local all owner trust\nlocal all all scram-sha-256\n")
        (data / "postgresql.auto.conf").write_text(
            f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n"
            "fsync = off\n"  # the tests crash the database, and never the machine
        )
        self.start()
        self.sql("postgres", f"CREATE ROLE writer LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log")

    def crash(self):
        """Stops with no checkpoint, so that the next start is a recovery."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name, user="owner"):
        return f"postgresql://{user}@/{name}?host={self.folder}"

    def sql(self, name, statement):
        with psycopg.connect(self.url(name), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def empty_database(self, options=""):
        name = f"test{next(self._names)}"
        self.sql("postgres", f"CREATE DATABASE {name} {options}")
        return name

    def database(self, options=""):
        """The URL of a new database, for a role that has only what `dent8 schema` grants."""
        name = self.empty_database(options)
        self.sql(name, f"{TABLES}{WRITER_ROLE} GRANT dent8_writer TO writer")
        return self.url(name, f"writer:{PASSWORD}")

    @contextmanager
    def pooled(self, name, sessions):
        """The URL of a PgBouncer in transaction mode, which shares so many sessions in turn."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            if self._user:
                os.chown(folder, self._user["user"], self._user["group"])
            Path(folder, "pgbouncer.ini").write_text(
                f"[databases]\n{name} = host={self.folder} user=owner\n"
                f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 5432\nauth_type = any\n"
                f"pool_mode = transaction\ndefault_pool_size = {sessions}\nserver_round_robin = 1\n"
            )
            command = [pgbouncer(), "--quiet", "pgbouncer.ini"]
            with subprocess.Popen(command, cwd=folder, env={}, **self._user) as process:
                try:
                    wait_until(Path(folder, ".s.PGSQL.5432").exists)
                    yield f"postgresql://owner@/{name}?host={folder}"
                finally:
                    process.kill()

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", f"{self.folder}/data", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env={}, capture_output=True, text=True, **self._user
        )
        assert done.returncode == 0, done.stdout + done.stderr
