"""The terms of an additive model with pairwise interactions (Hastie and Tibshirani, 1990).

A factor is a function of one column of a point, with a mean near 0 and a variance near 1. A term is the
product of two factors. Terms come in groups, which matter or do not matter as a whole.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Input, Ints, Singles

# Kinds of factor. A kind above LINE is a cosine with that many half periods across the usual values.
ONE, MISSING, PART, JUMP, LINE = range(-3, 2)
# Kinds of group.
CONSTANT, MAIN, STEP, CURVE, PAIR, KERNEL = range(6)
# The usual values lie within this many spreads of the mean.
_USUAL = 1.75
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class TermsConfig:
    # The relative prior variances of the cosines with 2, 3, ... half periods.
    curve_shares: tuple[float, ...] = (0.5, 0.3, 0.1)
    most_variables: int = 128
    most_curved: int = 32
    # Of one symbolic feature, the most frequent parts have a term.
    most_parts: int = 48
    most_factors: int = 1536
    most_stepped: int = 3
    most_paired: int = 4
    # Other pairs among this many variables are tested, and so many with at least this score are added.
    most_tested: int = 24
    most_found: int = 5
    least_score: float = 3.5
    parts_in_pairs: int = 6


class Group(NamedTuple):
    kind: int
    # Places in `Factors.variables`, or -1.
    variables: tuple[int, int]
    # For each term: its two factors, and its prior variance relative to the group's.
    terms: list[tuple[int, int, float]]


class Variable(NamedTuple):
    """A numeric column or a symbolic feature that varies in the sample."""

    weight: float
    main: list[int]
    curves: list[int]
    share: float
    steps: tuple[int, ...] = ()


class Factors(NamedTuple):
    # By factor: its column, its kind, and for a part the span of `members` that lists it by code.
    layout: Ints
    # By factor: its centre, and what it is divided by.
    scaling: Floats
    members: Singles
    variables: list[Variable]

    def at(self, points: Floats, pairs: Ints, out: Singles) -> None:
        """Writes the product of each pair of factors into a row of `out`."""
        _products(
            np.ascontiguousarray(points, np.float64), self.layout, self.scaling, self.members, pairs, out
        )

    def on_main_factors(self) -> tuple[Ints, "Factors"]:
        """The main factors, as terms; and all the factors as functions of a point that lists those."""
        layout, scaling = self.layout.copy(), np.tile([0.0, 1.0], (len(self.layout), 1))
        mains = [factor for variable in self.variables for factor in variable.main]
        layout[mains, 0], layout[mains, 1] = np.arange(len(mains)), LINE
        for _, [line, *_], curves, _, steps in self.variables:
            layout[[*curves, *steps], 0], (centre, spread) = layout[line, 0], self.scaling[line]
            scaling[list(steps)] = (self.scaling[list(steps)] - [centre, 0]) / spread
        terms = np.array([(factor, 0) for factor in mains], np.int64)
        return terms, self._replace(layout=layout, scaling=scaling)

    def with_step(self, place: int, threshold: float, width: float) -> "Factors":
        """Adds a factor that rises from -1 to 1 about a threshold, in units of the variable's line."""
        variables, line = list(self.variables), self.variables[place].main[0]
        variables[place] = variables[place]._replace(steps=(*variables[place].steps, len(self.layout)))
        centre, spread = self.scaling[line]
        layout = np.vstack([self.layout, (self.layout[line, 0], JUMP, 0, 0)])
        scaling = np.vstack([self.scaling, (centre + threshold * spread, max(width, 1e-3) * spread)])
        return Factors(layout, scaling, self.members, variables)


@concurrent
def _products(
    points: Floats, layout: Ints, scaling: Floats, members: Singles, pairs: Ints, out: Singles
) -> None:
    for first in range(0, len(points), _ROWS_AT_ONCE):
        last = first + _ROWS_AT_ONCE if first + _ROWS_AT_ONCE < len(points) else len(points)
        for term in range(len(pairs)):
            for side in range(1 if pairs[term, 1] == 0 else 2):
                factor = pairs[term, side]
                column, kind, start, size = (
                    layout[factor, 0],
                    layout[factor, 1],
                    layout[factor, 2],
                    layout[factor, 3],
                )
                centre, inverse = scaling[factor, 0], 1 / scaling[factor, 1]
                limit = 4.0 if kind == LINE else 1.0 if kind == JUMP else _USUAL
                for row in range(first, last):
                    value = 1.0 if kind == ONE else points[row, column]
                    if kind == MISSING:
                        value = ((value != value) - centre) * inverse
                    elif value != value:
                        value = 0.0
                    elif kind == PART:
                        value = (
                            (members[start + int(value)] if 0 <= value < size else 0.0) - centre
                        ) * inverse
                    elif kind != ONE:
                        value = (value - centre) * inverse
                        value = limit if value > limit else -limit if value < -limit else value
                        if kind > LINE:
                            # A cubic stands in for the sine, and Chebyshev's recurrence gives its harmonics.
                            wave = value / _USUAL * (1.5 - 0.5 / _USUAL**2 * value * value)
                            before, value = 2**0.5, 2**0.5 * wave
                            for _ in range(kind - 1):
                                before, value = value, 2 * wave * value - before
                    out[term, row] = out[term, row] * value if side else value


