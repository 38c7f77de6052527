"""Runs of a peer, kept on disk so that each is played once."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.learning.tasks import Task

HERE = Path(__file__).parent
TUNING_SEEDS = range(3)
FIRST_REPORT_SEED = 100
_SOURCES = b"".join(
    (HERE / name).read_bytes()
    for name in ("tasks.py", "matches.py", "gym_tasks.py", "contests.py", "peers.py")
)
# A change to a task or a peer starts a new folder.
CACHE = HERE / ".cache" / hashlib.sha256(_SOURCES).hexdigest()[:12]


def peer_regrets(task: Task, peer: Any, settings: dict[str, Any], seed: int) -> np.ndarray:
    key = hashlib.sha256(json.dumps([peer.__name__, settings, seed]).encode()).hexdigest()[:16]
    path = CACHE / task.name / f"{key}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, task.play(peer(task, seed, **settings), seed))
    return np.load(path)


def best_settings(task: Task, peer: Any) -> dict[str, Any]:
    """Every setting plays the first tuning seed, and the better half play the others too."""

    def regret(settings: dict[str, Any], seeds: range = TUNING_SEEDS) -> float:
        return sum(peer_regrets(task, peer, settings, seed).sum() for seed in seeds)

    ranked = sorted(peer.GRID, key=lambda settings: regret(settings, TUNING_SEEDS[:1]))
    return min(ranked[: len(ranked) // 2], key=regret)
