"""Turns a table, a case or a past match to each row, into a case base."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casemate.errors import InvalidArgument
from casemate_server.casebase.features import Floats
from casemate_server.definition.case_list import CaseList, Series, mappings, series_of
from casemate_server.definition.definition import Definition, define
from casemate_server.definition.validation import Fault
from casemate_server.formats.spelling import loosely
from casemate_server.names import quoted, unknown
from casemate_server.retrieval.measures import whole
from casemate_server.tables import cells, results, sheets
from casemate_server.tables.sheets import RowFault, Sheet

ROLES = ("goal", "plan", "id", "certainty", "visits", "reward")


@dataclass
class Layout:
    """What the user has said about a table."""

    # By role, the column that has it, where that is not the role's own name.
    columns: dict[str, str] = field(default_factory=dict)
    # One goal for all rows.
    goal: str = ""
    ignored: Sequence[str] = ()
    symbols: Sequence[str] = ()
    decimal: str = ""
    sheet: str = ""
    encoding: str = ""


def case_base(path: Path, layout: Layout) -> tuple[dict[str, Any], list[str]]:
    """The case base's content, and notes on what was done to the table."""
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
        self.sheet, self.layout, self.notes = sheet, layout, list[str]()
        self.ignored = {self._column(name, "--ignore") for name in layout.ignored}
        self.symbols = {self._column(name, "--symbol") for name in layout.symbols}
        self.roles = {role: self._column(name, f"--{role}-column") for role, name in layout.columns.items()}
        spoken_for = {*self.ignored, *self.symbols, *self.roles.values()}
        for name in sheet.columns.keys() - spoken_for:
            if sheets.folded(name) in ROLES:
                self.roles.setdefault(sheets.folded(name), name)
        if layout.goal and "goal" in self.roles:
            raise Fault(
                (), f"it has the column {quoted(self.roles['goal'])}; leave out --goal, or --ignore it"
            )
        if not (layout.goal or "goal" in self.roles):
            self._column("goal", "--goal-column names the goals' column, and --goal gives all rows one goal")
        if not self.roles.keys() & {"reward", "certainty"}:
            self._find_results(
                [name for name in sheet.columns if name not in {*spoken_for, *self.roles.values()}]
            )
        self.features = [name for name in sheet.columns if name not in {*self.ignored, *self.roles.values()}]
        counted = [name for role, name in self.roles.items() if role not in ("goal", "plan", "id")]
        numeric = [name for name in self.features if name not in self.symbols] + counted
        self.reader = cells.Reader(sheet, numeric, layout.decimal)

    def _find_results(self, columns: list[str]) -> None:
        """Gives their roles to the columns that say how many matches were won, or how each went."""
        named = {sheets.folded(name): name for name in columns}
        distinct = {
            named[heading]: [
                cell for cell in set(self.sheet.cells(named[heading])) if not cells.is_blank(cell)
            ]
            for heading in results.HEADINGS
            if heading in named
        }
        worded = [name for name, filled in distinct.items() if any(map(results.is_word, filled))]
        scored = [name for name, filled in distinct.items() if filled and all(map(results.is_score, filled))]
        counts = {
            role: named[each] for role, known in results.COUNTS.items() for each in known if each in named
        }
        if "visits" in self.roles:
            counts["matches"] = self.roles["visits"]
        if not worded and "wins" in counts and counts.keys() & {"losses", "matches"}:
            self.roles.pop("visits", None)
            self.roles |= counts
            derived = [named[heading] for heading in results.DERIVED if heading in named]
            self.ignored.update(derived)
            self.notes.append(
                f"The columns {', '.join([*counts.values(), *derived])} are results, not features."
            )
        elif found := worded or scored:
            self.roles["reward"] = found[0]
            self.notes.append(f"The column {found[0]} is the reward.")

    def _column(self, name: str, hint: str) -> str:
        for column in self.sheet.columns:
            if sheets.folded(column) == sheets.folded(name):
                return column
        raise Fault((), f"{unknown('column', name, self.sheet.columns)} ({hint})")

    def run(self) -> tuple[dict[str, Any], list[str]]:
        plans, plan_ids = self._plans()
        features, columns = {}, {}
        for name in self.features:
            if found := self._feature(name):
                features[cells.text(name)], columns[cells.text(name)] = found
            else:
                self.notes.append(f"The column {name} is empty, and was left out.")
        matches, totals = self._matches()
        paid = matches > 0
        earned, learning = totals[paid] / matches[paid], {}
        if abs(earned).max(initial=0) > 1:
            ends = earned.min(initial=0).item(), earned.max(initial=0).item()
            learning = {"learning": {"reward_range": list(map(whole, ends))}}
        document = {"features": features, "plans": plans}
        rows = replace(self._rows(plan_ids, paid), situations=columns)
        cases = self._cases(define(document | learning), rows, matches, totals)
        return document | {"cases": cases} | learning, self.notes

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

    def _plans(self) -> tuple[dict[str, Any], list[str]]:
        names = self._names("plan")
        goals = [self.layout.goal] * len(names) if self.layout.goal else self._names("goal")
        pairs = dict.fromkeys(zip(goals, names, strict=True))
        served: dict[str, list[str]] = {}
        for goal, name in pairs:
            served.setdefault(name, []).append(goal)
        ids = {(goal, name): f"{goal}/{name}" if len(served[name]) > 1 else name for goal, name in pairs}
        if shared := [name for name, its_goals in served.items() if len(its_goals) > 1]:
            example = ids[served[shared[0]][0], shared[0]]
            self.notes.append(f"A plan has one goal, so those under several are named like {example}.")
        plans = {plan: {"goal": goal} for (goal, _), plan in ids.items()}
        return plans, [ids[pair] for pair in zip(goals, names, strict=True)]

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
                self.reader.rewards(name) if role == "reward" else self.reader.numbers(name, required=True)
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

    def _matches(self) -> tuple[Floats, Floats]:
        """For each row, how many past matches it stands for, and the sum of their rewards."""
        if "wins" not in self.roles:
            rewards = self._numbers("reward")
            return 1.0 - np.isnan(rewards), rewards
        counts = {role: self._counts(role) for role in results.COUNTS if role in self.roles}
        matches, totals = results.of_counts(counts)
        for row in np.flatnonzero(np.isnan(matches))[:1].tolist():
            raise RowFault(self.sheet.lines[row], f"the results add up to more than {self.roles['matches']}")
        return matches, totals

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

    def _cases(self, definition: Definition, rows: CaseList, matches: Floats, totals: Floats) -> CaseList:
        """Rows with the same plan and situation make one case, unless they have ids and no reward."""
        first, paid = definition.checked(rows).firsts(), matches > 0
        for row in np.flatnonzero(rows.differs_from(first) & ~paid)[:1].tolist():
            same = f"the id {quoted(rows.ids[row])}" if rows.ids[row] else "this plan and situation"
            lines = self.sheet.lines
            raise RowFault(lines[row], f"line {lines[first[row]]} has {same} too, with other values")
        if paid.any():
            self.notes.append(f"{np.count_nonzero(paid):,} rows have a reward, and count as past matches.")
            rows = _with_matches(rows, first[paid], matches[paid], totals[paid])
        kept = first == np.arange(len(rows))
        return rows if kept.all() else rows.at(kept)


def _with_matches(rows: CaseList, played: NDArray[np.intp], matches: Floats, totals: Floats) -> CaseList:
    """Each match is one more visit of the case in that row."""
    certainties, visits = rows.certainties.copy(), rows.visits.copy()
    order = np.argsort(played, kind="stable")
    cases, starts, counts = np.unique(played[order], return_index=True, return_counts=True)
    amounts = totals[order].tolist()
    # Summed exactly, so that the order of the rows changes nothing.
    earned = [math.fsum(amounts[start:end]) for start, end in zip(starts, starts + counts, strict=True)]
    before = np.nan_to_num(visits[cases])
    visits[cases] = before + np.add.reduceat(matches[order], starts)
    certainties[cases] = (np.nan_to_num(certainties[cases]) * before + earned) / visits[cases]
    return replace(rows, certainties=certainties, visits=visits)
