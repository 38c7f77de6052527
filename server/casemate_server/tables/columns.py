"""Which column of a table means what."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from casemate_server.definition.validation import Fault
from casemate_server.names import quoted, unknown
from casemate_server.tables import cells, results, sheets
from casemate_server.tables.sheets import Sheet

ROLES = ("goal", "plan", "id", "certainty", "visits", "reward")
# By role, the headings that have it in a table of past matches. In any other they are features.
_OF_MATCHES = {"match": ("match", "match id", "episode", "episode id")}
_OF_PLAY = {
    "profile": ("profile",),
    "probability": ("probability",),
    "offered": ("offered", "plan ids"),
    "action": ("opponent action",),
    "variant": ("variant",),
}
_OF_WHOLE_MATCHES = {"agent": ("agent", "agent id")}
# Beside a match, these hold its result whatever its size.
_FINAL = ("result", "final reward")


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


class Columns:
    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self._sheet, self.notes = sheet, list[str]()
        self._ignored = {self._column(name, "--ignore") for name in layout.ignored}
        self.symbols = {self._column(name, "--symbol") for name in layout.symbols}
        # By role, its column.
        self.roles = {role: self._column(name, f"--{role}-column") for role, name in layout.columns.items()}
        self._take({role: (role,) for role in ROLES})
        if layout.goal and "goal" in self.roles:
            raise Fault(
                (), f"it has the column {quoted(self.roles['goal'])}; leave out --goal, or --ignore it"
            )
        if not (layout.goal or "goal" in self.roles):
            self._column("goal", "--goal-column names the goals' column, and --goal gives all rows one goal")
        self._find_play()
        if unused := sorted(layout.columns.keys() - {*ROLES}) if not self.is_play else ():
            raise Fault(
                (), f"--{unused[0]}-column is for past matches, which need a reward or a result column"
            )
        self.features = [name for name in sheet.columns if name not in {*self._ignored, *self.roles.values()}]

    @property
    def is_play(self) -> bool:
        """Whether its rows are decisions that were played."""
        return bool(self.roles.keys() & {"reward", "result"})

    def _free(self) -> dict[str, str]:
        """By heading, the columns that nothing has claimed."""
        claimed = {*self._ignored, *self.symbols, *self.roles.values()}
        return {sheets.folded(name): name for name in self._sheet.columns if name not in claimed}

    def _take(self, headings: dict[str, tuple[str, ...]]) -> None:
        free = self._free()
        for role, known in headings.items():
            if found := [free[heading] for heading in known if heading in free]:
                self.roles.setdefault(role, found[0])

    def _find_play(self) -> None:
        whole = "match" in self.roles or bool(self._free().keys() & _OF_MATCHES["match"])
        if whole:
            self._take({"result": _FINAL})
        if "result" not in self.roles and (whole or not self.roles.keys() & {"reward", "certainty"}):
            self._find_results()
        if self.is_play:
            self._take(_OF_MATCHES | _OF_PLAY | (_OF_WHOLE_MATCHES if whole else {}))
            if named := [name for role, name in self.roles.items() if role not in ROLES]:
                self.notes.append(
                    f"These columns describe the play, and are not features: {', '.join(named)}."
                )

    def _find_results(self) -> None:
        """Gives their roles to the columns that say how many matches were won, or how each went."""
        named = self._free()
        distinct = {
            named[heading]: [
                cell for cell in set(self._sheet.cells(named[heading])) if not cells.is_blank(cell)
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
        if not (worded or self.is_play) and "wins" in counts and counts.keys() & {"losses", "matches"}:
            self.roles.pop("visits", None)
            self.roles |= counts
            derived = [named[heading] for heading in results.DERIVED if heading in named]
            self._ignored.update(derived)
            self.notes.append(
                f"The columns {', '.join([*counts.values(), *derived])} are results, not features."
            )
        elif found := worded or scored:
            self.roles["result"] = found[0]

    def _column(self, name: str, hint: str) -> str:
        for column in self._sheet.columns:
            if sheets.folded(column) == sheets.folded(name):
                return column
        raise Fault((), f"{unknown('column', name, self._sheet.columns)} ({hint})")
