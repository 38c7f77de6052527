"""Learns everything again from the remembered experiences. It runs rarely, and its work is bounded."""

import numpy as np

from casemate_server import limits
from casemate_server.casebase.cases import CERTAINTY
from casemate_server.casebase.features import Floats
from casemate_server.learning.adaptive import basis, diagnosis, fitting, sweeps, trend
from casemate_server.learning.adaptive import layout as at
from casemate_server.learning.adaptive.chain import Chain, mean_by
from casemate_server.learning.adaptive.memory import Memory
from casemate_server.retrieval.scan import Ints

# The sum of disappointments, in standard deviations, that calls for an early look.
ALARMING = 14.0
# However well the values fit, a standard deviation counts as this share of a reward.
_LEAST_SURPRISE = 0.2
_PASSES = 2
# After a change, all that came before it weighs this share of what has come since.
_FADED = 0.2
# Values that a sweep moved by this share of a reward, on average, have not settled, and are swept again.
_UNSETTLED = 0.01
# So many changed certainties are listed in a response. The rest are written only if they moved visibly.
_LISTED = 256
# With more cells than this, the same goes for them, which keeps the journal short.
_MANY_CELLS = 4096


def rehearse(memory: Memory, fits: float, revising: bool = True) -> None:
    """Sweeps the experiences. Also fits up to `fits` goals to them and, if any, looks for a change.

    Unless `revising`, the certainties that cases show stay as they are.
    """
    totals = memory.totals.touch(0)
    totals[at.UNSWEPT] = totals[at.MOVED] = 0
    if fits:
        totals[at.FALSE_ALARMS] = (totals[at.FALSE_ALARMS] + 1) * (totals[at.ALARM] > ALARMING)
        totals[at.UNFITTED], totals[at.ALARM] = 0, totals[at.ALARM] / 2
    if not memory.experiences.rows[:, at.WEIGHT].any():
        return
    chain = Chain(memory)
    goals = _most_grown(chain, fits)
    _learn(chain, goals)
    # Only what a new fit still fails to explain is a change.
    if fits and _fade_if_changed(chain):
        totals[at.FALSE_ALARMS] = 0
        _learn(chain := Chain(memory), goals)
    values = _write_back(chain)
    if revising and _revise(chain, values) > _UNSETTLED * chain.scale:
        totals[at.MOVED] = 2 * chain.scale
    totals[at.WEIGHED], totals[at.ANY_EXACT] = chain.faded.sum(), chain.any_exact


def _most_grown(chain: Chain, fits: float) -> list[int]:
    """The goals whose experiences have grown most since they were last fitted."""
    goals, rows = list(chain.members), chain.memory.goals.data
    if fits >= len(goals):
        return goals
    growth = rows[goals, at.FRESH] ** 2 / (rows[goals, at.KEPT] + 8)
    return sorted(np.take(goals, np.argsort(-growth, kind="stable")[: int(fits)]).tolist())


def _learn(chain: Chain, goals: list[int]) -> None:
    """Fits these goals, and sweeps all."""
    _choose_methods(chain, goals)
    chain.evaluate(goals)
    if goals:
        fitting.fit(chain, goals)
        chain.memory.goals.data[goals, at.FRESH] = 0
    chain.report = chain.sweep(0, 1) if chain.settled else chain.sweep(int(bool(goals)), _PASSES)


def _choose_methods(chain: Chain, goals: list[int]) -> None:
    memory, length = chain.memory, chain.length
    for goal in goals:
        members, row = chain.members[goal], memory.goals.touch(goal)
        method = row[at.METHOD]
        if length > diagnosis.SHORT:
            method = diagnosis.method(method, _latest(chain, members[: diagnosis.JUDGED]))
        if method != row[at.METHOD]:
            row[at.METHOD], row[at.HOPE] = method, 0
            row[at.STAGE :] = 0
            memory.drop_cells(memory.cells_of(goal))
            memory.set_trend(goal, trend.blank(0.0))
        ends = chain.successors[members] == at.ENDED
        decay = diagnosis.decay(chain.plan[members], chain.reward[members], ends, length)
        row[at.DECAY] = decay if method == at.REGRESSION else 0


