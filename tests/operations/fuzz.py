"""Fuzzes one of our readers with atheris (pip install atheris), and keeps an input for each kind of failure.

    python tests/operations/fuzz.py case_base|model|trace|page_token FOLDER -max_total_time=120

Further options are libFuzzer's. Put each finding in test_fuzz_findings.py.
"""

import json
import random
import sys
import traceback
import warnings
from pathlib import Path

import atheris

# Numba cannot compile instrumented code.
SOURCE = Path(__file__).parents[2] / "server"
COMPILED = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in SOURCE.rglob("*.py")
    if "import kernel" in path.read_text()
]
with atheris.instrument_imports(include=["casemate_server"], exclude=COMPILED):
    import readers

    from casemate.errors import CasemateError
    from casemate_server.formats import yaml_text

ODD = [
    *(None, True, False, 0, -1, 1, 0.5, 2**31, 2**63, -(2**64), 10**400, 1e308, -1e308, 5e-324, 1e39),
    *(float("nan"), float("inf"), "", " ", "$", "$x", "\0", "\ud800", "\x85", "1", "null", "<<", "x" * 300),
    *([], {}, [[]], [None], [{}], {"": None}, [0, 0], [-1e308, 1e308], [0, 5e-324], {"min": 1}),
]


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


def parsed(data):
    text = data.decode()
    if reader is readers.trace:
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text) if text.startswith("{") else yaml_text.parse(text)


def written(document):
    return "\n".join(map(json.dumps, document if reader is readers.trace else [document])).encode()


def mutate(data, most, seed):
    """Changing bytes seldom gets past the parser, so most mutations change a value or a key."""
    chance = random.Random(seed)
    try:
        if chance.random() < 0.25:
            raise ValueError
        document = parsed(data)
        places = list(slots(document))
        (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
        new = json.loads(json.dumps(chance.choice([chance.choice(ODD), other[other_key], other_key])))
        action = chance.random()
        if action < 0.1:
            del holder[key]
        elif action < 0.35 and isinstance(holder, dict):
            holder[str(new)] = holder.pop(key) if action < 0.25 else chance.choice(ODD)
        else:
            holder[key] = new
        return written(document)[:most]
    except Exception:
        return atheris.Mutate(data, most)


def sweep(data):
    """Every odd value in every place of an example, which chance would take long to cover."""
    document = parsed(data)
    for holder, key in list(slots(document))[:200]:
        kept = holder[key]
        for odd in ODD:
            holder[key] = odd
            attempt(written(document))
            if isinstance(holder, dict) and isinstance(odd, str) and odd not in holder:
                holder[odd] = kept
                del holder[key]
                attempt(written(document))
                del holder[odd]
        holder[key] = kept


def attempt(data):
    try:
        reader(data)
    except CasemateError:
        pass
    except Exception as error:
        ours = [
            each for each in traceback.extract_tb(error.__traceback__) if "site-packages" not in each.filename
        ]
        path = folder / f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
        if not path.exists() or len(data) < path.stat().st_size:
            path.write_bytes(data)


reader, folder = readers.READERS[sys.argv[1]], Path(sys.argv[2])
(corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
# An overflow or a NaN in the arithmetic is a finding too.
warnings.simplefilter("error", RuntimeWarning)
for number, example in enumerate(readers.examples(reader)):
    reader(example)
    sweep(example)
    (corpus / str(number)).write_bytes(example)
options = [f"-artifact_prefix={folder}/", "-max_len=16384", "-timeout=60", *sys.argv[3:]]
atheris.Setup([sys.argv[0], str(corpus), *options], attempt, custom_mutator=mutate)
atheris.Fuzz()
