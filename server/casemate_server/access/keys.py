"""A server's secrets: one token for each role, and the key that players' tokens are signed with."""

import logging
import os
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

from casemate.errors import InvalidArgument

log = logging.getLogger(__name__)

SIGNING_KEY = "signing-key"
# Each is the name of a file and of an option. With the fewest characters that it may have.
SHORTEST = {"admin-token": 16, "play-token": 16, "read-token": 16, SIGNING_KEY: 32}
FOLDER = "tokens"


class Keys(dict[str, str]):
    """Some of the secrets above, by name."""

    def __init__(self, given: Mapping[str, str | None]) -> None:
        super().__init__({name: secret.strip() for name, secret in given.items() if secret is not None})
        for name, secret in self.items():
            if not (secret.isascii() and secret.isprintable()) or " " in secret:
                raise InvalidArgument(f"{name}: expected ASCII with no spaces, and in a file, UTF-8")
            if len(secret) < SHORTEST[name]:
                raise InvalidArgument(f"{name}: it needs at least {SHORTEST[name]} characters")
        if len(set(self.values())) < len(self):
            raise InvalidArgument("the tokens and the signing key must all differ")

    def __repr__(self) -> str:
        return f"<Keys: {', '.join(self)}>"


def read(folder: Path) -> Keys:
    """Those that the folder has a file for."""
    files = [path for name in SHORTEST if (path := folder / name).exists()]
    if not files:
        raise InvalidArgument(f"{folder} holds none of the files {', '.join(SHORTEST)}")
    try:
        return Keys({path.name: path.read_text("utf-8-sig", errors="replace") for path in files})
    except InvalidArgument as error:
        raise InvalidArgument(f"{folder}: {error}") from None


def kept_in(folder: Path) -> Keys:
    """All of them. One that is missing is made, so deleting a file revokes it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    missing = [name for name in SHORTEST if not (folder / name).exists()]
    for name in missing:
        # A temporary file is born readable by its owner alone.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(secrets.token_hex(32))
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(folder / name)
    where = str(folder.resolve())
    made = f" Made {', '.join(missing)}." if missing else ""
    log.info("Calls need a token; they are in %s.%s", where, made, extra={"event": "tokens", "folder": where})
    return read(folder)
