"""The situations that a goal's tree is fitted to, each with the frozen server's values."""

import random
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from casemate_server.casebase.cases import ROW, Goal
from casemate_server.casebase.features import Values
from casemate_server.compiling.distilling import FEWEST_MATCHES, Examples
from casemate_server.compiling.runtime.memory import RECENT
from casemate_server.learning.protocol import Flags, Floats, Ints
from casemate_server.log.branches import rank_from_end
from casemate_server.log.log import shared_decisions
from casemate_server.messages import Option
from casemate_server.planner.planner import Planner
from casemate_server.retrieval.estimators import Estimates, Query
from casemate_server.retrieval.similarity import Index

# The stored situations join a log that has fewer decisions than this.
_SHORT_LOG = 1_000
# Where only the chosen options are known, so many in a row stand for one decision.
_POOLED_OPTIONS = 4
# Where matches are few, stretches of so many decisions are held out in their place.
_STRETCH = 20
# The server gives a tie to a recommended plan or a similar case. That is worth this share of the rewards.
_TIE_BREAK = 1e-4
# A short log gets up to so many variations on each decision, each with this share of another's features.
_VARIATIONS, _SWAPPED = 8, 0.3


class _Row(NamedTuple):
    # With the option's features, but without the plan's fixed ones.
    situation: Values
    offered: Flags
    # What the option gave. Only this outranks a plan's fixed features.
    own: Values
    plan: int = -1
    reward: float = 0.0


class _Decision(NamedTuple):
    match: int
    rows: list[_Row]
    # It was made among options, of which only the chosen one is known.
    lone_option: bool = False
    synthetic: bool = False


def _rewards(decisions: NDArray[Any], matches: NDArray[Any]) -> Floats:
    """With a share of the final reward for a match's last decisions, as a compiled opponent counts it."""
    final = dict(zip(matches["match"].tolist(), matches["final_reward"].tolist(), strict=True))
    numbers, among, counts = np.unique(decisions["match"], return_inverse=True, return_counts=True)
    shares = np.array([final.get(each, 0.0) for each in numbers.tolist()]) / np.minimum(counts, RECENT)
    paid = decisions["global_reward"] + decisions["case_reward"]
    return np.asarray(paid + shares[among] * (rank_from_end(decisions["match"]) < RECENT))


def _latest(decisions: NDArray[Any], matches: NDArray[Any], goal: int, most: int) -> tuple[Ints, Floats]:
    """The positions of a goal's last shared decisions, the latest first, and their rewards."""
    shared = shared_decisions(decisions)
    own = np.flatnonzero(shared & (decisions["goal"] == goal))[-most:][::-1]
    numbers = decisions["match"][own]
    related = np.flatnonzero(shared & np.isin(decisions["match"], numbers))
    rewards = _rewards(decisions[related], matches[np.flatnonzero(np.isin(matches["match"], numbers))])
    return own, rewards[np.searchsorted(related, own)]


