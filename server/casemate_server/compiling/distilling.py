"""Fits one goal's tree to the server's values, and measures what the tree gives up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from casemate_server.casebase.features import Values
from casemate_server.compiling import description as d
from casemate_server.compiling import trees
from casemate_server.compiling.splits import Splits
from casemate_server.compiling.trees import Node
from casemate_server.learning.protocol import Flags, Floats, Ints

# One match in so many is held out, if the goal has enough decisions and matches to spare them.
_FOLDS, _FEWEST_DECISIONS, FEWEST_MATCHES = 5, 200, 10
# A plan that was not on offer counts for just enough to have a value in a leaf where it never was.
_NOT_OFFERED = 1e-3
# A leaf's reward for a plan is shrunk towards its parent's, as if by this many decisions.
_REWARD_PRIOR = 16.0
# The prices of a leaf that are tried, as shares of what the root alone costs.
_PRICES = np.geomspace(1, 1e-7, 71)


@dataclass(frozen=True)
class Examples:
    """A row for each situation, or for each option of a decision that had options. Those are consecutive."""

    situations: Sequence[Values]
    # By plan: the server's frozen value, and whether it was on offer.
    values: Floats
    offered: Flags
    # Numbers the decisions, from 0.
    decision: Ints
    # Numbers the matches. -1: it is a stored case, and was not played.
    match: Ints
    # The plan that ran, or -1, and its reward with its share of the final one.
    plan: Ints
    reward: Floats
    # It is a variation on a situation of its match. It may teach a tree, but never measures one.
    synthetic: Flags

    @cached_property
    def starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.decision, prepend=-1))

    def mean(self, amounts: Floats | Flags, among: Flags | None = None) -> Floats:
        """By decision, over what was on offer."""
        among = self.offered if among is None else among
        return np.bincount(self.decision, (amounts * among).sum(1)) / np.bincount(self.decision, among.sum(1))

    def best(self, amounts: Floats) -> Floats:
        return np.maximum.reduceat(np.where(self.offered, amounts, -np.inf).max(1), self.starts)

    @cached_property
    def losses(self) -> Floats:
        """What each plan gives up against the best on offer."""
        return self.best(self.values)[self.decision, None] - self.values

    @cached_property
    def second_best_losses(self) -> Floats:
        gaps = -self.best(np.where(self.losses > 0, -self.losses, -np.inf))
        return gaps[np.isfinite(gaps)]


class Fidelity(NamedTuple):
    """How a tree's choices compare with the frozen server's. A loss is for a decision, by its values."""

    agreement: float
    loss: float
    random_loss: float
    decisions: int
    # The tree that was measured had not seen those decisions' matches.
    held_out: bool

    @property
    def gain_kept(self) -> float:
        return 1 - self.loss / self.random_loss if self.random_loss else 1.0


class Distilled(NamedTuple):
    tree: d.Tree
    fidelity: Fidelity
    # For each leaf, the rows of the examples that reach it.
    rows: list[Ints]
    second_best_loss: float
    reward_noise: float


class _Fit:
    """A large tree, grown on some of the rows, with its prunings."""

    def __init__(self, examples: Examples, splits: Splits, training: Flags, leaves: int, sharp: bool) -> None:
        self.examples = examples
        offered = examples.offered * training[:, None].astype(float)
        self.weights = np.maximum(offered, _NOT_OFFERED * training[:, None])
        self.advantages = _advantages(examples, splits, offered)
        targets = self.advantages
        if sharp:
            # Tells the best plans apart, and spends few splits on the order of the bad ones.
            gap = examples.second_best_losses.mean() if len(examples.second_best_losses) else 1.0
            targets = np.exp(-np.maximum(examples.losses, 0) / gap)
        self.root = trees.grow(splits, targets, offered, 4 * leaves)
        self.means = trees.means(self.root, self.advantages, self.weights)
        self._costs = {node: self._cost(node, node.rows[training[node.rows]]) for node in self.root.nodes()}

    def _cost(self, node: Node, rows: Ints) -> float:
        """The reward given up. An option competes with other leaves' rows, so there it is squared error."""
        examples, offered = self.examples, self.examples.offered[rows]
        if len(examples.starts) < len(examples.decision):
            return float(((self.advantages[rows] - self.means[node]) ** 2 * offered).sum())
        return float(examples.losses[rows, np.where(offered, self.means[node], -np.inf).argmax(1)].sum())

    def prunings(self, most_leaves: int) -> Iterator[list[Node]]:
        """The leaves of each, the smallest first."""
        size = 0
        for price in _PRICES:
            _, leaves = trees.prune(self.root, self._costs.__getitem__, price * self._costs[self.root])
            if size < len(leaves) <= most_leaves:
                size = len(leaves)
                yield leaves

    def fidelity(self, leaves: list[Node], decisions: Flags, held_out: bool) -> Fidelity:
        examples, scores = self.examples, _spread(leaves, self.means, self.advantages)
        chosen = examples.offered & (scores == examples.best(scores)[examples.decision, None])
        return Fidelity(
            agreement=float(examples.mean(examples.losses <= 0, chosen)[decisions].mean()),
            loss=float(examples.mean(examples.losses, chosen)[decisions].mean()),
            random_loss=float(examples.mean(examples.losses)[decisions].mean()),
            decisions=int(decisions.sum()),
            held_out=held_out,
        )


