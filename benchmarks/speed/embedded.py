"""The embedded planner beside cbrkit, FAISS and Vowpal Wabbit."""

import sys
import time
from importlib.metadata import version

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
)

import casemate_server


def frozen_planner(rows):
    match = casemate_server.embed(case_base(rows), seed=1).episode(frozen=True)
    return lambda situation: match.retrieve("G", situation).case.id


def against_cbrkit(seed):
    if sys.version_info < (3, 13):
        row("embedded frozen retrieval, 10,000 cases", "", "cbrkit 1.7 needs Python 3.13", "not run")
        return
    import cbrkit

    rows = points(10_000, seed)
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
        start = time.perf_counter()
        answer = theirs(asked[turn])
        their_times.append(time.perf_counter() - start)
        assert ours(asked[turn]) == answer
        ours_times.append(side_by_side({"": ours}, asked[turn::7], rounds=1)[""])
    fast, slow = np.median(ours_times), np.median(their_times)
    row(
        "embedded frozen retrieval, 10,000 cases",
        duration(fast),
        f"cbrkit {version('cbrkit')}: {duration(slow)}",
        f"{slow / fast:,.0f} times as fast",
    )


def against_faiss(seed, sizes=(100_000, 1_000_000)):
    import faiss

    faiss.omp_set_num_threads(1)
    for size in sizes:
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
            duration(times["ours"]),
            f"FAISS exact L1: {duration(times['faiss'])}",
            f"{times['faiss'] / times['ours']:.2f} times as fast",
        )


def against_vowpal_wabbit(seed):
    import vowpalwabbit

    planner = casemate_server.embed(case_base(points(1_000, seed)), seed=1)
    learner = vowpalwabbit.Workspace("--cb_explore_adf -q sa --epsilon 0.1 --quiet")
    chance, actions = np.random.default_rng(seed), [f"|a p{plan}" for plan in range(PLANS)]

    def ours(match):
        with planner.episode() as episode:
            for situation, _ in match:
                decision = episode.retrieve("G", situation)
                decision.succeeded(case_reward=reward(decision.plan.id, situation))

    def theirs(match):
        for situation, draw in match:
            lines = ["shared |s " + " ".join([f"{name}:{value:.4f}" for name, value in situation.items()])]
            lines += actions
            chosen, shares = -1, learner.predict(lines)
            while draw >= 0 and chosen < PLANS - 1:
                chosen += 1
                draw -= shares[chosen]
            lines[chosen + 1] = f"0:{-reward(f'p{chosen}', situation)}:{shares[chosen]} {actions[chosen]}"
            learner.learn(lines)

    # Whole matches, so that the work of an episode's end is counted.
    asked = list(zip(situations(points(2_000, seed + 1)), chance.random(2_000).tolist(), strict=True))
    matches = [
        asked[start : start + DECISIONS_PER_MATCH] for start in range(0, len(asked), DECISIONS_PER_MATCH)
    ]
    times = side_by_side({"ours": ours, "theirs": theirs}, matches)
    row(
        "embedded retrieve and report, 1,000 cases",
        duration(times["ours"] / DECISIONS_PER_MATCH),
        f"Vowpal Wabbit: {duration(times['theirs'] / DECISIONS_PER_MATCH)}",
        f"{times['theirs'] / times['ours']:.2f} times as fast",
    )