class _Reader:
    def __init__(self, planner: Planner, goal: Goal) -> None:
        self._planner, self._case_base, self._goal = planner, planner.case_base, goal
        self._definition, self._plans = planner.case_base.definition, list(goal.slot_of)
        self._fixed = [self._definition.plan_features.get(plan, {}) for plan in self._plans]
        self._index, log = Index(self._case_base, goal), planner.log
        self.decisions, self._points, self._offers = log.decisions.rows, log.points.rows, log.offers.rows
        avoided = planner.chooser.stalls.of(goal) if planner.learning.values.avoids_stalled_plans else {}
        self._stalled = np.isin(goal.offered, list(avoided))

    def without_stalled(self, row: _Row) -> _Row:
        """Frozen play takes a plan that never gets a result only if no other is on offer."""
        others = row.offered & ~self._stalled
        return row._replace(offered=others) if others.any() else row

    def logged(self, positions: Ints, rewards: Floats) -> Iterator[_Decision]:
        """Takes the log's rows as `_latest` gives them."""
        log, goal, case_base = self._planner.log, self._goal, self._case_base
        for position, reward in zip(positions.tolist(), rewards.tolist(), strict=True):
            row = self.decisions[position]
            plan, match = int(goal.plan_numbers[row["plan"]]), int(row["match"])
            if whole := log.options.get(str(row["serial"])):
                yield _Decision(match, list(self._options(whole, reward)))
                continue
            sent = case_base.columns.values(self._points[position])
            fixed = self._fixed[plan] if plan >= 0 else {}
            situation = self._definition.reader.defaults | {
                name: sent[name] for name in sent if name not in fixed
            }
            offered = np.unpackbits(self._offers[position], bitorder="little")[goal.offered].astype(bool)
            lone = bool(row["among_options"]) and not any(self._fixed)
            if lone:
                offered = np.arange(len(offered)) == plan
            yield _Decision(match, [_Row(situation, offered, {}, plan, reward)], lone)

    def _options(self, logged: bytes, reward: float) -> Iterator[_Row]:
        sent, options, chosen, _ = msgspec.msgpack.decode(
            logged, type=tuple[dict[Any, Any], list[Option], int, int]
        )
        situation = self._definition.reader.defaults | self._still_valid(sent)
        for position, option in enumerate(options):
            offered, own = (
                np.array(self._plans) == (option.plan or self._plans[0]),
                self._still_valid(option.features),
            )
            yield _Row(
                situation | own, offered, own, int(offered.argmax()) if position == chosen else -1, reward
            )

    def _still_valid(self, sent: dict[Any, Any] | None) -> Values:
        """An edit may since have removed a feature or a symbol."""
        values, features = {}, self._definition.features
        for name, value in (sent or {}).items():
            try:
                values[name] = features[name].measure.parse(value)
            except (KeyError, ValueError):
                continue
        return values

    def stored(self) -> Iterator[_Decision]:
        case_base, goal, requirements = self._case_base, self._goal, self._definition.requirements
        rows = np.random.default_rng(0).permutation(
            np.unique(case_base.places.data[case_base.live(goal), ROW])
        )
        for point in goal.situations.data[rows]:
            situation = self._definition.reader.defaults | case_base.columns.values(point)
            offered = [
                plan not in requirements or requirements[plan].holds(situation | fixed)
                for plan, fixed in zip(self._plans, self._fixed, strict=True)
            ]
            yield _Decision(-1, [_Row(situation, np.array(offered), {})], len(offered) == 1)

    def blank(self) -> _Decision:
        return _Decision(-1, [_Row(self._definition.reader.defaults, np.ones(len(self._plans), bool), {})])

    def values(self, row: _Row) -> Floats:
        """Of every plan, for an unknown player. Of those on offer, the frozen choice has the highest."""
        recommend, offered = self._planner.learning.baselines.recommend, np.flatnonzero(row.offered)
        query, estimates = self._estimate(row, np.arange(len(self._plans)))
        values, span = estimates.value.copy(), np.ptp(self._case_base.settings.reward_range)
        tie_break = _TIE_BREAK * span
        recommended = len(offered) > 1 and recommend(query, estimates, -1, False)
        if recommended and len(offered) < len(values):
            recommended = recommend(*self._estimate(row, offered), -1, False)
        if recommended:
            # Frozen play leaves a recommended plan only for one that is shown to be better.
            unproven = offered[~recommended.safe()]
            values[unproven] = recommended.value - np.abs(values[unproven] - recommended.value)
            values[offered[recommended.position]] += tie_break
        values[self._stalled] += values.min() - values.max() - span
        tied = row.offered & (values == values[offered].max())
        return np.asarray(
            values + tied * tie_break * (estimates.similarity - estimates.similarity[tied].min())
        )

    def _estimate(self, row: _Row, plans: Ints) -> tuple[Query, Estimates]:
        case_base, goal, learning = self._case_base, self._goal, self._planner.learning
        point, slots = case_base.columns.point(row.situation), goal.offered[plans]
        query = Query(case_base, goal, self._index, row.situation, point, slots, "", True, learning.values)
        if any(self._fixed):
            query.overlays = [self._fixed[plan] | row.own for plan in plans]
            query.points = case_base.columns.overlay(point, query.overlays)
        estimates = learning.estimate(query)
        learning.players.adjust(query, estimates, partial(self._planner.episodes.place, "", ""), False)
        return query, estimates


