"""Turns a table, a case or a past decision to each row, into a case base."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casemate.errors import InvalidArgument
from casemate_server.casebase.features import Floats
from casemate_server.definition.case_list import CaseList, Series, mappings, series_of
from casemate_server.definition.definition import Definition, define
from casemate_server.definition.validation import Fault
from casemate_server.formats.spelling import loosely
from casemate_server.names import quoted
from casemate_server.retrieval.measures import whole
from casemate_server.tables import cells, matches, results, sheets, watching
from casemate_server.tables.columns import Columns, Layout
from casemate_server.tables.sheets import RowFault, Sheet

__all__ = ["Imported", "Layout", "case_base"]

_TEXTS = ("match", "profile", "agent", "action", "variant")


class Imported(NamedTuple):
    document: dict[str, Any]
    # What was done to the table.
    notes: list[str]
    # By feature, its value in each row.
    columns: dict[str, Series]


def case_base(path: Path, layout: Layout) -> Imported:
    try:
        sheet = sheets.read(path, layout.columns.get("plan", "plan"), layout.sheet, layout.encoding)
        return _Import(sheet, layout).run()
    except RowFault as fault:
        raise InvalidArgument(f"{path}:{fault.line}: {fault.cause}") from None
    except Fault as fault:
        raise InvalidArgument(f"{path}: {fault}") from None


def number_feature(numbers: Sequence[float] | Floats) -> dict[str, Any]:
    low, high = whole(float(np.nanmin(numbers))), whole(float(np.nanmax(numbers)))
    return {"type": "number", "range": [low, high if high > low else low + max(1, abs(low))]}


class _Import:
    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet, self.layout, columns = sheet, layout, Columns(sheet, layout)
        self.roles, self.features, self.symbols = columns.roles, columns.features, columns.symbols
        self.is_play, self.notes = columns.is_play, columns.notes
        worded = ("goal", "plan", "id", "offered", *_TEXTS)
        counted = [name for role, name in self.roles.items() if role not in worded]
        numeric = [name for name in self.features if name not in self.symbols] + counted
        self.reader = cells.Reader(sheet, numeric, layout.decimal)

    def run(self) -> Imported:
        plans, plan_ids, offers = self._plans()
        features, columns = {}, {}
        for name in self.features:
            if found := self._feature(name):
                features[cells.text(name)], columns[cells.text(name)] = found
            else:
                self.notes.append(f"The column {name} is empty, and was left out.")
        decisions = self._decisions(plan_ids, offers, columns) if self.is_play else []
        played = np.isin(self.sheet.lines, [each.line for each in decisions])
        counts, totals = self._counted_matches()
        paid = counts > 0
        rewards = [reward for each in decisions for reward in (each.reward, each.final_reward or 0.0)]
        earned, learning = np.nan_to_num(np.append(totals[paid] / counts[paid], rewards)), {}
        if abs(earned).max(initial=0) > 1:
            ends = earned.min(initial=0).item(), earned.max(initial=0).item()
            learning = {"learning": {"reward_range": list(map(whole, ends))}}
        document = {"features": features, "plans": plans}
        rows = replace(self._rows(plan_ids, paid | played), situations=columns)
        cases = self._cases(define(document | learning), rows, counts, totals, played)
        if decisions:
            seeded = define(document | {"cases": list(cases)} | learning)
            learned = watching.export(seeded, decisions)
            learning["experience"], cases = learned["experience"], learned["cases"]
        return Imported(document | {"cases": cases} | learning, self.notes, columns)

    def _decisions(
        self, plans: list[str], offers: list[tuple[str, ...]], columns: dict[str, Series]
    ) -> list[watching.Watched]:
        situations = mappings({name: series.values() for name, series in columns.items()}, len(plans))
        texts = {role: self._texts(self.roles[role]) for role in _TEXTS if role in self.roles}
        numbers: dict[str, Floats] = {
            role: self._numbers(role) for role in ("reward", "result", "probability") if role in self.roles
        }
        decisions = matches.decisions(self.sheet.lines, plans, offers, situations, texts, numbers)
        ends = [each.final_reward for each in decisions if each.final_reward is not None]
        self.notes.append(f"Past matches: {len(ends):,}, with {len(decisions):,} decisions in all.")
        if truncated := sum(map(math.isnan, ends)):
            self.notes.append(f"Matches with no result count as truncated: {truncated:,}.")
        if profiles := {each.profile for each in decisions} - {""}:
            self.notes.append(f"The file holds the names of its profiles: {len(profiles):,}.")
        return decisions

    def _texts(self, column: str) -> list[str]:
        written = self.sheet.cells(column)
        texts = {cell: cells.text(cell) for cell in dict.fromkeys(written)}
        cells.refuse_errors(self.sheet, column, texts)
        return [texts[cell] for cell in written]

    def _names(self, role: str) -> list[str]:
        names = self._texts(self.roles[role])
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(names):
            line = self.sheet.lines[names.index(name)] if not name or loosely(name) in spellings else 0
            if not name:
                raise RowFault(line, f"this row has no {role}; fill it in, or delete the row")
            if (other := spellings.setdefault(loosely(name), name)) != name:
                raise RowFault(
                    line, f"the {role} {quoted(name)} is spelt {quoted(other)} above; use one spelling"
                )
        return names

    def _plans(self) -> tuple[dict[str, Any], list[str], list[tuple[str, ...]]]:
        """The plans, and by row the id of the chosen one and those of all on offer, if the table says."""
        names = self._names("plan")
        goals = [self.layout.goal] * len(names) if self.layout.goal else self._names("goal")
        pairs = dict.fromkeys(zip(goals, names, strict=True))
        written = self._texts(self.roles["offered"]) if "offered" in self.roles else [""] * len(names)
        spellings = {loosely(name): name for _, name in pairs}
        offers = {
            (goal, cell): matches.listed(cell, spellings)
            for goal, cell in dict.fromkeys(zip(goals, written, strict=True))
        }
        for line, goal, name, cell in zip(self.sheet.lines, goals, names, written, strict=True):
            if offers[goal, cell] and name not in offers[goal, cell]:
                raise RowFault(line, f"the plan {quoted(name)} is not among those on offer, {quoted(cell)}")
        pairs |= dict.fromkeys((goal, name) for (goal, _), offered in offers.items() for name in offered)
        served: dict[str, list[str]] = {}
        for goal, name in pairs:
            served.setdefault(name, []).append(goal)
        ids = {(goal, name): f"{goal}/{name}" if len(served[name]) > 1 else name for goal, name in pairs}
        if shared := [name for name, its_goals in served.items() if len(its_goals) > 1]:
            example = ids[served[shared[0]][0], shared[0]]
            self.notes.append(f"A plan has one goal, so those under several are named like {example}.")
        plans = {plan: {"goal": goal} for (goal, _), plan in ids.items()}
        offered = {key: tuple(ids[key[0], name] for name in each) for key, each in offers.items()}
        chosen = [ids[pair] for pair in zip(goals, names, strict=True)]
        return plans, chosen, [offered[key] for key in zip(goals, written, strict=True)]

    def _feature(self, name: str) -> tuple[dict[str, Any], Series] | None:
        """Its declaration and its values. None if it has none."""
        if name not in self.symbols:
            if (truths := self.reader.truths(name)) is not None:
                return {"type": "boolean"}, series_of(truths)
            if (numbers := self.reader.numbers(name)) is not None:
                return None if np.isnan(numbers).all() else (number_feature(numbers), Series(numbers))
        series = series_of([text or None for text in self._texts(name)])
        symbols = series.distinct or []
        if len(set(map(loosely, symbols))) < len(symbols):
            self.notes.append(
                f"The column {name} has symbols that differ only in case or a full stop, and stay apart."
            )
        return ({"type": "symbol"}, series) if symbols else None

    def _numbers(self, role: str) -> Floats:
        numbers = None
        if name := self.roles.get(role):
            numbers = (
                self.reader.rewards(name)
                if role in ("reward", "result")
                else self.reader.numbers(name, required=True)
            )
        return np.full(len(self.sheet.lines), np.nan) if numbers is None else numbers

    def _counts(self, role: str) -> Floats:
        counts = self._numbers(role)
        for row in np.flatnonzero((counts < 0) | (counts % 1 > 0) | (counts >= 1 << 31))[:1].tolist():
            cause = f"{role} must be a whole number from 0 up, but is {whole(counts.item(row))}"
            raise RowFault(
                self.sheet.lines[row], cause + ", which is too large" * (counts.item(row) >= 1 << 31)
            )
        return np.nan_to_num(counts)

    def _counted_matches(self) -> tuple[Floats, Floats]:
        """For each row, how many past matches its counts add up to, and the sum of their rewards."""
        if "wins" not in self.roles:
            return np.zeros(len(self.sheet.lines)), np.zeros(len(self.sheet.lines))
        counts = {role: self._counts(role) for role in results.COUNTS if role in self.roles}
        played, totals = results.of_counts(counts)
        for row in np.flatnonzero(np.isnan(played))[:1].tolist():
            raise RowFault(self.sheet.lines[row], f"the results add up to more than {self.roles['matches']}")
        return played, totals

    def _rows(self, plans: list[str], paid: NDArray[np.bool_]) -> CaseList:
        """A case for each row, as yet without its situation."""
        self._counts("visits")
        columns: dict[str, list[Any]] = {"plan": plans}
        for role in self.roles.keys() & {"certainty", "visits"}:
            columns[role] = Series(self._numbers(role)).values()
        if "id" in self.roles:
            # Beside a reward, an id names the match and not the case.
            named = zip(self._texts(self.roles["id"]), (~paid).tolist(), strict=True)
            columns["id"] = [name if name and unpaid else None for name, unpaid in named]
        return CaseList.of(mappings(columns, len(plans)))

    def _cases(
        self,
        definition: Definition,
        rows: CaseList,
        counts: Floats,
        totals: Floats,
        played: NDArray[np.bool_],
    ) -> CaseList:
        """The seeded cases. Rows with the same plan and situation make one, unless they have ids."""
        # A row that was played seeds a case only with a certainty or visits.
        seeding = np.flatnonzero(~(played & np.isnan(rows.certainties) & np.isnan(rows.visits)))
        rows, counts, totals, lines = (
            rows.at(seeding),
            counts[seeding],
            totals[seeding],
            np.array(self.sheet.lines)[seeding],
        )
        first, paid = definition.checked(rows).firsts(), counts > 0
        for row in np.flatnonzero(rows.differs_from(first) & ~paid & ~played[seeding])[:1].tolist():
            same = f"the id {quoted(rows.ids[row])}" if rows.ids[row] else "this plan and situation"
            raise RowFault(lines[row], f"line {lines[first[row]]} has {same} too, with other values")
        if paid.any():
            self.notes.append(f"{np.count_nonzero(paid):,} rows have results, and count as past matches.")
            rows = _with_matches(rows, first[paid], counts[paid], totals[paid])
        kept = first == np.arange(len(rows))
        return rows if kept.all() else rows.at(kept)


def _with_matches(rows: CaseList, played: NDArray[np.intp], sizes: Floats, totals: Floats) -> CaseList:
    """Each match is one more visit of the case in that row."""
    certainties, visits = rows.certainties.copy(), rows.visits.copy()
    order = np.argsort(played, kind="stable")
    cases, starts, counts = np.unique(played[order], return_index=True, return_counts=True)
    amounts = totals[order].tolist()
    # Summed exactly, so that the order of the rows changes nothing.
    earned = [math.fsum(amounts[start:end]) for start, end in zip(starts, starts + counts, strict=True)]
    before = np.nan_to_num(visits[cases])
    visits[cases] = before + np.add.reduceat(sizes[order], starts)
    certainties[cases] = (np.nan_to_num(certainties[cases]) * before + earned) / visits[cases]
    return replace(rows, certainties=certainties, visits=visits)
