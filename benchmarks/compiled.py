"""Compiled opponents against the frozen server: python -m benchmarks.compiled [PART ...]

The parts are boss, speed, microrts and the names of third-party games.
"""

import argparse
import random
import shutil
import tempfile
import types
from pathlib import Path

import numpy as np
from benchmarks.learning.outside.games import GAMES
from benchmarks.learning.outside.learners import Chance
from benchmarks.reporting import heading, mean_of, row

import casemate_server
from casemate_games import adapters
from casemate_games.boss import bosses, heroes, player
from casemate_games.boss.rules import Duel
from casemate_server.compiling.compiler import compile_opponent
from casemate_server.compiling.description import leaves
from casemate_server.compiling.source import source
from casemate_server.compiling.syntaxes import SYNTAXES
from casemate_server.formats import files
from casemate_server.learning.default import Default

THIRD_PARTY = ("blackjack", "pig", "leduc", "breakout", "connect-four")
TRAINING_FIGHTS, FIGHTS, EVENINGS = 1000, 2000, 100
# A game is judged on about this many decisions of the frozen server.
DECISIONS = 40_000


def compiled_from(planner):
    [core] = planner._transport.planners()
    return core.run(compile_opponent)


def imported(opponent):
    module = types.ModuleType("compiled")
    exec(source(opponent, "python"), module.__dict__)
    return module


def gain_row(name, compiled, chance, frozen, own):
    """The three played the same seeds, so the error is that of the paired differences."""
    chance, frozen, own = map(np.array, (chance, frozen, own))
    gain, [goal], [fidelity] = (
        frozen.mean() - chance.mean(),
        compiled.opponent.goals,
        compiled.fidelity.values(),
    )
    kept = mean_of(100 + 100 * (own - frozen) / gain)
    means = (f"{each.mean():.3f}" for each in (chance, frozen, own))
    row(name, len(own), *means, f"{kept:.1f}%", len(leaves(goal.tree)), f"{fidelity.agreement:.0%}")


def fight(opponent, hero, duel, adapting=False):
    """True if the compiled boss wins."""
    while not duel.over:
        move, action = opponent.choose("Move", duel.situation(), plan_ids=duel.legal()), hero.act(duel)
        hero.see(duel, move)
        turn = duel.play(move, action)
        if adapting:
            opponent.report(turn.reward)
    opponent.end(1 if duel.boss_won else -1)
    return duel.boss_won


def trained_boss(seed):
    planner, chance = casemate_server.embed(files.bundled("boss"), seed=seed), random.Random(seed)
    for hero in heroes.crowd(TRAINING_FIGHTS, chance):
        player.play(planner.episode(), hero, Duel(chance), report_actions=False)
    return planner


def boss_gain(planner, compiled):
    def crowd(play):
        return [
            play(hero, Duel(random.Random(number)))
            for number, hero in enumerate(heroes.crowd(FIGHTS, random.Random(-1000)))
        ]

    opponent, chance = imported(compiled.opponent).Opponent(), random.Random(0)
    gain_row(
        "boss duel",
        compiled,
        crowd(lambda *each: float(bosses.fight(lambda duel: chance.choice(duel.legal()), *each))),
        crowd(lambda *each: float(player.play(planner.episode(frozen=True), *each, report_actions=False))),
        crowd(lambda *each: float(fight(opponent, *each))),
    )


def evenings(module, adapting, win_rate=None, count=EVENINGS):
    """A row of results for each evening."""
    results = []
    for number in range(count):
        opponent, chance = module.Opponent(number, win_rate), random.Random(number)
        results.append([fight(opponent, hero, Duel(chance), adapting) for hero in heroes.evening(number)])
    return 100.0 * np.array(results)


def boss_evenings(module):
    heading("evenings of the boss duel", "won")
    fixed, adapting = (evenings(module, each).mean(1) for each in (False, True))
    row("not adapting", f"{mean_of(fixed):.1f}%")
    row("adapting", f"{mean_of(adapting):.1f}%")
    row("the difference, in points", f"{mean_of(adapting - fixed):.1f}")
    for target in (0.3, 0.5, 0.7):
        row(
            f"win_rate {target}, from the sixth fight",
            f"{mean_of(evenings(module, True, target)[:, 5:].mean(1)):.1f}%",
        )


