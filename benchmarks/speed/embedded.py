"""The embedded planner beside cbrkit, FAISS and Vowpal Wabbit."""

import sys
from functools import partial
from importlib.metadata import version
from itertools import chain

import numpy as np
from benchmarks.reporting import row
from benchmarks.speed.workload import (
    DECISIONS_PER_MATCH,
    FEATURES,
    PLANS,
    case_base,
    duration,
    points,
    reward,
    side_by_side,
    situations,
    timed,
)

import casemate_server

DECISIONS, BATCH = 20_000, 50


def frozen_planner(rows):
    match = casemate_server.embed(case_base(rows), seed=1).episode(frozen=True)
    return lambda situation: match.retrieve("G", situation).case.id


def against_cbrkit(seed, shrink):
    if sys.version_info < (3, 13):
        row("embedded frozen retrieval, 10,000 cases", "", "cbrkit 1.7 needs Python 3.13", "not run")
        return
    import cbrkit

    rows = points(10_000 // shrink, seed)
    cases = {f"c{number}": each for number, each in enumerate(situations(rows))}
    measure = cbrkit.sim.attribute_value(
        attributes={f"f{column}": cbrkit.sim.numbers.linear(max=1) for column in range(FEATURES)},
        aggregator=cbrkit.sim.aggregator(pooling="mean"),
    )
    retriever = cbrkit.retrieval.dropout(cbrkit.retrieval.build(measure), limit=1)

    def theirs(situation):
        return cbrkit.retrieval.apply_query(cases, situation, retriever).ranking[0]

    ours, asked = frozen_planner(rows), situations(points(3_000, seed + 1))
    ours_times, their_times = [], []
    for turn in range(7):
        answer, seconds = timed(theirs, asked[turn])
        their_times.append(seconds)
        assert ours(asked[turn]) == answer
        ours_times.append(side_by_side({"": ours}, asked[turn::7], rounds=1)[""].median)
    fast, slow = np.median(ours_times), np.median(their_times)
    row(
        f"embedded frozen retrieval, {len(rows):,} cases",
        duration(fast),
        f"cbrkit {version('cbrkit')}: {duration(slow)}",
        f"{slow / fast:,.0f} times as fast",
    )


def against_faiss(seed, shrink):
    import faiss

    faiss.omp_set_num_threads(1)
    for size in (100_000 // shrink, 1_000_000 // shrink):
        rows, queries = points(size, seed), points(200, seed + 1)
        index = faiss.IndexFlat(FEATURES, faiss.METRIC_L1)
        index.add(rows.astype(np.float32))
        ours = frozen_planner(rows)
        asked = list(zip(situations(queries), queries.astype(np.float32)[:, None], strict=True))
        assert all(ours(each) == f"c{index.search(vector, 1)[1].item()}" for each, vector in asked[:20])
        times = side_by_side(
            {
                "ours": lambda each, ours=ours: ours(each[0]),
                "faiss": lambda each, at=index: at.search(each[1], 1),
            },
            asked,
        )
        row(
            f"embedded frozen retrieval, {size:,} cases",
            times["ours"],
            f"FAISS exact L1: {times['faiss']}",
            f"{times['faiss'].over(times['ours'])} times as fast",
        )


def singly(planner, matches):
    for match in matches:
        with planner.episode() as episode:
            for situation, _ in match:
                decision = episode.retrieve("G", situation)
                decision.succeeded(case_reward=reward(decision.plan.id, situation))


def in_batches(planner, matches):
    """The matches go side by side. Each batch has a call from each."""
    episodes = [planner.episode() for _ in matches]
    for turn, asked in enumerate(zip(*matches, strict=True), 1):
        with planner.batch() as batch:
            pending = [
                batch.add(it.retrieve, "G", each) for it, (each, _) in zip(episodes, asked, strict=True)
            ]
        with planner.batch() as batch:
            for each, (situation, _) in zip(pending, asked, strict=True):
                paid = reward((decision := each.result()).plan.id, situation)
                batch.add(decision.succeeded, case_reward=paid, end_episode=turn == DECISIONS_PER_MATCH)


def by_vowpal_wabbit(learner, matches):
    actions = [f"|a p{plan}" for plan in range(PLANS)]
    for situation, draw in chain(*matches):
        lines = ["shared |s " + " ".join([f"{name}:{value:.4f}" for name, value in situation.items()])]
        lines += actions
        chosen, shares = -1, learner.predict(lines)
        while draw >= 0 and chosen < PLANS - 1:
            chosen += 1
            draw -= shares[chosen]
        lines[chosen + 1] = f"0:{-reward(f'p{chosen}', situation)}:{shares[chosen]} {actions[chosen]}"
        learner.learn(lines)


def against_vowpal_wabbit(seed, shrink):
    """Whole matches are timed, so that the work of an episode's end is counted."""
    import vowpalwabbit

    count, definition = DECISIONS // shrink, case_base(points(1_000, seed))
    draws = np.random.default_rng(seed).random(count).tolist()
    matches = pieces(list(zip(situations(points(count, seed + 1)), draws, strict=True)), DECISIONS_PER_MATCH)
    # This loads the compiled loops.
    singly(casemate_server.embed(definition, seed=1), matches[:40])
    for label, play, at_once in (("", singly, 1), (f", in batches of {BATCH}", in_batches, BATCH)):
        learner = vowpalwabbit.Workspace("--cb_explore_adf -q sa --epsilon 0.1 --quiet")
        contenders = {
            "ours": partial(play, casemate_server.embed(definition, seed=1)),
            "theirs": partial(by_vowpal_wabbit, learner),
        }
        timings = side_by_side(contenders, pieces(matches, at_once))
        ours, theirs = (each.per(at_once * DECISIONS_PER_MATCH) for each in timings.values())
        what = f"embedded retrieve and report, 1,000 seeded cases, the first {count:,} decisions{label}"
        row(what, ours, f"Vowpal Wabbit: {theirs}", f"{theirs.over(ours)} times as fast")


def pieces(items, size):
    """Whole ones only."""
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
