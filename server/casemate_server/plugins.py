"""Finds measures, learners, estimators, policies, revisers and stores by their registered names."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

from casemate.errors import InvalidArgument
from casemate_server.names import unknown

_GROUPS = {
    "measure": "casemate.measures",
    "learner": "casemate.learners",
    "estimator": "casemate.estimators",
    "policy": "casemate.policies",
    "reviser": "casemate.revisers",
    "store": "casemate.stores",
}


@cache
def _installed(kind: str) -> EntryPoints:
    return entry_points(group=_GROUPS[kind])


def names(kind: str) -> set[str]:
    return _installed(kind).names


def check(kind: str, name: str) -> None:
    if name not in names(kind):
        raise InvalidArgument(unknown(kind, name, names(kind)))


@cache
def find(kind: str, name: str) -> Any:
    """The class that is registered under `name`."""
    check(kind, name)
    return _installed(kind)[name].load()
