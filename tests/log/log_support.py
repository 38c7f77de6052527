"""Random play that can be repeated in any order, and what it has taught."""

import json
import random

import casemate
from casemate_server.access.callers import Caller, Role
from casemate_server.cli.managing import download
from casemate_server.formats import files
from casemate_server.learning import schedule
from casemate_server.service.service import Service

FOES = ["orc", "elf", "troll"]
GAME = {
    "name": "game",
    "features": {
        "x": {"type": "number", "range": [0, 1]},
        "foe": {"type": "symbol"},
        "threat": {"type": "levels", "values": ["low", "high"]},
    },
    "plans": {f"{goal.lower()}{number}": {"goal": goal} for goal in "AB" for number in range(3)},
    "cases": [{"id": "seed", "plan": "a1", "situation": {"x": 0.3, "foe": "elf"}, "certainty": 0.2}],
    "learning": {"seed": 1},
}
PROBES = [{"x": x, "foe": foe, "threat": "low"} for x in (0.05, 0.5, 0.9) for foe in FOES] + [{}]
# Those that the current test has opened.
SERVICES = []


class Bound:
    """A transport that calls as a player's own token does."""

    def __init__(self, service, profile):
        self.service, self.caller = service, Caller(Role.PLAY, profile=profile, private=True)

    def call(self, method, request):
        return self.service.call(method, request, self.caller)


def opened(document=GAME):
    service = Service(None)
    SERVICES.append(service)
    service.define(files.load(document))
    return casemate.Planner(service), service


def bound(service, profile):
    return casemate.Planner(Bound(service, profile))


def script(seed, count):
    """Matches, each a list of (goal, situation, plan, reward), a final reward, and whether truncated."""
    chance, matches = random.Random(seed), []
    for _ in range(count):
        steps = []
        for _ in range(chance.randint(1, 4)):
            goal, number = chance.choice("AB"), chance.randrange(3)
            situation = {"x": round(chance.random(), 2), "foe": chance.choice(FOES)}
            situation |= {"threat": chance.choice(["low", "high"])} if chance.random() < 0.8 else {}
            reward = 0.3 * (number == int(situation["x"] * 3)) + chance.uniform(-0.2, 0.2)
            steps.append((goal, situation, f"{goal.lower()}{number}", reward))
        matches.append((steps, chance.choice([-1, 1]), chance.random() < 0.15))
    return matches


def up_to_a_fit(matches):
    """As many of the matches as leave a fit of them all in effect."""
    ticks = [sum(len(steps) + 1 for steps, _, _ in matches[:count]) for count in range(len(matches) + 1)]
    return matches[: max(count for count, tick in enumerate(ticks) if schedule.cut_in_effect(tick) == tick)]


def calls(planner, match):
    """Watches one match, and yields after each call."""
    (steps, final_reward, truncated), episode = match, planner.episode()
    for goal, situation, plan, reward in steps:
        decision = episode.observe(goal, situation, plan)
        yield
        decision.succeeded(case_reward=reward)
        yield
    episode.end(final_reward=final_reward, truncated=truncated)


def watch(planner, matches):
    for match in matches:
        list(calls(planner, match))


def values(planner, profile=""):
    episode = planner.episode(frozen=True, profile=profile)
    found = [episode.retrieve(goal, probe, explain=True).explanation for goal in "AB" for probe in PROBES]
    return [one.value for each in found for one in sorted(each.candidates, key=lambda one: one.plan_id)]


def exported(planner):
    return json.loads(b"".join(download(planner, "ExportCaseBase", "")))


def update(planner, document):
    planner.call("UpdateCaseBase", {"file": {"text": json.dumps(document)}})
