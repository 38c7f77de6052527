"""A first, rough regression. It ranks the variables, and its errors show whether the game has changed."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from casemate_server.learning.default.basis import Basis, Candidates, candidates, with_kernel
from casemate_server.learning.default.change import ChangeConfig, discounts
from casemate_server.learning.default.interactions import interaction_scores
from casemate_server.learning.default.kernel import KernelConfig
from casemate_server.learning.default.relevance import Design, RelevanceConfig, find_prior
from casemate_server.learning.default.rows import Rows
from casemate_server.learning.default.steps import best_split
from casemate_server.learning.default.terms import Factors, TermsConfig, pair_groups, single_groups
from casemate_server.learning.protocol import Floats, Singles

# Fewer rows than this show nothing of curves, pairs, similarity or change.
_LEAST_ROWS = 12


class Screening(NamedTuple):
    # By variable, the chance that it matters; and the pairs that matter together.
    relevance: Floats
    pairs: list[tuple[int, int]]
    # By row, what it still counts for.
    kept: Floats


def design_of(rows: Rows, found: Candidates) -> Design:
    return Design(found, found.basis.at(rows.points), rows.blocks, rows.weight, rows.following)


def screen(
    rows: Rows,
    factors: Factors,
    returns: Floats,
    terms: TermsConfig,
    config: RelevanceConfig,
    change: ChangeConfig,
) -> Screening:
    relevance, kept = np.zeros(len(factors.variables)), np.ones(len(returns))
    if len(returns) < _LEAST_ROWS:
        return Screening(relevance, [], kept)
    design = design_of(rows, candidates(factors, single_groups(factors, list(range(len(relevance))), terms)))
    overall = find_prior(design, returns, config, 1.0)
    relevance, errors = overall.relevance, overall.residual
    # A change shows in the results or in the rewards on the way. Returns also move as play improves.
    for used in rows.terminal, rows.discount > 0:
        in_order = rows.place[(used & (rows.weight == 1))[rows.place]]
        if len(in_order) >= _LEAST_ROWS and np.ptp(rows.reward[in_order]):
            some = design._replace(weight=rows.weight * used)
            prior = overall if used.all() else find_prior(some, rows.reward * used, config, 0.0)
            relevance = np.maximum(relevance, prior.relevance)
            found = discounts(
                prior.residual[in_order].astype(np.float64),
                rows.blocks.of_row[in_order],
                change,
                used is not rows.terminal,
                rows.reward[in_order].std() / 2,
            )
            if used is not rows.terminal:
                errors = prior.residual * used
            next_tested = np.searchsorted(rows.order[in_order], rows.order)
            kept = np.minimum(kept, found[np.minimum(next_tested, len(found) - 1)])
    pairs = _interacting(rows, factors, relevance, errors, terms)
    relevance[[place for pair in pairs for place in pair]] = 1
    return Screening(relevance, pairs, kept)


def _interacting(
    rows: Rows, factors: Factors, relevance: Floats, errors: Singles, config: TermsConfig
) -> list[tuple[int, int]]:
    tested = np.argsort(-relevance, kind="stable")[: config.most_tested].tolist()
    if len(tested) < 2:
        return []
    mains = [factors.variables[place].main[: config.parts_in_pairs] for place in tested]
    some = np.array([(factor, 0) for main in mains for factor in main], np.int64)
    starts, weighted = np.cumsum([0, *map(len, mains[:-1])]), (errors * rows.weight).astype(np.float32)
    scores = interaction_scores(Basis(factors, some).at(rows.points), starts, weighted, rows.blocks.edges)
    best = np.argsort(-scores, axis=None, kind="stable")[
        : min(config.most_found, np.count_nonzero(scores > config.least_score))
    ]
    return [(tested[one], tested[other]) for one, other in zip(*np.divmod(best, len(tested)), strict=True)]


def with_steps(
    rows: Rows, factors: Factors, relevance: Floats, returns: Floats, config: TermsConfig
) -> Factors:
    """Adds a step to each of the most relevant numbers: in the rewards on the way, or else in the returns."""
    ranking = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance > 0.5)].tolist()
    places = [place for place in ranking if factors.variables[place].curves][: config.most_stepped]
    lines = np.array([(factors.variables[place].main[0], 0) for place in places], np.int64).reshape(-1, 2)
    on_the_way = rows.discount > 0
    target = (
        (rows.weight * on_the_way, rows.reward) if rows.reward[on_the_way].any() else (rows.weight, returns)
    )
    for place, values in zip(places, Basis(factors, lines).at(rows.points).astype(np.float64), strict=True):
        if split := best_split(values, rows.blocks.of_row, *target):
            factors = factors.with_step(place, split[0], 2 * split[1])
    return factors


def widen(
    points: Floats,
    factors: Factors,
    screening: Screening,
    linear: bool,
    terms: TermsConfig,
    kernel: KernelConfig | None,
) -> Candidates:
    """The terms of the chosen methods. Pairs and similarity favour the relevant variables."""
    relevance = screening.relevance
    ranking = np.argsort(-relevance, kind="stable")[: terms.most_variables].tolist() if linear else []
    groups = single_groups(factors, ranking, terms)
    if len(points) < _LEAST_ROWS:
        return candidates(factors, groups)
    pairs = [*screening.pairs * linear, *combinations(ranking[: terms.most_paired], 2)]
    found = candidates(
        factors,
        groups + pair_groups(factors, list(dict.fromkeys((min(pair), max(pair)) for pair in pairs)), terms),
    )
    if not kernel or not len(relevance):
        return found
    count = min(kernel.most_centres, len(points), int(kernel.centres_by_root * len(points) ** 0.5))
    return with_kernel(
        found, points[np.linspace(0, len(points) - 1, count).astype(np.int64)], relevance, kernel
    )
