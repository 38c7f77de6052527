"""A real PgBouncer in transaction mode, which wipes a session after every transaction."""

import subprocess
import time

import psycopg
from ports import free_port


class PgBouncer:
    def __init__(self, program, postgres):
        self.port = free_port()
        folder = postgres.folder
        (folder / "users").write_text('"casemate" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n"
            "server_round_robin = 1\nserver_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
        )
        with (folder / "pgbouncer.log").open("w") as log:
            self.process = subprocess.Popen(
                [*postgres.as_user, program, "pgbouncer.ini"], stderr=log, cwd=folder
            )
        while True:
            assert self.process.poll() is None, (folder / "pgbouncer.log").read_text()
            try:
                postgres.run(self.url("postgres"), "SELECT 1")
                break
            except psycopg.OperationalError:
                time.sleep(0.05)

    def url(self, database):
        return f"postgresql://casemate@127.0.0.1:{self.port}/{database}"

    def close(self):
        self.process.kill()
        self.process.wait()
