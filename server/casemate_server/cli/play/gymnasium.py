"""`casemate play gymnasium:NAME`"""

from typing import Annotated

import typer

from casemate_server.cli.play import training
from casemate_server.cli.play.session import Session, playable


@playable
def command(
    session: Session,
    name: Annotated[str, typer.Argument(help="An environment's id, after MODULE: if a module registers it.")],
    parameters: training.Parameters = None,
    reward_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Of one step. By default, estimated from random play."),
    ] = None,
    games: training.Games = None,
    fps: training.Fps = 0,
    frozen: training.Frozen = False,
) -> None:
    """Any Gymnasium environment with discrete actions, as gymnasium:Acrobot-v1."""
    training.require("gymnasium", "gymnasium")
    from casemate_games.adapters import gym

    written = training.split_parameters(parameters)
    options = {key: training.read_value(value) for key, value in written.items()}
    env = session.cleanup.enter_context(gym.make(name, **options))
    if fps and not env.render_mode and "ansi" in env.metadata.get("render_modes", ()):
        env = session.cleanup.enter_context(gym.make(name, **options, render_mode="ansi"))
    game = gym.GymGame(env, reward_range=reward_range)
    game.name += "".join(f" {key}={written[key]}" for key in sorted(written) if key != "render_mode")
    results = training.train(session, game, games, fps, frozen)
    low, high = game.reward_range
    lowest = min(low, *(each.lowest_reward for each in results))
    highest = max(high, *(each.highest_reward for each in results))
    if (lowest, highest) != (low, high):
        typer.echo(
            f"Rewards outside [{low:g}, {high:g}] were clipped for learning. "
            f"To learn from them whole, add: --reward-range {lowest!r} {highest!r}"
        )
