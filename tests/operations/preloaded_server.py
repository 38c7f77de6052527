"""What a forked server starts from: everything imported, and the kernels loaded."""

import importlib
import os
import sys

from casemate_server import cli
from casemate_server.formats import files
from casemate_server.planner import journal_writer, ownership
from casemate_server.service import service
from casemate_server.storage import postgres, rows  # noqa: F401
from casemate_server.transport import server  # noqa: F401

_warm = service.Service(None)
for _preset in ("adaptive", "sarsa"):
    _warm.define(
        files.load({"name": _preset, "plans": {"a": {"goal": "g"}}, "learning": {"preset": _preset}})
    )
_warm.warm_up()


def serve(folder, arguments, constants):
    os.chdir(folder)
    for descriptor, name in enumerate(("ready", "log"), 1):
        os.dup2(os.open(name, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
    for path, value in constants.items():
        module, _, name = path.rpartition(".")
        setattr(importlib.import_module(f"casemate_server.{module}"), name, value)
    if "planner.durable.CHECKPOINT_BYTES" in constants:
        _mark_checkpoints(os.open("checkpoints", os.O_WRONLY | os.O_APPEND))
    sys.argv = ["casemate", "serve", "--exit-with-parent", *arguments]
    cli.main()


def _mark_checkpoints(marks):
    checkpoint = journal_writer.JournalWriter._checkpoint

    def marked(writer, epoch):
        os.write(marks, b"(")
        checkpoint(writer, epoch)
        os.write(marks, b")")

    journal_writer.JournalWriter._checkpoint = marked
    # They stay frequent however large they grow.
    ownership.OwnershipEpoch.checkpoint_bytes = property(lambda epoch: 0, lambda epoch, size: None)
