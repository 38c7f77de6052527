"""The dependency graph of a raw plan: which actions mattered, and which had to wait for which."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate

from casemate_server.acquisition.checks import Check
from casemate_server.acquisition.timeline import Timeline
from casemate_server.acquisition.traces import NEVER, Act


def contributing(
    timeline: Timeline, raw: list[Act], success: Sequence[Check], start: int, end: int
) -> list[Act]:
    """The actions that served the goal, or served one that did. The rest were idle."""
    serving = _Serving(raw)
    kept: set[Act] = set()
    # What must hold, the row at which it had to, and the row until which more of it was of use.
    needs = [(check, end, end) for check in success]
    met: set[tuple[Check, int]] = set()
    undeclared = [act for act in raw if not act.meaning.achieves]
    kept_before = 0
    while needs:
        need, row, until = needs.pop()
        since = NEVER if row == NEVER else timeline.held_since(need, row)
        found: list[Act] = []
        if since > start and (need, moment := min(since, row + 1)) not in met:
            met.add((need, moment))
            # What nothing declared can explain is put down to the actions whose effects are not declared.
            found += serving.suppliers(need, since, row) or [act for act in undeclared if act.start < moment]
        found += serving.take_builders(need, min(until, NEVER - 1))
        while found:
            if (act := found.pop()) not in kept:
                kept.add(act)
                needs += [(check, act.start, min(act.end, end)) for check in act.meaning.requires]
                if not (act.meaning.requires or act.meaning.achieves) and act.number > kept_before:
                    # Nothing is declared of it, so it may have needed anything before it.
                    found += [each for each in raw if kept_before <= each.number < act.number]
                    kept_before = act.number
    return [act for act in raw if act in kept]


def graph(timeline: Timeline, acts: list[Act]) -> list[list[int]]:
    """For each action, the positions of those that it must follow. Any others may run beside it."""
    serving = _Serving(acts)
    bit = {act: 1 << position for position, act in enumerate(acts)}
    by_end = sorted(acts, key=lambda act: -act.end)
    # Sets of earlier actions, as bits.
    finished = unknown = 0
    changing: dict[str, int] = defaultdict(int)
    # By feature, and then by need. For amounts, one need stands for all of its kind.
    needing: dict[str, dict[Check, int]] = defaultdict(lambda: defaultdict(int))
    needing_alike: dict[str, dict[Check, int]] = defaultdict(lambda: defaultdict(int))
    of_kind: dict[Hashable, Check] = {}
    before = []
    for act in acts:
        while by_end and by_end[-1].end <= act.start:
            finished |= bit[by_end.pop()]
        # With an unknown effect on either side, only the demonstrated order is safe.
        after = unknown if act.meaning.achieves else unknown | finished
        for effect in act.meaning.achieves:
            for feature in effect.features:
                after |= changing[feature] & finished
                for need, users in (needing_alike if effect.limits else needing)[feature].items():
                    if not effect.serves(need):
                        after |= users & finished
        for need in act.meaning.requires:
            since = timeline.held_since(need, act.start)
            for supplier in serving.suppliers(need, since, act.start):
                # One that was still running stays beside it, unless the action was ordered ahead of time.
                if supplier.number < act.number and (
                    since == NEVER != supplier.end or bit[supplier] & finished
                ):
                    after |= bit[supplier]
            for feature in need.features:
                needing[feature][need] |= bit[act]
                needing_alike[feature][of_kind.setdefault(need.kind, need)] |= bit[act]
        for effect in act.meaning.achieves:
            for feature in effect.features:
                changing[feature] |= bit[act]
        if not act.meaning.achieves:
            unknown |= bit[act]
        before.append(after)
    return reduced(before)


def reduced(before: list[int]) -> list[list[int]]:
    """The transitive reduction of a graph in topological order, given each node's predecessors as bits."""
    ancestors: list[int] = []
    edges = []
    for remaining in before:
        reached, direct = 0, []
        while remaining:
            direct.append(latest := remaining.bit_length() - 1)
            reached |= ancestors[latest] | 1 << latest
            remaining &= ~reached
        ancestors.append(reached)
        edges.append(direct[::-1])
    return edges


class _Serving:
    """Finds the actions whose effects serve a need. They are given in the order of their starts."""

    def __init__(self, acts: list[Act]) -> None:
        self._effects: dict[str, list[tuple[Act, Check]]] = defaultdict(list)
        self._suppliers: dict[tuple[Check, int], list[Act]] = {}
        # By kind of need, those that are not taken yet, the last to end first.
        self._builders: dict[Hashable, list[Act]] = {}
        for act in acts:
            for effect in act.meaning.achieves:
                for feature in effect.features:
                    self._effects[feature].append((act, effect))
        self._latest_ends = {
            feature: list(accumulate((act.end for act, _ in effects), max))
            for feature, effects in self._effects.items()
        }

    def take_builders(self, need: Check, until: int) -> list[Act]:
        """Those that had built up an amount for a need by then, since all of them count. Each comes once."""
        if need.kind not in self._builders:
            effects = (each for feature in need.reads for each in self._effects[feature])
            builders = [act for act, effect in effects if effect.limits and effect.serves(need)]
            self._builders[need.kind] = sorted(builders, key=lambda act: -act.end)
        left, taken = self._builders[need.kind], []
        while left and left[-1].end <= until:
            taken.append(left.pop())
        return sorted(taken, key=lambda act: act.number)

    def suppliers(self, need: Check, since: int, row: int) -> list[Act]:
        """Those that made a need hold at `since`. If it never did, those at work on it at `row`."""
        moment = min(since, row + 1)
        if (need, moment) not in self._suppliers:
            running, ended = [], moment - (row == NEVER)
            for feature in need.reads:
                effects = self._effects[feature]
                first = bisect_left(self._latest_ends.get(feature, []), ended)
                begun = effects[first : bisect_left(effects, moment, key=lambda each: each[0].start)]
                running += [act for act, effect in begun if act.end >= ended and effect.serves(need)]
            self._suppliers[need, moment] = [act for act in running if act.end == moment] or running
        return self._suppliers[need, moment]
