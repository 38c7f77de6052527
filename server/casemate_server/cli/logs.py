"""A server's log, on standard error."""

import json
import logging
import sys
from datetime import UTC, datetime
from enum import StrEnum


class Format(StrEnum):
    text = "text"
    json = "json"


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"
    error = "error"


class _JsonFormatter(logging.Formatter):
    """A record's other attributes came as `extra`, and become fields."""

    _STANDARD = frozenset({*vars(logging.makeLogRecord({})), "message", "asctime"})

    def format(self, record: logging.LogRecord) -> str:
        line = {"level": record.levelname, "logger": record.name, "message": record.getMessage()}
        line |= {name: value for name, value in vars(record).items() if name not in self._STANDARD}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        line["time"] = datetime.fromtimestamp(record.created, UTC).isoformat()
        return json.dumps(line, default=str)


def configure(form: Format | None, level: Level) -> None:
    """With no `form`, text for a person at a terminal and JSON for anything else."""
    handler = logging.StreamHandler()
    if form is Format.text or (form is None and sys.stderr.isatty()):
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    else:
        handler.setFormatter(_JsonFormatter())
    number = logging.getLevelNamesMapping()[level.upper()]
    # Libraries stay at warnings: below that, some of them print headers.
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING))
    logging.getLogger("casemate_server").setLevel(number)
    logging.captureWarnings(True)
