import json
import random
from contextlib import closing

import numpy as np
import pytest
from benchmarks.evaluation import Duel, boss_trial, own, scripted

import casemate
from casemate_server.cli.evaluate import plain
from casemate_server.evaluation import comparing
from casemate_server.evaluation.matches import Matches
from casemate_server.evaluation.report import evaluate
from casemate_server.formats import files
from casemate_server.learning.default import Default
from casemate_server.service.service import Service

COINS = {"name": "duel", "plans": {plan: {"goal": "Toss"} for plan in "ab"}}


@pytest.fixture
def opened(compiled):
    """`opened(case_base)` gives a client, and the server's planner behind it."""
    with closing(Service(None)) as service:

        def opened(case_base, **plugins):
            service.adopt(files.load(case_base).with_learning(seed=1), plugins=plugins)
            return casemate.Planner(service), service.planner("duel").run(lambda planner: planner)

        yield opened


def played(client, duel, choose, draw, matches=200):
    for _ in range(matches):
        duel.play(client.episode(), choose, draw)
    frozen = client.episode(frozen=True)
    return duel.mean_reward(lambda situation: frozen.retrieve("Fight", situation).plan.id)


@pytest.mark.parametrize(("length", "log"), [(1, "stated"), (1, "unknown"), (3, "own"), (3, "stated")])
def test_the_interval_holds_what_frozen_play_earns(opened, length, log):
    duel, draw = Duel(0, length, "momentum"), random.Random(0)
    client, planner = opened(duel.case_base())
    truth = played(client, duel, own if log == "own" else scripted(duel, draw, 0.6, log == "stated"), draw)
    found = plain(evaluate(planner))
    assert 0.2 < found["low"] < truth < found["high"]
    assert found["logged"] == pytest.approx(planner.log.matches.rows["reward"].mean())
    assert any("estimated" in each for each in found["assumptions"]) == (log == "unknown")


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [(0, 4, 8), (1, 5, 9)], ids=["watched", "own"])
def test_a_few_hundred_long_matches_give_a_useful_interval(compiled, seeds):
    widths = []
    for report, truth in (boss_trial(seed, 200) for seed in seeds):
        found = report.frozen.reward
        assert found.low < truth < found.high
        assert report.frozen.assumptions[-1].endswith("shows in the situation.")
        widths.append(found.width)
    # A fight's reward runs from about -2 to 2. Where the learner has not settled, the interval is wider.
    assert sorted(widths)[1] < 1


def test_no_match_is_judged_by_a_model_that_learned_from_it(opened):
    class Watchful(Default):
        def fit(self, play):
            model, seen = super().fit(play), set(play.points[:, 0])

            class Checked:
                def score(self, goal, points, plans, seed=None):
                    asked.append(points[0, 0] in seen)
                    return model.score(goal, points, plans, seed)

                def observe(self, step, previous):
                    seen.add(step.point[0])

                def finish(self, steps, final_reward, truncated):
                    seen.update(step.point[0] for step in steps)

            return Checked()

    asked, draw = [], random.Random(0)
    client, planner = opened(
        COINS | {"features": {"match": {"type": "number", "range": [0, 150]}}}, learner=Watchful()
    )
    for number in range(150):
        with client.episode() as match:
            match.observe("Toss", {"match": number}, draw.choice("ab"), probability=0.5).succeeded(
                case_reward=draw.random()
            )
    before, asked[:] = planner.log.decisions.rows.tobytes(), []
    assert evaluate(planner).frozen.reward
    # The whole log's model is asked first, only to see where it differs.
    assert asked == [True] * 150 + [False] * 150
    assert planner.log.decisions.rows.tobytes() == before


@pytest.mark.parametrize("stated", [True, False])
def test_a_script_that_never_tries_another_plan_gets_no_figure(opened, stated):
    duel, draw = Duel(0, 2, "dense"), random.Random(0)
    client, planner = opened(duel.case_base())
    played(client, duel, scripted(duel, draw, 0.0, stated), draw, 60)
    found = plain(evaluate(planner))
    assert found["estimate"] is found["low"] is found["high"] is None and found["logged"] > 0
    assert "never tried another plan" in found["reason"]


def test_what_one_part_of_the_log_never_tried_is_known_from_another(opened):
    duel, draw = Duel(0, 1, "dense"), random.Random(0)
    client, planner = opened(duel.case_base())
    played(client, duel, scripted(duel, draw, 0.0), draw, 100)
    truth = played(client, duel, scripted(duel, draw, 1.0), draw)
    found = evaluate(planner).frozen
    assert found.differs > 0.3 and found.reward.low < truth < found.reward.high


def test_plan_trees_are_judged_as_whole_matches(opened):
    plans = {name: {"goal": "Win", "steps": [{"goal": "Toss"}]} for name in ("only",)}
    plans |= {name: {"goal": "Toss", "steps": [{"action": name}]} for name in "ab"}
    client, planner = opened({"name": "duel", "plans": plans})
    for _ in range(40):
        match = client.episode()
        [action] = match.advance("Win", {}).start
        match.advance("Win", {}, finished=[action.succeeded(0.5 * (action.action == "b"))])
        match.end(0.25)
    report = evaluate(planner)
    assert report.matches.rewards.sum() == pytest.approx(report.matches.ends["reward"].sum())
    assert report.frozen.reward.mean == pytest.approx(0.75, abs=0.03)


