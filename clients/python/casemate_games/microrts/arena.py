"""Runs games in one JVM, which takes a second to start and longer to reach full speed."""

import contextlib
import difflib
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from casemate_games.microrts import engine, java
from casemate_games.microrts.cache import MicroRTSError

ENGINE_SCRIPTS = tuple(
    f"{unit}{stance}" for stance in ("Rush", "Defense") for unit in ("Worker", "Light", "Heavy", "Ranged")
)
OPPONENTS = (
    *ENGINE_SCRIPTS,
    *("WorkerRushPlusPlus", "EconomyRush", "EconomyRushBurster", "EconomyMilitaryRush", "SimpleEconomyRush"),
    *("CoacAI", "mayari"),
)
POOL_MAPS = ("basesWorkers16x16A", "basesWorkers24x24A")
POOL_OPPONENTS = ("WorkerRush", "LightRush", "HeavyRush", "RangedRush", "LightDefense", "CoacAI", "mayari")

Watcher = Callable[[Mapping[str, Any]], None]


@dataclass(frozen=True)
class Game:
    map: str
    opponent: str
    seat: int


@dataclass(frozen=True)
class Result:
    score: float  # 1 for a win, a half for a draw
    cycles: int
    plans: tuple[str, ...]  # as the server chose them, in order

    @property
    def verdict(self) -> str:
        return {1: "won", 0.5: "drew", 0: "lost"}[self.score]


def games(maps: Sequence[str] = POOL_MAPS, opponents: Sequence[str] = POOL_OPPONENTS) -> list[Game]:
    """Every opponent on every map, from both seats. By default, the hard pool."""
    return [Game(*setup) for setup in product(maps, opponents, (0, 1))]


class Arena:
    """Fetches and compiles what is missing, then plays. Games that follow one fixed plan need no server."""

    def __init__(
        self,
        address: str = "",
        case_base: str = "microrts",
        *,
        token: str | None = None,
        root_certificates: Path | None = None,
    ) -> None:
        fetched = engine.fetch()
        self._maps = fetched.maps()
        command = [
            java.program("java"),
            "-XX:+UseSerialGC",
            "-Djava.awt.headless=true",
            "-cp",
            java.joined(java.bot(fetched)),
        ]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the arena)
        self._jvm = subprocess.Popen(
            [*command, "casemate.microrts.Arena", address, case_base],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
            env=os.environ
            | {"CASEMATE_TOKEN": token or "", "CASEMATE_ROOT_CERTIFICATES": str(root_certificates or "")},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._jvm.communicate(timeout=5)
        self._jvm.kill()
        self._jvm.wait()
        self._log.close()

    def play(
        self, game: Game, *, frozen: bool = False, plans: Sequence[str] = (), watch: Watcher | None = None
    ) -> Result:
        """The bot asks the server, among `plans` if any are given."""
        return self.request(game, frozen=frozen, plans=plans, watch=watch)

    def follow(self, game: Game, steps: Sequence[Mapping[str, Any]]) -> Result:
        """The bot follows one plan from start to end."""
        return self.request(game, steps=steps)

    def check(self, game: Game) -> None:
        _check_name("map", game.map, self._maps)
        _check_name("opponent", game.opponent, OPPONENTS)

    def request(self, game: Game, watch: Watcher | None = None, **fields: object) -> Result:
        """Plays a game with any of the fields that Arena.java reads."""
        self.check(game)
        setup = {"map": str(self._maps[game.map]), "opponent": game.opponent, "seat": game.seat}
        assert self._jvm.stdin
        with contextlib.suppress(OSError):  # reading reports a JVM that has stopped, with its last words
            print(json.dumps({**setup, **fields, "watch": bool(watch)}), file=self._jvm.stdin, flush=True)
        while "frame" in (answer := self._read()) and watch:
            watch(answer["frame"])
        if "error" in answer:
            raise MicroRTSError(answer["error"])
        return Result(
            answer["score"], answer["cycles"], tuple(choice["plan"] for choice in answer["choices"])
        )

    def log(self) -> str:
        """What the engine has complained of, such as illegal orders."""
        self._log.seek(0)
        return self._log.read().decode(errors="replace")

    def _read(self) -> Any:
        assert self._jvm.stdout
        if line := self._jvm.stdout.readline():
            return json.loads(line)
        raise MicroRTSError(f"The engine stopped.\n{self.log()[-2000:]}")


def _check_name(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=3, cutoff=0)
        raise MicroRTSError(f"There is no {kind} {name!r}. The nearest are {', '.join(nearest)}.")