def _spread(leaves: list[Node], means: dict[Node, Floats], like: Floats) -> Floats:
    """By row, its leaf's means."""
    spread = np.empty_like(like)
    for leaf in leaves:
        spread[leaf.rows] = means[leaf]
    return spread


def _advantages(examples: Examples, splits: Splits, weights: Floats) -> Floats:
    """Values, less a baseline for each decision.

    The mean of what was on offer would make a plan look better in poor company. So where offers vary, the
    baseline is backfitted against a rough tree.
    """
    values = examples.values
    advantages = values - examples.mean(values)[examples.decision, None]
    if not (examples.offered.all() and len(examples.starts) == len(values)):
        rough = trees.grow(splits, advantages, weights, 64)
        leaves = [node for node in rough.nodes() if not node.children]
        for _ in range(4):
            predicted = _spread(leaves, trees.means(rough, advantages, weights), values)
            advantages = values - examples.mean(values - predicted)[examples.decision, None]
    return advantages


def _rewards(fit: _Fit, leaves: list[Node]) -> tuple[dict[Node, Floats], float]:
    """Each leaf's rewards, and their noise. For plans seldom played, a line through the advantages."""
    examples = fit.examples
    ran = examples.plan[:, None] == np.arange(examples.values.shape[1])
    if not ran.any():
        return fit.means, 0.0
    advantages, rewards = fit.advantages[ran], examples.reward[ran.any(1)]
    slope = np.cov(advantages, rewards, bias=True)[0, 1] / (advantages.var() or 1)
    slope = float(np.clip(slope, 0, 1))
    intercept = rewards.mean() - slope * advantages.mean()
    residuals = examples.reward[:, None] - intercept - slope * fit.advantages
    shifts = trees.means(fit.root, residuals, ran.astype(float), _REWARD_PRIOR)
    expected = {leaf: intercept + slope * fit.means[leaf] + shifts[leaf] for leaf in leaves}
    return expected, float((rewards - _spread(leaves, expected, residuals)[ran]).std())


class _Candidate(NamedTuple):
    """A pruned tree, with the rows and the kind of target that it was grown on."""

    taught: Flags
    sharp: bool
    fit: _Fit
    leaves: list[Node]
    fidelity: Fidelity


def _smallest_within(candidates: list[_Candidate], tolerance: float) -> _Candidate:
    """The smallest tree that keeps nearly as much of the gain as any."""
    enough = max(each.fidelity.gain_kept for each in candidates) - tolerance
    good = [each for each in candidates if each.fidelity.gain_kept >= enough]
    return min(good, key=lambda each: (len(each.leaves), each.fidelity.loss))


def distill(
    features: Sequence[d.Feature], examples: Examples, most_leaves: int, tolerance: float
) -> Distilled:
    """The smallest tree whose share of the gain over chance is within `tolerance` of the best one's.

    The size is chosen on held-out matches, and a tree of that size is then fitted to all of them.
    """
    real, match, starts = ~examples.synthetic, examples.match, examples.starts
    spare = bool(
        (real & (match >= 0))[starts].sum() >= _FEWEST_DECISIONS and match.max() + 1 >= FEWEST_MATCHES
    )
    # At random, since every fifth match could be against one and the same opponent.
    held = spare & (match >= 0) & (np.random.default_rng(0).permutation(match.max() + 2)[match] % _FOLDS == 0)
    targets = np.where(held[:, None], np.nan, np.where(examples.offered, -examples.losses, 0))
    splits, measured = Splits(features, examples.situations, targets), (real & (held == spare))[starts]
    candidates = []
    for taught in [real] if real.all() else [real, np.ones_like(real)]:
        for sharp in (False, True):
            fit = _Fit(examples, splits, taught & ~held, most_leaves, sharp)
            for leaves in fit.prunings(most_leaves):
                fidelity = fit.fidelity(leaves, measured, spare)
                candidates.append(_Candidate(taught, sharp, fit, leaves, fidelity))
    taught, sharp, fit, leaves, fidelity = _smallest_within(candidates, tolerance)
    if spare:
        fit = _Fit(examples, splits, taught, most_leaves, sharp)
        *_, leaves = fit.prunings(min(round(len(leaves) * _FOLDS / (_FOLDS - 1)), most_leaves))
    rewards, noise = _rewards(fit, leaves)

    def described(node: Node) -> d.Tree:
        if node in leaves:
            return d.Leaf(
                tuple(fit.means[node].tolist()),
                tuple(rewards[node].tolist()),
                float(real[node.rows].sum() / real.sum()),
            )
        return d.Split(splits.tests[node.test], *map(described, node.children))

    gaps = examples.second_best_losses
    return Distilled(
        described(fit.root),
        fidelity,
        [each.rows for each in leaves],
        float(np.median(gaps)) if len(gaps) else 0.0,
        noise,
    )
