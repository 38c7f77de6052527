"""Reading a situation, by the rules of the server's measures."""

from casemate_server.compiling.runtime import tables as t
from casemate_server.compiling.runtime.primitives import Text, find, sqrt

EXACT_INTEGERS = 9007199254740992.0
VECTOR_STEPS = 262144.0


class Values:
    """The values of some features. Each is given by open, then add for each item, then close."""

    def __init__(self) -> None:
        self.given: list[bool] = [False] * t.FEATURE_COUNT
        self.numbers: list[float] = [0.0] * t.COLUMN_COUNT
        self.symbols: list[Text] = [""] * t.FEATURE_COUNT
        self.error: Text = ""
        self._feature: int = 0
        self._count: int = 0
        self._items: list[float] = [0.0] * t.LONGEST_LIST

    def clear(self) -> None:
        self.error = ""
        for feature in range(t.FEATURE_COUNT):
            self.given[feature] = False

    def unset(self, name: str) -> None:
        self._feature = find(t.FEATURES, name)
        if self._feature >= 0:
            self.given[self._feature] = False
        elif self.error == "":
            self.error = f"unknown feature '{name}'; known: {t.KNOWN_FEATURES}"

    def open(self, name: str, is_list: bool) -> None:
        self.unset(name)
        self._count = 0
        if self._feature < 0:
            return
        if is_list and t.KINDS[self._feature] < t.SET_KIND:
            self.refuse("a list")
            return
        for column in range(t.FIRST_COLUMN[self._feature], t.FIRST_COLUMN[self._feature + 1]):
            self.numbers[column] = 0.0

    def add_number(self, value: float) -> None:
        if self._feature < 0:
            return
        kind = t.KINDS[self._feature]
        if not (value > t.MISSING and value <= -t.MISSING):
            self.refuse("a number that is not finite")
        elif kind == t.NUMBER_KIND:
            self.numbers[t.FIRST_COLUMN[self._feature]] = value
        elif kind >= t.POSITION_KIND:
            self._items[min(self._count, t.LONGEST_LIST - 1)] = value
            self._count += 1
        elif abs(value) >= EXACT_INTEGERS:
            self.refuse("a number that should be sent as text")
        else:
            self._add_numeral(value)

    def add_flag(self, value: bool) -> None:
        if value:
            self.add_text("true")
        else:
            self.add_text("false")

    def add_text(self, value: str) -> None:
        if self._feature < 0:
            return
        kind = t.KINDS[self._feature]
        first = t.FIRST_COLUMN[self._feature]
        code = find(t.SYMBOLS[self._feature], value)
        if code < 0 and not t.ANY_SYMBOL[self._feature]:
            self.refuse(f"'{value}'")
        elif kind == t.BOOLEAN_KIND:
            self.numbers[first] = float(code % 2)
        elif kind != t.SET_KIND:
            self.numbers[first] = float(code)
            self.symbols[self._feature] = value
        elif code >= 0 and first + 1 + code < t.FIRST_COLUMN[self._feature + 1]:
            self.numbers[first + 1 + code] = 1.0

    def close(self) -> None:
        if self._feature < 0:
            return
        kind = t.KINDS[self._feature]
        if kind >= t.POSITION_KIND and self._count != t.SIZES[self._feature]:
            self.refuse(f"{self._count}")
            return
        if kind == t.POSITION_KIND:
            for axis in range(self._count):
                self.numbers[t.FIRST_COLUMN[self._feature] + axis] = self._items[axis]
        elif kind == t.VECTOR_KIND:
            self._project()
        if self._feature >= 0:
            self.given[self._feature] = True

    def refuse(self, found: str) -> None:
        if self._feature >= 0 and self.error == "":
            self.error = (
                f"{t.FEATURE_NAMES[self._feature]}: expected {t.EXPECTED[self._feature]}, but found {found}"
            )
        self._feature = -1

    def _add_numeral(self, value: float) -> None:
        """Languages write fractions differently, so one that no rule names is written in binary."""
        for numeral in range(t.NUMERAL_COUNT):
            if t.NUMERALS[numeral] == value:
                self.add_text(t.NUMERAL_SYMBOLS[numeral])
                return
        for doublings in range(1075):
            if float(int(value)) == value:
                if doublings == 0:
                    self.add_text(f"{int(value)}")
                else:
                    self.add_text(f"{int(value)}/2^{doublings}")
                return
            value *= 2.0

    def _project(self) -> None:
        """Takes a vector's cosines. Sums are of integers, which every machine adds alike."""
        largest = 0.0
        for position in range(self._count):
            largest = max(largest, abs(self._items[position]))
        if largest == 0.0:
            self.refuse("only zeros")
            return
        first = t.FIRST_COLUMN[self._feature] + 1
        for column in range(first, t.FIRST_COLUMN[self._feature + 1]):
            start = t.FIRST_DIRECTION[self._feature] + (column - first) * self._count
            product = 0
            own = 0
            other = 0
            for axis in range(self._count):
                item = int(self._items[axis] / largest * VECTOR_STEPS)
                product += item * t.DIRECTIONS[start + axis]
                own += item * item
                other += t.DIRECTIONS[start + axis] * t.DIRECTIONS[start + axis]
            self.numbers[column] = float(product) / sqrt(float(own) * float(other))


class Option:
    """Something to choose that exists only at run time. The plan may be empty if its goal has only one."""

    def __init__(self) -> None:
        self.id: Text = ""
        self.plan: Text = ""
        self.features: Values = Values()
