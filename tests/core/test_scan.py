"""The scan against comparing every case, over more rows than one block holds."""

import numpy as np
import pytest

from casemate_server.casebase.cases import PLAN, ROW, CaseBase
from casemate_server.formats import files
from casemate_server.planner import edits
from casemate_server.retrieval.similarity import Index, Subset
from casemate_server.state.state import State

KINDS = {"number": {"range": [0, 10]}, "symbol": {}, "position": {"range": [[0, 30], [0, 40]]}}


def distances(features, weights, stored, asked):
    """`stored` has an array for each feature, with NaN where a situation lacks it."""
    apart = weighed = 0.0
    for name, feature in features.items():
        gaps = abs(stored[name] - asked[name])
        gaps = gaps[:, 0] / 10 if feature["type"] == "number" else gaps[:, 0]
        gaps = np.hypot(*(stored[name] - asked[name]).T) / 50 if feature["type"] == "position" else gaps
        weight = weights[name] * ~(np.isnan(stored[name][:, 0]) & np.isnan(asked[name][0, 0]))
        apart, weighed = apart + weight * np.fmin(gaps, 1), weighed + weight
    return apart / np.where(weighed, weighed, 1)


@pytest.mark.parametrize("seed", range(12))
def test_the_scan_is_exact(seed):
    chance, count, plans = np.random.default_rng(seed), 9_000, (1, 5, 300)[seed % 3]
    kinds = chance.choice(list(KINDS), (2, 6, 20, 3)[seed % 4], p=[0.6, 0.3, 0.1]).tolist()
    features = {f"f{number}": {"type": kind} | KINDS[kind] for number, kind in enumerate(kinds)}
    absent = {name: chance.choice([0, 0, 0.02, 0.6]) for name in features}
    # Values that one byte cannot tell apart, values out of range, and more symbols than a byte has.
    spans = {name: chance.choice([0.1, 5, 16, 600]) for name in features}

    def draw(size):
        drawn = {}
        for name, kind in zip(features, kinds, strict=True):
            values = 5 + spans[name] * chance.uniform(-0.5, 0.5, (size, 1 + (kind == "position")))
            values[chance.random(size) < absent[name]] = np.nan
            drawn[name] = values.round() + 0.0 if kind == "symbol" else values
        return drawn

    def situations(drawn):
        rows = zip(*(values.tolist() for values in drawn.values()), strict=True)
        named = (zip(features, row, strict=True) for row in rows)
        return [{name: it if it[1:] else it[0] for name, it in row if it[0] == it[0]} for row in named]

    stored, slots = draw(count), (chance.random(count) ** 3 * plans).astype(int)
    listed = enumerate(zip(slots.tolist(), situations(stored), strict=True))
    cases = [{"id": str(number), "plan": f"p{slot}", "situation": each} for number, (slot, each) in listed]
    document = {"features": features, "plans": {f"p{slot}": {"goal": "G"} for slot in range(plans)}}
    definition, state = files.load(document | {"cases": cases}), State()
    state.atomically(edits.apply, state, definition)
    case_base = CaseBase(state, definition)
    goal, columns, places = case_base.goal("G"), case_base.columns, case_base.places.rows
    order = case_base.ids.rows[:, 0].astype(int)
    withdrawn, marked = chance.random((2, len(order))) < [[0.1], [chance.choice([0.001, 0.5])]]
    places[withdrawn, PLAN] = ~places[withdrawn, PLAN]
    index, subset = Index(case_base, goal), Subset.of(case_base, goal, np.flatnonzero(marked))

    for _ in range(4):
        asked, k = draw(1), chance.integers(1, 9)
        weights = {name: chance.choice([0, 1e-4, 1, 1, 50]) for name in features}
        by_column = np.zeros(columns.width)
        by_column[[column.start for column in columns.all]] = list(weights.values())
        values = definition.reader.read(situations(asked)[0])
        found = index.search(columns.point(values), values, k, by_column, subset)
        similar = 1 - distances(features, weights, stored, asked)[order]
        assert found.row_similarity == pytest.approx(similar.max(), abs=1e-12)
        assert similar[places[:, ROW] == found.row] == pytest.approx(similar.max(), abs=1e-12)
        for group, (nearest, similarity) in enumerate(zip(found.cases, found.similarity, strict=True)):
            members = (places[:, PLAN] == group % plans) & (marked | (group < plans))
            best = np.sort(similar[members])[::-1][: k if group < plans else 1]
            nearest = nearest[nearest >= 0]
            assert len(nearest) == len(best) == len(set(nearest)) and members[nearest].all()
            assert np.abs([similar[nearest] - best, similarity[: len(best)] - best]).max(initial=0) < 1e-12
        for radius in (0.0, 1 - similar.max() + 1e-9, 1.0):
            near = index.search(columns.point(values), values, 1, by_column, subset, radius)
            assert (near.cases[plans:, 0] == found.cases[plans:, 0]).all()
            if found.row_similarity >= 1 - radius:
                there = (found.cases[:plans, 0] >= 0) & (places[found.cases[:plans, 0], ROW] == found.row)
                assert (near.row, near.row_similarity) == (found.row, found.row_similarity)
                assert (near.cases[:plans][there, 0] == found.cases[:plans][there, 0]).all()
            else:
                assert near.row < 0 or near.row_similarity < 1 - radius
