"""A real PostgreSQL server of its own, on loopback."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
from ports import free_port


def initdb():
    """Debian keeps it off the path."""
    return str(max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="initdb"))


class Postgres:
    def __init__(self, initdb):
        self._server, self._numbers = Path(initdb).resolve().with_name("postgres"), itertools.count()
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="casemate-postgres")), free_port()
        # It refuses to run as root. Popen's own `user` would fork, which gRPC's threads do not survive.
        self.as_user = []
        if os.geteuid() == 0:
            self.as_user = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
            shutil.chown(self.folder, "postgres")
        options = ["--no-sync", "--auth=trust", "--username=casemate", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [*self.as_user, initdb, *options, "data"], check=True, stdout=subprocess.DEVNULL, cwd=self.folder
        )
        self.start()

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.as_user, self._server, *options], stderr=log, cwd=self.folder
            )
        while True:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            try:
                return self.run(self.url("postgres"), "SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)

    def stop(self, crash=True):
        """After a crash it starts with recovery from its log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait()

    def copy_to_standby(self):
        """The standby hears of nothing later, like one that lags."""
        options = ["-D", "standby", "--no-sync", "--checkpoint=fast", "-d", self.url("postgres")]
        backup = self._server.with_name("pg_basebackup")
        subprocess.run([*self.as_user, backup, *options], check=True, cwd=self.folder)

    def fail_over(self):
        self.stop()
        shutil.rmtree(self.folder / "data")
        (self.folder / "standby").rename(self.folder / "data")
        self.start()

    def url(self, database):
        return f"postgresql://casemate@127.0.0.1:{self.port}/{database}"

    def run(self, url, statement):
        with psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        """The URL of an empty schema, which is quicker to make than a database."""
        schema = f"store{next(self._numbers)}"
        self.run(self.url("postgres"), f"CREATE SCHEMA {schema}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{schema}"

    def new_database(self, *settings):
        name = f"store{next(self._numbers)}"
        self.run(self.url("postgres"), f"CREATE DATABASE {name}")
        for setting in settings:
            self.run(self.url("postgres"), f"ALTER DATABASE {name} SET {setting}")
        return name

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)
