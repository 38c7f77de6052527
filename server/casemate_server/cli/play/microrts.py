"""`casemate play microrts`"""

from collections import Counter
from itertools import cycle, groupby
from typing import TYPE_CHECKING, Annotated

import typer

from casemate_server import progress
from casemate_server.cli.play.session import Session, Show, playable, with_preset

if TYPE_CHECKING:
    from casemate_games.microrts.arena import Arena


@playable
def command(
    session: Session,
    opponent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BOT", help="Such as WorkerRush or CoacAI. Repeatable. By default, seven in turn."
        ),
    ] = None,
    maps: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="NAME", help="Such as basesWorkers8x8A. Repeatable. By default, two."),
    ] = None,
    engine_scripts: Annotated[
        bool, typer.Option("--engine-scripts", help="Choose among the engine's eight scripts only.")
    ] = False,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Play the best known plans and learn nothing.")
    ] = False,
) -> None:
    """Choose strategies in a real RTS engine. The first run fetches it. Needs Java."""
    from casemate_games.microrts import arena as microrts
    from casemate_games.microrts import view

    games = microrts.games(maps or microrts.POOL_MAPS, opponent or microrts.POOL_OPPONENTS)
    session.chance.shuffle(games)
    arena = session.cleanup.enter_context(_arena(session))
    for game in games:
        arena.check(game)
    turns = cycle(games)
    results: Counter[str] = Counter()

    def play(show: Show) -> str:
        game = next(turns)
        plans = microrts.ENGINE_SCRIPTS if engine_scripts else ()
        watch = (lambda frame: show(lambda: view.draw(frame))) if session.fps else None
        result = arena.play(game, frozen=frozen, plans=plans, watch=watch)
        results[result.verdict] += 1
        followed = " > ".join(plan for plan, _ in groupby(result.plans))
        return f"{result.verdict:4} against {game.opponent} on {game.map}, seat {game.seat}: {followed}"

    session.run(play)
    typer.echo(f"Won {results['won']} and drew {results['drew']} of {session.games}.")


def _arena(session: Session) -> "Arena":
    """The bot speaks gRPC, so without --address it gets a server inside this process."""
    from casemate_games.microrts.arena import Arena
    from casemate_server.formats import files
    from casemate_server.transport.local import local_server

    start = progress.step("Fetching the engine and building the bot")(Arena)
    document = files.load(files.bundled("microrts")).document()
    remote = session.remote
    if not (remote["address"] or session.write_case_base):
        definition = files.load(with_preset(document, session.preset)).with_learning(seed=session.seed)
        return start(session.cleanup.enter_context(local_server(definition, session.data)).address)
    # A wrong address, token or name is found here, before the engine is fetched.
    session.planner(document).snapshot(goal="WinMatch")
    return start(
        {None: "", True: "https://", False: "http://"}[remote["tls"]] + remote["address"],
        remote["case_base"] or document["name"],
        token=remote["token"],
        root_certificates=remote["root_certificates"],
    )
