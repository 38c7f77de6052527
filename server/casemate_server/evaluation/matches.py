"""A copy of the log's latest whole matches, each in the order of its decisions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from casemate_server.casebase.columns import Column
from casemate_server.evaluation.columns import VALUES, indicators
from casemate_server.evaluation.intervals import Interval, Mean, clusters_of
from casemate_server.learning.protocol import Flags, Floats, Ints
from casemate_server.log.joining import Rows, lookup
from casemate_server.log.records import Result
from casemate_server.messages import Option
from casemate_server.planner.planner import Planner
from casemate_server.state.columns import taken

# A description has at most so many columns.
_COLUMNS = 256
# In a player's recent habits, each action counts for so much less than the next.
_HABIT_MEMORY = 0.85


class Offered(NamedTuple):
    """A decision among options, as `Log.options` has it."""

    situation: dict[Any, Any]
    options: list[Option]
    chosen: int
    baseline: int


class Logged(NamedTuple):
    """Some of the log's matches, and all its decisions with their points and offers."""

    matches: Rows
    decisions: Rows
    points: Floats
    offers: Rows


@dataclass(frozen=True)
class Matches:
    """Make it under the planner's lock. Nothing that reads it needs the lock."""

    # The log's rows for the matches, and for their decisions.
    ends: Rows
    decisions: Rows
    # By decision: its match's place in `ends`, its situation without any candidate's features, and its offer.
    match: Ints
    points: Floats
    offers: Rows
    # By a decision's place.
    options: dict[int, Offered]
    columns: list[Column]
    # By code.
    variants: dict[int, str]
    reward_range: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def of(
        cls, planner: Planner, decisions: int = 10_000, after: int = 0, among: Logged | None = None
    ) -> "Matches":
        """As many as have so many `decisions`, of those that began `after` that decision's number.

        Given the rows to look `among`, this needs no lock either.
        """
        log, case_base = planner.log, planner.case_base
        among = among or Logged(log.matches.rows, log.decisions.rows, log.points.rows, log.offers.rows)
        ends = among.matches[-decisions:]
        # A deleted profile's private play has lost its situations.
        ends = ends[
            (ends["decisions"] > 0) & (ends["match"] > after) & ~(ends["private"] & (ends["profile"] == 0))
        ]
        ends = ends[np.cumsum(ends["decisions"][::-1])[::-1] - ends["decisions"] < decisions]
        rows = among.decisions
        positions = np.flatnonzero(np.isin(rows["match"], ends["match"]))
        positions = positions[rows["result"][positions] != Result.CANCELLED]
        numbers, counts = np.unique(rows["match"][positions], return_counts=True)
        # The start of a match may have aged out.
        ends = ends[lookup(ends["match"], numbers, counts, 0) == ends["decisions"]]
        ends = ends[np.argsort(ends["match"])]
        positions = positions[np.isin(rows["match"][positions], ends["match"])]
        positions = positions[np.lexsort((rows["number"][positions], rows["match"][positions]))]
        rows, points = taken(rows, positions), among.points[positions]

        serials = map(str, rows["serial"].tolist()) if log.options else ()
        options = {
            place: msgspec.msgpack.decode(whole, type=Offered)
            for place, serial in enumerate(serials)
            if (whole := log.options.get(serial))
        }
        own = set[str]().union(
            *case_base.definition.plan_features.values(),
            *(option.features or () for each in options.values() for option in each.options),
        )
        for column in case_base.columns.all:
            cells = points[:, column.start : column.start + column.width]
            cells[rows["among_options"] & (column.name in own)] = np.nan
            if column.symbols:
                cells[cells < 0] = np.nan
        variants = {code: log.name(code) for code in np.unique(ends["variant"]).tolist()}
        match = np.searchsorted(ends["match"], rows["match"])
        offers = among.offers[positions]
        return cls(
            ends,
            rows,
            match,
            points,
            offers,
            options,
            case_base.columns.all,
            variants,
            case_base.settings.reward_range,
        )

    def only(self, wanted: Flags) -> "Matches":
        """Those that a mask picks."""
        kept = wanted[self.match]
        places = np.cumsum(kept) - 1
        return replace(
            self,
            ends=self.ends[wanted],
            decisions=self.decisions[kept],
            match=(np.cumsum(wanted) - 1)[self.match[kept]],
            points=self.points[kept],
            offers=self.offers[kept],
            options={places.item(place): each for place, each in self.options.items() if kept[place]},
        )

    @property
    def length(self) -> float:
        """The mean number of decisions in a match."""
        return len(self.decisions) / len(self.ends)

    @cached_property
    def step(self) -> Ints:
        """How many decisions each one's match had made before it, over all of its agents."""
        return np.arange(len(self.match)) - np.searchsorted(self.match, self.match)

    @cached_property
    def contested(self) -> Flags:
        """Whether more than one candidate was on offer."""
        contested: Flags = np.bitwise_count(self.offers).sum(axis=1) > 1
        for place, offered in self.options.items():
            contested[place] = len(offered.options) > 1
        return contested

    @cached_property
    def rewards(self) -> Floats:
        """What was paid between each decision and its match's next.

        Other agents and subgoals may decide while a plan runs, and so change what it earns. Its reward
        therefore counts as paid just before its own branch decides again.
        """
        rows, count = self.decisions, len(self.match)
        last = np.searchsorted(self.match, self.match, "right") - 1
        order, paid_at = np.argsort(rows["branch"], kind="stable"), last.copy()
        followed = rows["branch"][order[:-1]] == rows["branch"][order[1:]]
        paid_at[order[:-1][followed]] = order[1:][followed] - 1
        # In one branch too, a plan may still be running when later ones have ended.
        overtaken = order[:-1][followed & (rows["serial"][order[:-1]] > rows["serial"][order[1:]])]
        paid_at[overtaken] = last[overtaken]
        rewards = np.bincount(paid_at, rows["global_reward"] + rows["case_reward"], count)
        rewards[np.unique(last)] += self.ends["reward"] - np.bincount(self.match, rewards, len(self.ends))
        return rewards.astype(float)

    @cached_property
    def description(self) -> Floats:
        """By decision, what was known when it was made. A feature with few values has a column for each."""
        offers = np.unique(self.offers, axis=0, return_inverse=True)[1].ravel()
        parts = [indicators(self.decisions["goal"]), indicators(offers), self._habits()]
        for column in self.columns:
            for cells in self.points[:, column.start : column.start + min(column.width, VALUES)].T:
                missing = np.isnan(cells)
                if missing.all() or sum(part.shape[1] for part in parts) >= _COLUMNS:
                    continue
                if column.numeric:
                    parts.append(np.column_stack([np.where(missing, np.nanmean(cells), cells), missing]))
                if column.symbols or 2 < len(np.unique(cells)) <= VALUES:
                    parts.append(indicators(cells))
        columns = np.hstack(parts)
        return columns[:, (columns != columns[:1]).any(axis=0)]

    def _habits(self) -> Floats:
        """By decision, a moving average of its player's earlier actions, which Casemate chooses by too."""
        rows = self.decisions
        if not rows["opponent_action"].any():
            return np.zeros((len(rows), 0))
        taken = indicators(rows["opponent_action"])
        habits, latest = np.zeros_like(taken), dict[int, Floats]()
        for place, player in enumerate(rows["player"].tolist()):
            habits[place] = latest.get(player, 0.0)
            latest[player] = _HABIT_MEMORY * habits[place] + (1 - _HABIT_MEMORY) * taken[place]
        return habits

    def interval(self, mean: Mean, among: Flags | None = None) -> Interval:
        """For a mean that rests on all the matches, or on some."""
        picked = np.ones(len(self.ends), bool) if among is None else among
        found = mean._replace(errors=mean.errors[picked]).interval(clusters_of(self.ends["player"][picked]))
        # Results that have all been alike may yet differ: the rule of three (Hanley and Lippman-Hand, 1983).
        reach = max(found.high - found.mean, 3 * float(np.ptp(self.ends["reward"])) / 2 / int(picked.sum()))
        return Interval(found.mean, found.mean - reach, found.mean + reach)
