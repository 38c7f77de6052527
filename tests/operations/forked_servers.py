"""`casemate serve`, forked from a process that has loaded it, so that hundreds of starts take little time."""

import json
import multiprocessing
import os
import time
from pathlib import Path

from ports import free_port

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["preloaded_server"])


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
    return found


def _serve(folder, arguments, constants):
    import preloaded_server

    preloaded_server.serve(folder, arguments, constants)


class Forked:
    """`constants` are set in the server, by their dotted names under `casemate_server`."""

    def __init__(self, folder, *arguments, constants=None):
        self.folder, self.arguments, self._constants = folder, list(map(str, arguments)), constants or {}
        folder.mkdir(parents=True, exist_ok=True)
        self.port = self.http_port = 0

    def launch(self, same_ports=False):
        ports = (self.port, self.http_port) if same_ports else (free_port(), free_port())
        arguments = [*self.arguments, f"--port={ports[0]}", f"--http-port={ports[1]}"]
        for name in ("ready", "checkpoints"):
            (self.folder / name).write_text("")
        self.process = _context.Process(target=_serve, args=(self.folder, arguments, self._constants))
        # The process that forks is started with the environment's path, not this one's.
        before = os.environ.get("PYTHONPATH", "")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), before]))
        self.process.start()
        os.environ["PYTHONPATH"] = before
        return self

    def wait(self):
        until(lambda: (self.folder / "ready").read_text().endswith("\n") or not self.process.is_alive(), 600)
        assert self.process.is_alive(), self.log
        ready = json.loads((self.folder / "ready").read_text())
        self.address, self.url = ready["address"], ready["url"]
        self.port, self.http_port = ready["port"], ready["http_port"]
        return self

    def start(self, same_ports=False):
        return self.launch(same_ports).wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def in_checkpoint(self):
        marks = (self.folder / "checkpoints").read_text()
        return marks.count("(") > marks.count(")")

    def signal(self, number):
        os.kill(self.process.pid, number)

    def stop(self):
        self.process.terminate()
        self.process.join()
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.process.join()
