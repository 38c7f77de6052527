"""Makes the calls in calls.txt, which `compiled_scenarios.encoded` describes, and prints their results."""

import math
from pathlib import Path

from compiled import Opponent


def value(token):
    if token[0] == "n":
        return math.ldexp(*map(int, token[1:].split("p"))) if "p" in token else math.nan
    return {"b0": False, "b1": True}[token] if token[0] == "b" else bytes.fromhex(token[1:]).decode()


features, options = {}, []
for line in Path("calls.txt").read_text().splitlines():
    call, *tokens = line.split()
    given, result = list(map(value, tokens)), ""
    try:
        if call == "new":
            opponent = Opponent(seed=int(given[0]), win_rate=given[1])
        elif call == "set":
            features[given[0]] = given[2:] if given[1] else given[2]
        elif call == "option":
            options.append({"id": given[0], "plan": given[1], "features": features})
            features = {}
        elif call == "choose":
            asked = (given[0], features, given[3:] if given[1] else None, options if given[2] else None)
            features, options = {}, []
            result = f"{opponent.choose(*asked)}|{opponent.option_id or ''}"
        elif call == "report":
            opponent.report(given[0])
        elif call == "end":
            opponent.end(given[0])
        elif call == "reload":
            opponent = Opponent.load(result := opponent.save())
        elif call == "load":
            opponent = Opponent.load(given[0])
        elif call == "step":
            step = Opponent.steps(given[0])[int(given[1])]
            result = f"{step['action']}|{step['args'][given[2]][1]}|{int(step['args']['count'] * 4)}"
    except ValueError as error:
        result = f"!{error}"
    print("=" + result.encode().hex())
