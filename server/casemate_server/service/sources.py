"""The files that a server starts with. A large one is not parsed again until it changes."""

import hashlib
import logging
import re
from importlib.metadata import version
from pathlib import Path

from casemate.errors import InvalidArgument
from casemate_server.definition.definition import Definition
from casemate_server.formats import files, review
from casemate_server.planner import edits
from casemate_server.planner.planner import Planner
from casemate_server.service.service import Service

log = logging.getLogger(__name__)

# Below this, parsing takes no longer than finding out whether it is needed.
LARGE_BYTES = 1 << 20
_NAME = re.compile(rb"""(?:^\s{0,4}|^\{\s*)"?name"?: *["']?([^"'\r\n#,]*[^"'\s#,])""", re.MULTILINE)


def serve_files(service: Service, paths: list[Path]) -> list[str]:
    """Applies the files, or none if one has a fault. Returns the names of their case bases."""
    found: dict[str, tuple[Path, str, Definition, bool]] = {}
    for path in paths:
        checksum = _checksum(path) if service.shared is None else ""
        stored = _applied_before(service, path, checksum) if checksum else None
        definition = stored or files.load(path)
        if definition.name in found:
            first = found[definition.name][0]
            raise InvalidArgument(f"{first} and {path} both name their case base {definition.name!r}")
        found[definition.name] = path, checksum, definition, stored is not None
    for name, (path, checksum, definition, applied) in found.items():
        service.files[name] = path
        for warning in review.warnings(definition):
            log.warning("%s: %s", path, warning)
        if applied:
            service.note(definition)
            continue
        service.adopt(definition)
        if checksum:
            service.planner(name).run(_remember, checksum)
    return list(found)


def _checksum(path: Path) -> str:
    """Empty for a small file."""
    try:
        if path.stat().st_size < LARGE_BYTES:
            return ""
        with path.open("rb") as file:
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {version('casemate')} {path.name}"
    except OSError:  # Loading it will say why.
        return ""


def _applied_before(service: Service, path: Path, checksum: str) -> Definition | None:
    # Only a guess at where to look: the checksum decides.
    with path.open("rb") as file:
        guesses = [name.decode(errors="replace") for name in _NAME.findall(file.read(LARGE_BYTES))]
    for name in {*guesses, path.stem}.intersection(service.names()):
        if definition := service.planner(name).run(_definition_from, checksum):
            return definition
    return None


def _definition_from(planner: Planner, checksum: str) -> Definition | None:
    return planner.case_base.definition if edits.source(planner.state) == checksum else None


def _remember(planner: Planner, checksum: str) -> None:
    planner.change(edits.set_source, planner.state, checksum)