def _first(decisions: Iterator[_Decision], most_rows: int) -> Generator[None, Any, list[_Decision]]:
    taken = []
    for decision in decisions:
        yield None
        if most_rows <= 0:
            break
        if rows := [row for row in decision.rows if row.offered.any()]:
            taken.append(decision._replace(rows=rows))
            most_rows -= len(rows)
    return taken


def _pooled(decisions: list[_Decision]) -> list[_Decision]:
    lone = [each for each in decisions if each.lone_option]
    pools = (lone[start : start + _POOLED_OPTIONS] for start in range(0, len(lone), _POOLED_OPTIONS))
    pooled = [_Decision(pool[0].match, [each.rows[0] for each in pool]) for pool in pools]
    whole = [each for each in decisions if not each.lone_option]
    # Whole decisions among options say more, since the options share a situation.
    return whole if sum(len(each.rows) > 1 for each in whole) >= len(pooled) else whole + pooled


def _variations(decisions: list[_Decision], room: int) -> Iterator[_Decision]:
    """The server can value any situation. After Bucilă and others, Model Compression (2006)."""
    plain, chance = [each for each in decisions if each.match >= 0 and len(each.rows) == 1], random.Random(0)
    for decision in islice(cycle(plain), max(min(room, _VARIATIONS * len(plain)), 0)):
        [row], other = decision.rows, chance.choice(plain).rows[0].situation
        swapped = {
            name: other[name] for name in row.situation if name in other and chance.random() < _SWAPPED
        }
        yield _Decision(decision.match, [_Row(row.situation | swapped, row.offered, {})], synthetic=True)


def examples_of(planner: Planner, goal: str, most_rows: int, varied: bool = False) -> Examples:
    """The latest shared decisions, and the stored cases where those are few. Changes nothing."""
    steps, result = gathering(planner, goal, most_rows, varied), None
    try:
        while True:
            result = (work := steps.send(result)) and work()
    except StopIteration as done:
        examples: Examples = done.value
        return examples


def gathering(
    planner: Planner, goal: str, most_rows: int, varied: bool = False
) -> Generator[Callable[[], Any] | None, Any, Examples]:
    """`examples_of`, in steps between which play may go on. A function that it yields needs no lock."""
    reader = _Reader(planner, found := planner.case_base.goal(goal))
    latest = yield partial(_latest, reader.decisions, planner.log.matches.rows, found.number, most_rows)
    decisions = yield from _first(reader.logged(*latest), most_rows)
    matches = {each.match for each in decisions}
    if len(matches) < FEWEST_MATCHES:
        decisions = [each._replace(match=position // _STRETCH) for position, each in enumerate(decisions)]
    logged_rows = sum(len(each.rows) for each in decisions)
    if logged_rows < min(_SHORT_LOG, most_rows):
        decisions += yield from _first(reader.stored(), most_rows - logged_rows)
    decisions = _pooled(decisions) or [reader.blank()]
    if varied:
        decisions += list(_variations(decisions, most_rows - logged_rows))
    rows = [reader.without_stalled(row) for each in decisions for row in each.rows]
    sizes = [len(each.rows) for each in decisions]
    numbers = np.unique([-1, *(each.match for each in decisions)], return_inverse=True)[1][1:] - 1
    values = []
    for row in rows:
        yield None
        values.append(reader.values(row))
    return Examples(
        situations=[row.situation for row in rows],
        values=np.array(values),
        offered=np.array([row.offered for row in rows]),
        decision=np.repeat(np.arange(len(decisions)), sizes),
        match=np.repeat(numbers, sizes),
        plan=np.array([row.plan for row in rows]),
        reward=np.array([row.reward for row in rows]),
        synthetic=np.repeat([each.synthetic for each in decisions], sizes),
    )
