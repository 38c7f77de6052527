"""Stock nginx with deploy/nginx.conf, in which only addresses and paths are changed."""

import os
import re
import socket
import subprocess
import time
from pathlib import Path

from ports import free_port

CONFIGURATION = Path(__file__).parents[2] / "deploy" / "nginx.conf"


class Nginx:
    def __init__(self, program, folder, replicas, file_limit=None, certificate=None):
        """`certificate` is a file with a key and its chain, which turns TLS on as the configuration says."""
        port, http_port = free_port(), free_port()
        self.address, self.url = f"127.0.0.1:{port}", f"http://127.0.0.1:{http_port}"
        text = CONFIGURATION.read_text().replace("/tmp/", f"{folder}/")
        text = text.replace("worker_processes auto", "worker_processes 1")
        text = text.replace("listen 50051", f"listen {self.address}")
        text = text.replace("listen 8050", f"listen 127.0.0.1:{http_port}")
        if certificate:
            self.url = self.url.replace("http", "https")
            files = f"ssl_certificate {certificate}; ssl_certificate_key {certificate};"
            text = re.sub(r"(listen .*);", lambda listen: f"{listen[1]} ssl; {files}", text)
        for number, replica in enumerate(replicas):
            text = text.replace(f"casemate-{number}:50051", f"127.0.0.1:{replica.port}")
            text = text.replace(f"casemate-{number}:8050", f"127.0.0.1:{replica.http_port}")
        (folder / "nginx.conf").write_text(re.sub(r"server casemate-\d.*", "", text))
        # Its workers keep our user, and so may write to the folder.
        user = "user root;" if os.geteuid() == 0 else ""
        options = ["-e", "stderr", "-c", folder / "nginx.conf", "-g", f"daemon off; {user}"]
        limit = ["prlimit", f"--nofile={file_limit}:"] if file_limit else []
        with (folder / "nginx.log").open("w") as log:
            self.process = subprocess.Popen([*limit, program, *options], stderr=log)
        while True:
            assert self.process.poll() is None, (folder / "nginx.log").read_text()
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.02)

    def close(self):
        self.process.terminate()
        self.process.wait()
