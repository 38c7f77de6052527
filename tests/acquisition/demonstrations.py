"""A small strategy game to record and to play, and short ways to write traces."""

import json

from casemate_server import acquisition
from casemate_server.acquisition.domain import Domain, inferred
from casemate_server.acquisition.lines import Trace

START = {"gold": 0, "barracks": 0, "footman": 0, "archer": 0, "walls": 0, "scouted": False, "enemy": 1}
NUMBERS = {name: {"type": "number", "range": [0, 10]} for name in (*START, "count") if name != "scouted"}
DOMAIN = {
    "features": NUMBERS
    | {"scouted": {"type": "boolean"}, "unit": {"type": "symbol", "values": ["footman", "archer"]}},
    "goals": {
        "Win": {"success": {"enemy": 0}},
        "HaveBarracks": {"success": {"barracks": {"min": 1}}},
        "HaveUnits": {"params": ["unit", "count"], "success": {"$unit": {"min": "$count"}}},
    },
    "actions": {
        "mine": {"achieves": {"gold": {"min": "$until"}}},
        "build": {"requires": {"gold": {"min": 2}}, "achieves": {"barracks": {"min": 1}}},
        "train": {"requires": {"barracks": {"min": 1}}, "achieves": {"$unit": {"min": "$until"}}},
        "scout": {"achieves": {"scouted": True}},
        "wall": {"achieves": {"walls": {"min": "$until"}}},
        "attack": {"requires": {"$unit": {"min": "$with"}, "scouted": True}, "achieves": {"enemy": 0}},
    },
}


def act(action, goals=None, **args):
    return {"action": action, "args": args} | ({"goals": goals} if goals else {})


def effect(action, args):
    match action:
        case "mine":
            return {"gold": args["until"]}
        case "wall":
            return {"walls": args["until"]}
        case "train":
            return {args["unit"]: args["until"]}
    return {"build": {"barracks": 1}, "scout": {"scouted": True}, "attack": {"enemy": 0}}.get(action, {})


def moments(*steps, start=START, result=1):
    """Lines from steps that are each a list of actions to start, or a dict of what has changed."""
    situation, lines = dict(start), [{"time": 0, "situation": dict(start)}]
    for step in steps:
        if isinstance(step, dict):
            situation = situation | step
            lines.append({"time": len(lines), "situation": situation})
        else:
            lines[-1].setdefault("actions", []).extend(step)
    lines[-1]["result"] = result
    return lines


def one_by_one(*actions, **options):
    """A match in which each action takes effect before the next."""
    return moments(
        *(step for each in actions for step in ([each], effect(each["action"], each["args"]))), **options
    )


def rush(unit="footman", count=3, **options):
    return one_by_one(
        act("mine", until=2),
        act("wall", until=1),
        act("build"),
        *(act("train", unit=unit, until=each + 1) for each in range(count)),
        act("scout"),
        act("attack", unit=unit, **{"with": count}),
        **options,
    )


def text_of(*matches):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for match in matches for line in match)


def learn(*matches, domain=DOMAIN, goal=""):
    """Each match is a list of lines, or a whole trace as text."""
    texts = [each if isinstance(each, str) else text_of(each) for each in matches]
    traces = [Trace(f"{number}.jsonl", text.__str__) for number, text in enumerate(texts)]
    return acquisition.learn(Domain(domain) if domain else inferred(traces), traces, goal)


def plans(learned, goal):
    return [plan for plan in learned.document["plans"].values() if plan["goal"] == goal]


def names(plan):
    return [step.get("action") or step["goal"] for step in plan["steps"]]


def play(planner, goal, args=None, start=START):
    """Runs a goal through Advance in a game that refuses what is not allowed. Returns how it ends."""
    situation, finished, done = dict(start), [], []
    with planner.episode(frozen=True) as match:
        for _ in range(200):
            tick = match.advance(goal, situation, args=args, finished=finished)
            if not tick.start:
                return situation, done
            finished = []
            for order in tick.start:
                name, given = order.action, order.args
                assert name != "build" or situation["gold"] >= 2
                assert name != "train" or situation["barracks"]
                assert name != "attack" or (
                    situation["scouted"] and situation[given["unit"]] >= given["with"]
                )
            for order in tick.start:
                situation |= effect(order.action, order.args)
                done.append(order.action)
                finished.append(order.succeeded())
    raise AssertionError("the goal never ended")
