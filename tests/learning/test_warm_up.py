"""No call of a game waits for a kernel to compile."""

import gc
import random
import subprocess
import sys

from learning_support import NUMBER, SYMBOL, document
from numba.core.dispatcher import Dispatcher

import casemate
from casemate_server.definition.settings import PRESETS
from casemate_server.formats import files
from casemate_server.service.service import Service


def compiled():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return {(each.__name__, signature) for each in kernels for signature in each.signatures}


def compiled_late():
    """Starts as a server does, and then plays case bases that are created with every preset."""
    service, chance = Service(None), random.Random(0)
    service.define(files.load(document(preset="sarsa")))
    service.warm_up(every_preset=True)
    before = compiled()
    for preset in PRESETS:
        features = {"x": NUMBER, "foe": SYMBOL, "has": {"type": "set"}}
        whole = {"preset": preset, "discount": 1, "initial_certainty": 0, "reward_range": [-1, 1]}
        service.define(files.load(document("ab", features, **whole) | {"name": preset}))
        for number in range(6):
            with casemate.Planner(service, preset).episode(
                profile=("", "p", "q")[number % 3], win_rate=0.4
            ) as match:
                for step in range(40):
                    situation = {"x": step % 5, "foe": step % 2, "has": ["a"]}
                    match.retrieve("G", situation, explain=True).succeeded(
                        case_reward=chance.randrange(2), opponent_action=chance.choice("xyz")
                    )
    return sorted(name for name, _ in compiled() - before)


def test_a_server_that_has_warmed_up_compiles_nothing_in_play():
    # In a process of its own, since other tests have loaded the kernels in this one.
    run = subprocess.run([sys.executable, __file__], capture_output=True, text=True, timeout=600)
    assert run.stdout == "[]\n" and all("is compiling" in line for line in run.stderr.splitlines())


if __name__ == "__main__":
    print(compiled_late())
