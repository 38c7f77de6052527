"""The default learner with one part taken out. The parts are not settings, so this reaches inside."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from casemate_server.learning.adaptive import basis, blend, chain, diagnosis, fitting, schedule, trend

_beliefs = trend._beliefs


def _everything_matters(found: basis.Candidates, *_: Any) -> np.ndarray:
    return np.tile(np.where(found.groups[:, 0] == basis.MAIN, 0.015, 0.003), (3, 1))


def _only_lines(found: basis.Candidates, *rest: Any) -> np.ndarray:
    return _beliefs(found, *rest) * (found.groups[:, 0] == basis.MAIN)


class Ablation(NamedTuple):
    without: str
    # The tasks on which the part is meant to pay.
    tasks: tuple[str, ...]
    removal: AbstractContextManager[Any]


_MATCHES = ("linear-12", "local-0", "local-6-shown", "threshold-12")
_CONTESTS = ("duel", "economy", "kiting", "survival")
ABLATIONS = [
    Ablation("the trend's features", _MATCHES, patch.object(trend, "_TERMS", 1)),
    Ablation("learned relevance", _MATCHES, patch.object(trend, "_beliefs", _everything_matters)),
    Ablation("curves and pairs", _MATCHES, patch.object(trend, "_beliefs", _only_lines)),
    Ablation("optimism", _MATCHES, patch.multiple(blend, _TREND_BONUS=0.0, _LOCAL_BONUS=0.0)),
    Ablation("the match's result (λ = 0)", _MATCHES, patch.object(diagnosis, "decay", lambda *_: 0.0)),
    Ablation("local corrections", ("exceptions",), patch.object(diagnosis, "agreement", lambda *_: 1e-6)),
    Ablation("stages", ("rounds",), patch.object(fitting, "_fit_stages", lambda *_: None)),
    Ablation("profiles", ("players",), patch.object(blend, "owner_of", lambda _: 0.0)),
    Ablation("change detection", ("change",), patch.object(diagnosis, "change", lambda *_: 0)),
    Ablation(
        "the exact and smooth methods",
        ("CliffWalking",),
        patch.object(diagnosis, "method", lambda former, _: former),
    ),
    Ablation("the ceiling on returns", _CONTESTS, patch.object(chain.Chain, "_ceiling", lambda _: np.inf)),
    Ablation("regression in contests", _CONTESTS, patch.object(diagnosis, "_is_contest", lambda _: False)),
    Ablation("sweeps between fits", ("Taxi",), patch.object(schedule, "_SWEEP_EVERY", 1.0)),
]