def find_factors(inputs: tuple[Input, ...], points: Floats, config: TermsConfig) -> Factors:
    """Factor 0 is the constant."""
    layout, scaling = [(0, ONE, 0, 0)], [(0.0, 1.0)]
    members: list[Singles] = [np.zeros(0, np.float32)]
    variables, listed = [], 0

    def add(column: int, kind: int, centre: float, spread: float, start: int = 0, size: int = 0) -> int:
        layout.append((column, kind, start, size))
        scaling.append((centre, spread))
        return len(layout) - 1

    inputs = tuple(each for each in inputs if each.weight > 0)
    numeric = [(each.start + at, *span) for each in inputs for at, span in enumerate(each.bounds)]
    summaries = iter(_summarise(points, numeric))
    most_parts = min(config.most_parts, max(config.most_factors // max(len(inputs), 1), 2))
    for each in inputs:
        for column in range(each.start, each.start + len(each.bounds)):
            centre, spread, distinct, gaps = next(summaries)
            main = [add(column, LINE, centre, spread)] if distinct > 1 else []
            main += [add(column, MISSING, gaps, 0.5)] if 0 < gaps < 1 else []
            waves = range(2, min(int(distinct), len(config.curve_shares) + 2))
            if main:
                curves = [add(column, wave, centre, spread) for wave in waves]
                variables.append(Variable(each.weight, main, curves, 1.0))
        if not each.bounds:
            parts, shares, gaps = _usual_parts(each, points[:, each.start], most_parts)
            main = [add(each.start, MISSING, gaps, 0.5)] if 0 < gaps < 1 else []
            for part, share in zip(parts, shares, strict=True):
                main.append(add(each.start, PART, share, 0.5, listed, len(part)))
                members.append(part)
                listed += len(part)
            if main:
                variables.append(Variable(each.weight, main, [], 0.5))
    return Factors(np.array(layout), np.array(scaling), np.concatenate(members), variables)


def _summarise(points: Floats, numeric: list[tuple[int, float, float]]) -> list[list[float]]:
    """For each column: its mean, its spread, how many values it takes, and the share that is missing."""
    if not numeric or not len(points):
        return [[0.0, 1.0, 0, 0.0]] * len(numeric)
    columns, low, high = np.array(numeric).T
    width = np.maximum(high - low, 1e-300)
    sample = points[:: len(points) // 2048 + 1, columns.astype(np.int64)]
    # A stray value far outside the declared range must not flatten the others.
    sample = np.sort((np.clip(sample, low - 4 * width, high + 4 * width) - low) / width, axis=0)
    present = sample == sample
    counts = present.sum(axis=0)
    means = np.where(present, sample, 0).sum(axis=0) / np.maximum(counts, 1)
    variances = (np.where(present, sample - means, 0) ** 2).sum(axis=0) / np.maximum(counts, 1)
    extents = sample[counts - 1, np.arange(len(counts))] - sample[0]
    # The extent keeps a column that seldom moves from being magnified. Both halves agree on a uniform one.
    spreads = np.sqrt(variances / 2 + extents**2 / 24)
    distinct = 1 + (sample[1:] > sample[:-1] + 1e-12).sum(axis=0)
    found = [low + means * width, spreads * width, distinct, 1 - counts / len(sample)]
    return list(np.array(found).T.tolist())


def _usual_parts(feature: Input, codes: Floats, most: int) -> tuple[Singles, list[float], float]:
    """Whether each code has each of the most frequent parts; their frequencies; and that of no value."""
    known = codes[(codes >= 0) & (codes < len(feature.symbols))].astype(np.int64)
    counts: Counter[str] = Counter()
    for code, count in enumerate(np.bincount(known).tolist()):
        for part in feature.symbols[code] if count else ():
            counts[part] += count
    usual = sorted((-count, part) for part, count in counts.items() if count < len(known))[:most]
    places = {part: place for place, (_, part) in enumerate(usual)}
    table = np.zeros((len(usual), len(feature.symbols)), np.float32)
    for code, parts in enumerate(feature.symbols):
        for part in parts:
            if part in places:
                table[places[part], code] = 1
    gaps = np.count_nonzero(codes != codes) / max(len(codes), 1)
    return table, [-count / len(known) for count, _ in usual], gaps


def single_groups(factors: Factors, ranking: list[int], config: TermsConfig) -> list[Group]:
    """The constant, each variable's main effect, and the curves of the first variables in `ranking`."""
    groups = [Group(CONSTANT, (-1, -1), [(0, 0, 1.0)])]
    for place in ranking:
        variable = factors.variables[place]
        groups.append(Group(MAIN, (place, -1), [(factor, 0, variable.share) for factor in variable.main]))
    for place in ranking:
        groups += [Group(STEP, (place, -1), [(step, 0, 1.0)]) for step in factors.variables[place].steps]
    curved = [place for place in ranking if factors.variables[place].curves]
    for place in curved[: config.most_curved]:
        shares = zip(factors.variables[place].curves, config.curve_shares, strict=False)
        groups.append(Group(CURVE, (place, -1), [(factor, 0, share) for factor, share in shares]))
    return groups


def pair_groups(factors: Factors, pairs: list[tuple[int, int]], config: TermsConfig) -> list[Group]:
    """The interactions of those pairs of variables."""

    def sides(place: int) -> list[tuple[int, float]]:
        variable = factors.variables[place]
        main = [(factor, variable.share) for factor in variable.main[: config.parts_in_pairs]]
        return main + [(factor, 0.4) for factor in (*variable.curves[:1], *variable.steps[:1])]

    return [
        Group(PAIR, (one, other), [(a, b, u * v) for (a, u), (b, v) in product(sides(one), sides(other))])
        for one, other in pairs
    ]