def _latest(chain: Chain, members: Ints) -> diagnosis.Latest:
    memory, successors = chain.memory, chain.successors[members]
    rows, onward = chain.order[members], chain.order[np.maximum(successors, 0)]
    experiences, linked = memory.experiences.data, successors >= 0
    next_goals = experiences[onward, at.GOAL]
    there = (experiences[onward, at.SITUATION] + next_goals + 1) * linked

    def moves() -> tuple[Floats, Floats]:
        stays, heeded = linked & (next_goals == chain.goal[members]), np.flatnonzero(memory.kinds)
        points, later = (np.nan_to_num(memory.points.data[each[stays]][:, heeded]) for each in (rows, onward))
        return points / 2, later / 2 - points / 2

    roots, here = experiences[rows, at.ROOT], experiences[rows, at.SITUATION]
    numbers = memory.kinds[memory.kinds != basis.IGNORED] == basis.NUMBER
    plans, rewards, ends = chain.plan[members], chain.reward[members], successors == at.ENDED
    return diagnosis.Latest(roots, here, there, plans, rewards, ends, numbers, moves)


def _fade_if_changed(chain: Chain) -> bool:
    memory, errors = chain.memory, chain.report[sweeps.ERROR].copy()
    # The hope in an exact situation's value is no disappointment.
    exact = np.flatnonzero(chain.method == at.EXACT)
    errors[exact] -= mean_by(chain.case, errors, chain.known, exact, 0.0)
    # Nor is a stage that many matches reach together.
    others = np.flatnonzero(chain.method == at.REGRESSION)
    biases = mean_by(chain.goal * at.STAGES + chain.stage, errors, chain.known, others, 0.0)
    errors[others] -= biases
    judged = np.flatnonzero(chain.known & (chain.method != at.SMOOTH) & (chain.faded == 1))
    if len(judged):
        memory.totals.data[0, at.SURPRISE] = max(errors[judged].std(), _LEAST_SURPRISE * chain.scale)
    since = diagnosis.change(errors[judged], chain.scale, np.abs(biases).sum() / len(errors))
    if not since:
        return False
    older = chain.order[judged[since - 1] + 1 :]
    memory.experiences.touch_all(older.tolist())
    weights = memory.experiences.data[:, at.WEIGHT]
    weights[older] *= min(0.25, since * _FADED / weights[older].sum())
    # Shared cells are rebuilt from the experiences, and those that have none left are out of date.
    cells = memory.cells.rows
    smooth = np.isin(cells[:, at.CELL_LAYER], at.NEARBY) & (chain.method == at.SMOOTH).any()
    current = np.isin(np.arange(len(cells)), chain.rows) & (cells[:, at.CELL_OWNER] == 0)
    absent = ~np.isin(np.arange(len(cells)), chain.rows) & (cells[:, at.CELL_OWNER] != 0)
    memory.drop_cells(~(smooth | current | absent))
    lasting = chain.slots[exact, :, at.EDGES[at.SAME]]
    outdated = np.unique(chain.rows[lasting[lasting >= 0]])
    memory.cells.touch_all(outdated.tolist())
    memory.cells.data[outdated[:, None], [at.COUNT, at.PAST]] = 0
    memory.totals.data[0, at.ALARM] = 0
    return True


def _write_back(chain: Chain) -> Floats:
    """Writes the cells. Returns each experience's value for everyone."""
    memory, common = chain.memory, chain.report[sweeps.COMMON]
    unseen = 0.002 * chain.scale if len(chain.rows) > _MANY_CELLS and not chain.any_exact else 0.0
    log = sweeps.write_back(chain.cells, chain.rows, memory.cells.data, unseen)
    memory.case_base.state.wrote(memory.taught, log)
    staged = chain.staged
    waiting = np.flatnonzero(chain.successors == at.WAITING)[: limits.EXPERIENCES // 16]
    memory.experiences.touch_all(chain.order[waiting].tolist())
    memory.experiences.data[chain.order[waiting], at.TARGET] = (chain.targets - staged)[waiting]
    return np.asarray(common - staged)


def _revise(chain: Chain, common: Floats) -> float:
    """A case's certainty is the mean value of the decisions that used it. Returns how far those moved."""
    memory = chain.memory
    learned = memory.case_base.learned
    cases, which = np.unique(chain.case, return_inverse=True)
    certainties = np.bincount(which, common * chain.faded) / np.bincount(which, chain.faded)
    moved = np.abs(certainties - learned.data[cases, CERTAINTY])
    usual_move = float(moved[which].mean())
    # A case that the call has already changed must be listed as it ends up.
    moved[np.isin(cases, [case for case, _, _ in memory.case_base.revised])] = np.inf
    ranked = np.argsort(-moved, kind="stable")
    listed, rest = ranked[:_LISTED], ranked[_LISTED:]
    rest = rest[moved[rest] > 0.002 * chain.scale]
    learned.touch_all(cases[rest].tolist())
    learned.data[cases[rest], CERTAINTY] = certainties[rest]
    memory.case_base.revise(dict(zip(cases[listed].tolist(), certainties[listed].tolist(), strict=True)))
    return usual_move