class CompiledPlayer:
    def __init__(self, opponent):
        self.opponent = opponent

    def choose(self, situation, legal):
        plan_ids = None if legal is None else [f"a{action}" for action in legal]
        return int(self.opponent.choose(adapters.GOAL, situation, plan_ids)[1:])

    def begin(self, *_):
        pass

    report = end = begin


class RewardsOnly(adapters.PlannerPlayer):
    def report(self, reward, opponent_action):
        super().report(reward, None)


def third_party(name, seed):
    entry = GAMES[name]
    with casemate_server.embed(adapters.case_base(entry.game), seed=seed) as planner:
        entry.play(RewardsOnly(planner), seed)
        compiled, server, frozen = compiled_from(planner), RewardsOnly(planner, frozen=True), []
        while sum(each.decisions for each in frozen[::100]) * 100 < DECISIONS or len(frozen) < 200:
            frozen += entry.play(server, 10_000 + len(frozen), 1)
    chance, own = (
        [entry.play(each, 10_000 + number, 1)[0].score for number in range(len(frozen))]
        for each in (Chance(entry.game, seed), CompiledPlayer(imported(compiled.opponent).Opponent()))
    )
    gain_row(name, compiled, chance, [each.score for each in frozen], own)


class Proxy:
    """Makes a frozen server answer as `choose` does, since the bot can only ask a server."""

    choose = None

    def estimate(self, query):
        estimates, plans = query.learned.estimate(query), np.array(query.goal.plan_ids)[query.candidates]
        if self.choose:
            estimates.value = 1.0 * (plans == self.choose(query.goal.name, query.values, plans.tolist()))
        return estimates


def microrts(seed, rounds):
    """Each round is the hard pool's 28 games, with the engine's eight scripts."""
    from casemate_games.microrts.arena import ENGINE_SCRIPTS, Arena, games
    from casemate_server.service.service import Service
    from casemate_server.transport.server import Server
    from casemate_server.transport.settings import Settings

    definition, chance = files.load(files.bundled("microrts")).with_learning(seed=seed), random.Random(seed)
    service, proxy, scores = Service(None), Proxy(), []
    service.adopt(definition, plugins={"estimator": proxy, "learner": Default()})
    with Server(Settings(port=0, http_port=0)) as server:
        service.warm_up()
        server.start(service)
        with Arena(server.address) as arena:
            for _ in range(rounds):
                for game in chance.sample(games(), len(games())):
                    arena.play(game, plans=ENGINE_SCRIPTS)
            compiled = service.planner("microrts").run(compile_opponent)
            own = imported(compiled.opponent).Opponent().choose
            for choose in (lambda goal, situation, plans: chance.choice(plans), None, own):
                proxy.choose = choose
                scores.append([arena.play(game, frozen=True, plans=ENGINE_SCRIPTS).score for game in games()])
    service.close()
    gain_row("microRTS", compiled, *scores)


def speed(opponent):
    from tests.compiling.compiled_toolchains import PROGRAMS, built, run

    heading("language", "the boss's file", "setting four features and choosing, while adapting")
    for language in SYNTAXES:
        timed = ""
        if suffix := {"cpp": "cc", "csharp": "cs"}.get(language):
            timed = f"not timed: {PROGRAMS[language]} is not installed"
            if compiler := shutil.which(PROGRAMS[language]):
                with tempfile.TemporaryDirectory() as folder:
                    program = Path(__file__).with_name(f"compiled_speed.{suffix}")
                    timed = run(*built(opponent, language, program, Path(folder), compiler))
        row(language, f"{len(source(opponent, language).encode()) / 1000:.0f} KB", timed.strip())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["boss", "speed", *THIRD_PARTY, "microrts"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=14, help="of training in microRTS")
    given = parser.parse_args()
    heading("game", "matches", "chance", "frozen server", "compiled", "gain kept", "rules", "agreement")
    for name in (each for each in given.parts if each not in ("boss", "speed")):
        microrts(given.seed, given.rounds) if name == "microrts" else third_party(name, given.seed)
    if {"boss", "speed"} & set(given.parts):
        with trained_boss(given.seed) as planner:
            compiled = compiled_from(planner)
            if "boss" in given.parts:
                boss_gain(planner, compiled)
                boss_evenings(imported(compiled.opponent))
        if "speed" in given.parts:
            speed(compiled.opponent)


if __name__ == "__main__":
    main()
