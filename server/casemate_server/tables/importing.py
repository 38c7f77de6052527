"""Turns a table, a case or a past match to each row, into a case base."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server.casebase.definition import define
from casemate_server.casebase.validation import Fault
from casemate_server.names import quoted, unknown
from casemate_server.tables import cells, sheets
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


def case_base(path: Path, layout: Layout) -> tuple[dict[str, Any], list[str]]:
    """The case base's content, and notes on what was done to the table."""
    try:
        return _Import(sheets.read(path, layout.columns.get("plan", "plan"), layout.sheet), layout).run()
    except RowFault as fault:
        raise InvalidArgument(f"{path}:{fault.line}: {fault.cause}") from None
    except Fault as fault:
        raise InvalidArgument(f"{path}: {fault}") from None


def number_feature(numbers: Sequence[float]) -> dict[str, Any]:
    low, high = min(numbers), max(numbers)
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
        self.features = [name for name in sheet.columns if name not in {*self.ignored, *self.roles.values()}]
        counted = [self.roles[role] for role in ("certainty", "visits", "reward") if role in self.roles]
        numeric = [name for name in self.features if name not in self.symbols] + counted
        self.reader = cells.Reader(sheet, numeric, layout.decimal)

    def _column(self, name: str, hint: str) -> str:
        for column in self.sheet.columns:
            if sheets.folded(column) == sheets.folded(name):
                return column
        raise Fault((), f"{unknown('column', name, self.sheet.columns)} ({hint})")

    def run(self) -> tuple[dict[str, Any], list[str]]:
        plans, plan_ids = self._plans()
        features, columns = {}, {}
        for name in self.features:
            feature, values = self._feature(name)
            if any(value is not None for value in values):
                features[cells.text(name)], columns[cells.text(name)] = feature, values
            else:
                self.notes.append(f"The column {name} is empty, and was left out.")
        rewards = self._numbers("reward")
        document = {"features": features, "plans": plans, "cases": self._cases(plan_ids, columns, rewards)}
        earned = [reward for reward in rewards if reward is not None]
        if earned and max(map(abs, earned)) > 1:
            document["learning"] = {"reward_range": [min(0, *earned), max(0, *earned)]}
        define(document)
        return document, self.notes

    def _names(self, role: str) -> list[str]:
        names = [cells.text(cell) for cell in self.sheet.columns[self.roles[role]]]
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(names):
            line = self.sheet.lines[names.index(name)] if not name or name.casefold() in spellings else 0
            if not name:
                raise RowFault(line, f"this row has no {role}; fill it in, or delete the row")
            if (other := spellings.setdefault(name.casefold(), name)) != name:
                raise RowFault(
                    line, f"the {role} {quoted(name)} is spelt {quoted(other)} above; use one spelling"
                )
        return names

    def _plans(self) -> tuple[dict[str, Any], list[str]]:
        names = self._names("plan")
        goals = [self.layout.goal] * len(names) if self.layout.goal else self._names("goal")
        pairs = list(zip(goals, names, strict=True))
        served: dict[str, list[str]] = {}
        for goal, name in dict.fromkeys(pairs):
            served.setdefault(name, []).append(goal)
        ids = {(goal, name): f"{goal}/{name}" if len(served[name]) > 1 else name for goal, name in pairs}
        if shared := [name for name, its_goals in served.items() if len(its_goals) > 1]:
            example = ids[served[shared[0]][0], shared[0]]
            self.notes.append(f"A plan has one goal, so those under several are named like {example}.")
        return {plan: {"goal": goal} for (goal, _), plan in ids.items()}, [ids[pair] for pair in pairs]

    def _feature(self, name: str) -> tuple[dict[str, Any], Sequence[Any]]:
        column = self.sheet.columns[name]
        if name not in self.symbols:
            if (truths := cells.truths(column)) is not None:
                return {"type": "boolean"}, truths
            if (numbers := self.reader.numbers(name)) is not None:
                return number_feature([each for each in numbers if each is not None] or [0]), numbers
        symbols = {cell: cells.text(cell) or None for cell in set(column)}
        if len({str(each).casefold() for each in symbols.values() if each}) < len(
            set(filter(None, symbols.values()))
        ):
            self.notes.append(
                f"The column {name} has symbols that differ only in letter case, and stay apart."
            )
        return {"type": "symbol"}, [symbols[cell] for cell in column]

    def _numbers(self, role: str) -> Sequence[float | None]:
        numbers = self.reader.numbers(self.roles[role], required=True) if role in self.roles else None
        return numbers or [None] * len(self.sheet.lines)

    def _cases(
        self, plans: list[str], columns: dict[str, Sequence[Any]], rewards: Sequence[float | None]
    ) -> list[dict[str, Any]]:
        """Rows with the same plan and situation make one case, unless they have ids and no reward."""
        ids = self.sheet.columns[self.roles["id"]] if "id" in self.roles else [""] * len(plans)
        given = zip(
            self.sheet.lines, ids, self._numbers("certainty"), self._numbers("visits"), rewards, strict=True
        )
        cases: dict[Any, dict[str, Any]] = {}
        earned: dict[Any, list[float]] = {}
        first_lines: dict[Any, int] = {}
        for (line, name, certainty, visits, reward), row in zip(
            given, zip(plans, *columns.values(), strict=True), strict=True
        ):
            situation = {
                feature: value for feature, value in zip(columns, row[1:], strict=True) if value is not None
            }
            case = {"id": cells.text(name), "plan": row[0], "situation": situation}
            if reward is not None:
                # Here an id names the match, not the case.
                key, case["id"] = row, ""
                earned.setdefault(key, []).append(reward)
            else:
                key = case["id"] or row
            if visits is not None and (visits < 0 or visits % 1):
                raise RowFault(line, f"visits must be a whole number from 0 up, but is {visits}")
            case |= {"certainty": certainty, "visits": visits}
            case = {part: value for part, value in case.items() if value is not None and value != ""}
            if cases.setdefault(key, case) != case and reward is None:
                same = f"the id {quoted(key)}" if case.get("id") else "this plan and situation"
                raise RowFault(line, f"line {first_lines[key]} has {same} too, with other values")
            first_lines.setdefault(key, line)
        for key, amounts in earned.items():
            case = cases[key]
            visits = case.get("visits", 0) + len(amounts)
            total = case.get("certainty", 0) * case.get("visits", 0) + math.fsum(amounts)
            case |= {"certainty": total / visits, "visits": visits}
        if earned:
            self.notes.append(
                f"{sum(map(len, earned.values())):,} rows have a reward, and count as past matches."
            )
        return list(cases.values())
