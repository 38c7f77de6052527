"""What every game under `casemate play` shares: its options, its planner and the terminal view."""

import inspect
import random
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import casemate
from casemate_server import progress
from casemate_server.cli import connection
from casemate_server.names import unknown

if TYPE_CHECKING:
    from rich.console import RenderableType

# Takes a function that draws the game, so that nothing is drawn when nobody watches.
Show = Callable[[Callable[[], "RenderableType"]], None]


def check_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise casemate.InvalidArgument(unknown(kind, name, known))


def with_preset(document: dict[str, Any], preset: str | None) -> dict[str, Any]:
    """A case base under another preset. Only the reward range stays, since that is the game's."""
    learning = document.get("learning", {})
    if preset in (None, learning.get("preset")):
        return document
    kept = {key: learning[key] for key in ("reward_range", "failure_reward") if key in learning}
    return document | {"learning": kept | {"preset": preset}}


@dataclass
class Session:
    games: Annotated[int, typer.Option(min=1, help="How many to play.")] = 10
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="In place of the game's own, such as adaptive.")
    ] = None
    seed: Annotated[int | None, typer.Option(min=0, help="Makes an embedded run repeatable.")] = None
    data: Annotated[
        str | None, typer.Option(metavar="DIR", help="Keep what is learned here, for the next run.")
    ] = None
    fps: Annotated[
        float, typer.Option(min=0, help="Frames a second in the terminal view. 0: no view, at full speed.")
    ] = 15
    write_case_base: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Do not play: write the game's case base, to edit or to serve."),
    ] = None

    def __post_init__(self) -> None:
        self.chance = random.Random(self.seed)
        self.remote: dict[str, Any] = {}
        self.cleanup = ExitStack()

    def planner(self, document: dict[str, Any]) -> casemate.Planner:
        """The planner for a case base: embedded, or the server's of the same name."""
        from casemate_server import embed
        from casemate_server.formats import files, writing
        from casemate_server.service.service import Service

        document = with_preset(document, self.preset)
        if self.write_case_base:
            files.load(document)
            writing.write(self.write_case_base, document)
            typer.echo(f"Wrote {self.write_case_base}. Serve it with: casemate serve {self.write_case_base}")
            raise typer.Exit
        if not self.remote["address"]:
            with progress.step("Compiling"), closing(Service(None)) as service:
                service.define(files.load(document))
                service.warm_up()
            return self.cleanup.enter_context(embed(document, data=self.data, seed=self.seed))
        self.check_embedded(preset=self.preset, data=self.data)
        name = self.remote["case_base"] or document["name"]
        return self.cleanup.enter_context(connection.connect(**self.remote | {"case_base": name}))

    def check_embedded(self, **options: object) -> None:
        """Refuses the options that a server would not follow."""
        for name, value in options.items():
            if value is not None and self.remote["address"] and not self.write_case_base:
                raise casemate.InvalidArgument(
                    f"--{name} is for an embedded planner; with --address, the server decides"
                )

    def run(self, play: Callable[[Show], str]) -> None:
        """Plays each game in view, and prints the line that `play` returns for it."""
        from rich.console import Console
        from rich.live import Live

        console = Console(highlight=False, markup=False)
        with Live(console=console, auto_refresh=False, transient=True) as view:

            def show(draw: Callable[[], "RenderableType"]) -> None:
                if self.fps and console.is_terminal:
                    view.update(draw(), refresh=True)
                    time.sleep(1 / self.fps)

            for number in range(1, self.games + 1):
                console.print(f"game {number:>{len(str(self.games))}}: {play(show)}", soft_wrap=True)


_OWN = dict(inspect.signature(Session).parameters)
_REMOTE = dict(inspect.signature(connection.connect).parameters)
_REMOTE["address"] = _REMOTE["address"].replace(
    default="",
    annotation=Annotated[
        str, typer.Option(metavar="HOST:PORT", help="A server to play against, in place of embedding one.")
    ],
)
_REMOTE["case_base"] = _REMOTE["case_base"].replace(
    annotation=Annotated[str, typer.Option(metavar="NAME", help="On the server, if not the game's name.")]
)


@contextmanager
def _session(**options: Any) -> Iterator[Session]:
    session = Session(**{name: options.pop(name) for name in _OWN if name in options})
    session.remote = options
    if options["case_base"] and not options["address"]:
        raise casemate.InvalidArgument("--case-base names a case base on a server: give --address too")
    with session.cleanup:
        yield session


def playable(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a game's command the shared options, in place of its first parameter, which gets the session.

    A command that declares one of those options itself keeps its own.
    """
    declared = inspect.signature(command).parameters
    shared = {name: option for name, option in (_OWN | _REMOTE).items() if name not in declared}
    return connection.supplied(command, _session, shared)
