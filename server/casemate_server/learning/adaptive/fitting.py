"""Fits what a goal's experiences have in common: its trend or its hope, its stages and its priors."""

import numpy as np

from casemate_server import limits
from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import diagnosis, sweeps, trend
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.chain import Chain
from casemate_server.retrieval.scan import Ints

# How many outcomes the hope in an untried plan counts as: relative to the noise, and at most.
_HOPE_LASTS = 4.0
_HOPE_LASTS_AT_MOST = 0.75
# However alike the outcomes in one situation are, many of them count as this many.
_REPEATS = 2.5
# A goal's priors are judged by this many of its latest experiences.
_PRIORS_FROM = 4096


def fit(chain: Chain, goals: list[int]) -> None:
    memory = chain.memory
    hints = {
        goal: trend.relevance(memory.trend(goal).groups, len(memory.kinds))
        for goal in goals
        if len(memory.trend(goal).groups) > 1
    }
    pooled = np.sum(list(hints.values()), axis=0)
    for goal in goals:
        members, others = chain.members[goal], len(hints) - (goal in hints)
        if memory.goals.data[goal, at.METHOD] == at.REGRESSION:
            _fit_stages(chain, goal, members[chain.known[members]])
            _fit_trend(chain, goal, members, (pooled - hints.get(goal, 0)) / others if others else None)
        else:
            _fit_hope(chain, goal, members)
        chain.predict(goal)
    missed = chain.sweep(2, 0)[sweeps.MISSED :]
    for goal in goals:
        _fit_priors(chain, memory.goals.data[goal], chain.members[goal], missed)


def _fit_stages(chain: Chain, goal: int, members: Ints) -> None:
    """What is left of a match is worth less the further it has gone, and the features may not show that.

    Left in the returns, it would be noise. It is the same for every plan, so it changes no choice.
    """
    effects, stages = chain.memory.goals.data[goal, at.STAGE :], chain.stage[members]
    counts = np.bincount(stages, chain.faded[members], at.STAGES)
    if np.count_nonzero(counts) < 2:
        effects[:] = 0
        return
    weights = chain.faded[members]
    # The stages get only what the features have failed to explain.
    missed = chain.report[sweeps.ONWARD, members] + effects[stages]
    missed -= missed @ weights / counts.sum()
    sums = np.bincount(stages, weights * missed, at.STAGES)
    between, freedom = sums @ (sums / np.maximum(counts, 1e-9)), np.count_nonzero(counts) - 1
    noise = (weights @ missed**2 - between + chain.scale**2) / (max(counts.sum() - freedom, 0) + 1)
    # The variance of the stages' true effects, by the method of moments, with a margin against chance.
    spread = max(between - noise * (freedom + 2 * np.sqrt(2 * freedom)), 0) / counts.sum()
    effects[:] = sums * spread / (counts * spread + noise)


def _fit_trend(chain: Chain, goal: int, members: Ints, hint: Floats | None) -> None:
    memory, row = chain.memory, chain.memory.goals.data[goal]
    # A guess is used only for a plan that has nothing better.
    informed = np.isin(chain.plan[members], chain.plan[members[chain.known[members]]])
    used = members[chain.known[members] | ~informed][: trend.most_rows(len(memory.kinds))]
    # Repeats of one situation tell less about the others than as many new ones would.
    repeats = chain.cells[chain.slots[used, 0, at.EDGES[at.SAME]], at.COUNT]
    weights = chain.faded[used] / (
        1 + np.maximum(repeats - 1, 0) / max(1 + row[at.PRIOR + at.SAME], _REPEATS)
    )
    returns = (chain.targets[used] - chain.start[used] - row[at.STAGE + chain.stage[used]]) / chain.scale
    sample = trend.Sample(memory.points.data[chain.order[used]], chain.plan[used], returns, weights)
    fitted, noise = trend.fit(sample, memory.kinds, memory.trend(goal).groups, hint, chain.scale)
    memory.set_trend(goal, fitted)
    # Until the next fit, a plan's level goes on learning from the evidence that the trend has for it.
    evidence = noise / fitted.fits[:, len(fitted.terms)]
    row[at.PRIOR + at.RECENT] = evidence[0]
    recent, blocks = chain.slots[used, 0, 0], fitted.blocks[chain.plan[used], 0]
    chain.cells[recent, at.COUNT] = chain.cells[recent, at.PAST] = np.maximum(
        evidence[blocks] - evidence[0], 1e-3
    )


def _fit_hope(chain: Chain, goal: int, members: Ints) -> None:
    """The best return so far, or what the usual reward would add up to if play never ended."""
    row, endless = chain.memory.goals.data[goal], chain.endless(members)
    best = (chain.returns[members] - chain.start[members]).max()
    hope = max(0.0, best, endless - chain.start[members].mean())
    if row[at.METHOD] == at.EXACT and endless > 0:
        # Good play earns more than the usual reward, and a hope below its values would end all trying.
        hope = max(hope, np.quantile(chain.targets[members] - chain.start[members], 0.95))
    if row[at.METHOD] == at.EXACT and len(chain.order) >= limits.EXPERIENCES and chain.faded.min() == 1:
        # The best return may have been forgotten, and cells with no experience left rest on the hope.
        hope = max(hope, row[at.HOPE])
    totals, may_gain = chain.memory.totals.data[0], chain.memory.case_base.settings.reward_range[1] > 0
    # Until something has been gained, doing nothing must not look as good as searching.
    searching = not totals[at.LARGEST] or (may_gain and not totals[at.HIGHEST] and not endless)
    row[at.HOPE] = max(hope, chain.scale) if searching else hope
    row[at.CAUTION] = min(np.quantile(chain.targets[members] - chain.start[members], 0.05), 0.0)
    row[at.PRIOR + at.NEARBY] = 0.1


def _fit_priors(chain: Chain, row: Floats, members: Ints, missed: Floats) -> None:
    members = members[chain.known[members]][:_PRIORS_FROM]
    for layer in range(at.NEARBY, at.LAYERS):
        span = slice(at.EDGES[layer], at.EDGES[layer + 1])
        teaches = chain.teaches[members, span]
        taught, places = np.nonzero(teaches)
        if not len(taught):
            if layer >= at.PLAYER or not len(members):
                row[at.SPREAD + layer] = chain.scale**2 / (1 + row[at.PRIOR + layer])
            continue
        cells, errors = (
            chain.slots[members[taught], 0, span.start + places],
            missed[layer, members[taught]],
        )
        weights = teaches[taught, places]
        exact = layer == at.SAME and row[at.METHOD] == at.EXACT
        if exact:
            # Else the shortfall from hope, which all share, would make a game of chance look certain.
            errors = errors - errors.mean()
        share = diagnosis.agreement(cells, weights, errors, chain.scale)
        row[at.SPREAD + layer] = share * (weights @ errors**2 + chain.scale**2 / 2) / (weights.sum() + 2)
        row[at.PRIOR + layer] = (1 - share) / share
        if exact:
            # Hope must outlast a run of bad luck, and vanish at once where there is no luck.
            row[at.PRIOR + layer] = min(
                _HOPE_LASTS * row[at.PRIOR + layer] * (1 - share) ** 0.5, _HOPE_LASTS_AT_MOST
            )
