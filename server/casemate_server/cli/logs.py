"""A server's log, on standard error."""

import logging
import sys
from enum import StrEnum


class Format(StrEnum):
    text = "text"
    json = "json"


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


def configure(form: Format | None, level: Level) -> None:
    """With no `form`, text for a person at a terminal and JSON for anything else."""
    handler = logging.StreamHandler()
    if form is Format.text or (form is None and sys.stderr.isatty()):
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    else:
        from pythonjsonlogger.json import JsonFormatter

        names = {"levelname": "level", "name": "logger", "exc_info": "exception"}
        handler.setFormatter(
            JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp="time")
        )
    number = logging.getLevelNamesMapping()[level.upper()]
    # Libraries stay at warnings: below that, some of them print headers.
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING))
    logging.getLogger("casemate_server").setLevel(number)
    logging.captureWarnings(True)