def test_too_few_matches_and_the_papers_presets_are_refused_by_name(opened):
    duel, draw = Duel(0, 1, "dense"), random.Random(0)
    client, planner = opened(duel.case_base())
    assert plain(evaluate(planner))["logged"] is None
    played(client, duel, own, draw, 5)
    assert "5 whole matches, and at least 20" in evaluate(planner).frozen.reason
    client, planner = opened(duel.case_base() | {"learning": {"preset": "paper"}})
    played(client, duel, own, draw, 30)
    assert "papers' presets" in evaluate(planner).frozen.reason and evaluate(planner).logged


@pytest.mark.parametrize(
    ("count", "probability", "reason"),
    [(3, 1 / 3, ""), (3, None, "cannot be estimated"), (33, 1 / 33, "not all logged")],
)
def test_options_are_judged_if_the_log_has_them_and_their_probability(opened, count, probability, reason):
    features, draw = {"hp": {"type": "number", "range": [0, 1]}}, random.Random(0)
    client, planner = opened({"name": "duel", "features": features, "plans": {"stab": {"goal": "Attack"}}})
    for _ in range(30 if reason else 150):
        options = [{"id": str(each), "features": {"hp": draw.random()}} for each in range(count)]
        target = draw.choice(options)
        with client.episode() as match:
            decision = match.observe("Attack", {}, target["id"], options=options, probability=probability)
            decision.succeeded(case_reward=1 - target["features"]["hp"])
    found = evaluate(planner).frozen
    # The least of three uniform numbers is 1/4 on average.
    assert reason in found.reason if reason else found.reward.low < 0.75 < found.reward.high < 0.85


def test_a_reward_counts_after_the_other_agents_decisions_that_could_change_it(opened):
    client, planner = opened(COINS)
    match = client.episode()
    first, other = (match.observe("Toss", {}, "a", agent_id=agent) for agent in "xy")
    first.succeeded(case_reward=0.5)
    match.observe("Toss", {}, "b", agent_id="x").cancelled()
    match.observe("Toss", {}, "b", agent_id="x").succeeded(case_reward=0.125)
    other.succeeded(case_reward=0.25)
    match.end(-1, truncated=True)
    client.episode().observe("Toss", {}, "a").succeeded()
    assert Matches.of(planner).rewards.tolist() == [0, 0.5, -0.625]
    assert "1 of the matches were truncated" in evaluate(planner).notes[0]


def test_variants_are_compared_and_a_players_matches_count_as_one_draw(opened):
    client, planner = opened(COINS)
    draw = random.Random(0)
    for player in range(24):
        skill, variant = draw.gauss(0, 0.15), "AB"[player % 2]
        for _ in range(8):
            match = client.episode(profile=str(player), variant=variant)
            match.observe("Toss", {}, "a").succeeded()
            match.end(skill + 0.4 * (variant == "B"))
    first, second = comparing.variants(Matches.of(planner))
    assert (first.name, first.matches, first.difference) == ("A", 96, None)
    assert 0 < second.difference.low < 0.4 < second.difference.high
    # As independent matches, they would give about 0.04.
    assert second.difference.high - second.difference.mean > 0.09


def test_play_is_compared_with_its_baseline(opened):
    client, planner = opened(COINS)
    draw = random.Random(0)
    for _ in range(200):
        with client.episode() as match:
            decision = match.retrieve("Toss", {}, baseline="a")
            decision.succeeded(case_reward=draw.gauss(0.4 * (decision.plan.id == "b"), 0.1))
    found = comparing.against_baseline(Matches.of(planner))
    assert found.departures == np.mean(planner.log.decisions.rows["plan"] == 1) > 0
    assert "seldom tried" in found.baseline.reason or found.baseline.gain.high < 0


def test_the_baseline_is_judged_only_in_the_matches_that_had_one(opened):
    client, planner = opened(COINS)
    draw = random.Random(0)
    for number in range(120):
        with client.episode() as match:
            decision = (
                match.retrieve("Toss", {}, baseline="a") if number % 2 else match.observe("Toss", {}, "b")
            )
            decision.succeeded(case_reward=draw.gauss(0.5 * (decision.plan.id == "a"), 0.1))
    found = comparing.against_baseline(Matches.of(planner))
    assert found.matches == 60 and found.baseline.reward.mean == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
def test_the_command_reads_a_server_or_its_export(cli, host):
    duel, draw = Duel(0, 1, "dense"), random.Random(0)
    server = host(duel.case_base())
    with casemate.connect(server.address) as client:
        for number in range(80):
            duel.play(client.episode(variant="AB"[number % 2]), scripted(duel, draw, 1.0), draw)
    live = json.loads(cli("evaluate", "--json", "--address", server.address).stdout)
    assert live["low"] < live["estimate"] < live["high"] and list(live["variants"]) == ["A", "B"]
    cli("export", "trained.yaml", "--address", server.address)
    printed = cli("evaluate", "trained.yaml").stdout
    assert "80 matches" in printed and f"{live['low']:.2f} to {live['high']:.2f}" in printed
