"""The connectives of a condition: `all`, `any` and `not`, over leaves that the caller makes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from typing import Any

from casemate_server.casebase.features import Values
from casemate_server.definition.validation import at
from casemate_server.names import quoted

CONNECTIVES = ("not", "any", "all")

# A key of a condition, and what is written after it.
Clause = tuple[str, Any]


class Formula(ABC):
    """A condition, or a part of one. The defaults are those of a leaf."""

    # The features that it reads.
    reads: Sequence[str] = ()

    @abstractmethod
    def holds(self, values: Values) -> bool: ...

    @abstractmethod
    def failure(self, values: Values, negated: bool = False) -> str:
        """In words, why it does not hold or, if `negated`, why its negation does not."""

    def verdict(self, values: Values, pending: Collection[str]) -> bool | None:
        """None if it depends on features that are yet to be computed (Kleene's three-valued logic)."""
        return None if any(name in pending for name in self.reads) else self.holds(values)

    def literals(self, negated: bool = False) -> Iterator[tuple["Formula", bool]]:
        """Each leaf, and whether it is under an odd number of negations."""
        yield self, negated

    def conjuncts(self, negated: bool = False) -> Iterator[tuple["Formula", bool]]:
        """The literals that must hold for it to."""
        yield self, negated

    def unmet(self, values: Values, negated: bool = False) -> Iterator[tuple["Formula", bool]]:
        """The literals that fail in the parts that fail."""
        if self.holds(values) == negated:
            yield self, negated


class Not(Formula):
    def __init__(self, part: Formula) -> None:
        self.part, self.reads = part, part.reads

    def holds(self, values: Values) -> bool:
        return not self.part.holds(values)

    def failure(self, values: Values, negated: bool = False) -> str:
        return self.part.failure(values, not negated)

    def verdict(self, values: Values, pending: Collection[str]) -> bool | None:
        verdict = self.part.verdict(values, pending)
        return None if verdict is None else not verdict

    def literals(self, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        return self.part.literals(not negated)

    def conjuncts(self, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        return self.part.conjuncts(not negated)

    def unmet(self, values: Values, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        return self.part.unmet(values, not negated)


class _Junction(Formula):
    # The result of one part that settles the whole. Negation swaps the two kinds (De Morgan).
    _decisive: bool

    def __init__(self, parts: Iterable[Formula]) -> None:
        self.parts = list(parts)
        self.reads = list(dict.fromkeys(name for part in self.parts for name in part.reads))

    def holds(self, values: Values) -> bool:
        for part in self.parts:
            if bool(part.holds(values)) is self._decisive:
                return self._decisive
        return not self._decisive

    def failure(self, values: Values, negated: bool = False) -> str:
        reasons = [part.failure(values, negated) for part in self.parts if part.holds(values) == negated]
        if negated == self._decisive or len(reasons) == 1:
            return "; ".join(reasons)
        return " or ".join(f"({reason})" for reason in reasons)

    def verdict(self, values: Values, pending: Collection[str]) -> bool | None:
        verdicts = [part.verdict(values, pending) for part in self.parts]
        if self._decisive in verdicts:
            return self._decisive
        return None if None in verdicts else not self._decisive

    def literals(self, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        for part in self.parts:
            yield from part.literals(negated)

    def conjuncts(self, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        if negated == self._decisive or len(self.parts) == 1:
            for part in self.parts:
                yield from part.conjuncts(negated)

    def unmet(self, values: Values, negated: bool = False) -> Iterator[tuple[Formula, bool]]:
        if self.holds(values) == negated:
            for part in self.parts:
                yield from part.unmet(values, negated)


class AllOf(_Junction):
    _decisive = False


class AnyOf(_Junction):
    _decisive = True


class Written(Formula):
    """A leaf as it is written, for those who need only a condition's shape."""

    def __init__(self, key: str, wanted: Any) -> None:
        self.key, self.wanted = key, wanted

    def holds(self, values: Values) -> bool:
        raise TypeError("a written comparison has no measure to evaluate it with")

    def failure(self, values: Values, negated: bool = False) -> str:
        return f"{self.key} must {'not ' if negated else ''}be {quoted(self.wanted)}"


# Makes the formula for one feature and a value, a list of values or bounds.
Leaf = Callable[[str, Any], Formula]


def is_compound(key: str, written: Any, features: Container[str]) -> bool:
    """Whether a clause has a connective. A feature that is named like one stays a feature."""
    if key in CONNECTIVES and key not in features:
        return True
    return isinstance(written, dict) and not written.keys().isdisjoint(CONNECTIVES)


def parse(key: str, written: Any, features: Container[str], leaf: Leaf) -> Formula:
    """One clause as a formula. A fault has its place."""
    with at(key):
        if key not in CONNECTIVES or key in features:
            return _of_feature(key, written, leaf)
        if key == "not":
            return Not(_nested(written, features, leaf))
        if isinstance(written, dict):
            return _joined(key, [parse(*clause, features, leaf) for clause in written.items()])
        return _listed(key, written, lambda each: _nested(each, features, leaf))


def comparisons(clauses: Iterable[Clause], features: Container[str]) -> list[Clause]:
    """The clauses without connectives that these are made of."""
    found: list[Clause] = []
    for key, written in clauses:
        if is_compound(key, written, features):
            leaves = parse(key, written, features, Written).literals()
            found += [(leaf.key, leaf.wanted) for leaf, _ in leaves if isinstance(leaf, Written)]
        else:
            found.append((key, written))
    return found


def _nested(written: Any, features: Container[str], leaf: Leaf) -> Formula:
    if not (isinstance(written, dict) and written):
        raise ValueError(f"expected a condition such as {{gold: {{min: 5}}}}, but found {quoted(written)}")
    return _joined("all", [parse(*clause, features, leaf) for clause in written.items()])


def _of_feature(name: str, wanted: Any, leaf: Leaf) -> Formula:
    """What follows a feature's name may have connectives too, as in `zone: {not: water}`."""
    if not isinstance(wanted, dict) or wanted.keys().isdisjoint(CONNECTIVES):
        return leaf(name, wanted)
    bounds = {key: value for key, value in wanted.items() if key not in CONNECTIVES}
    parts = [leaf(name, bounds)] if bounds else []
    for key in filter(wanted.__contains__, CONNECTIVES):
        with at(key):
            if key == "not":
                parts.append(Not(_of_feature(name, wanted[key], leaf)))
            else:
                parts.append(_listed(key, wanted[key], lambda each: _of_feature(name, each, leaf)))
    return _joined("all", parts)


def _listed(connective: str, written: Any, read: Callable[[Any], Formula]) -> Formula:
    if not isinstance(written, list):
        raise ValueError(f"expected a list, but found {quoted(written)}")
    parts = []
    for position, each in enumerate(written):
        with at(position):
            parts.append(read(each))
    return _joined(connective, parts)


def _joined(connective: str, parts: list[Formula]) -> Formula:
    if not parts:
        raise ValueError("this is empty; list at least one condition")
    return parts[0] if len(parts) == 1 else AnyOf(parts) if connective == "any" else AllOf(parts)
