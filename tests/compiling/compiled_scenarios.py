"""The case base that every language plays, the calls that it makes, and what each must return."""

import math
import random
from functools import cache

import casemate_server
from casemate import FailedPrecondition
from casemate_server.compiling import description as d
from casemate_server.compiling.compiler import compile_opponent

# Names that would end a string or a comment, that are keywords, or that make the same identifier.
AWKWARD = [
    *(
        'say "hi"',
        "it's",
        "back\\",
        "*/ end",
        "// #",
        "two\nlines",
        "line\u2028break",
        "${x} $y %s {0}",
        "??/",
        "\x7f\t",
    ),
    *("class", "func", "self", "near", "__proto__", "a b", "a-b", "a_b", "1st", "体力", "é🐉", "\u202eright"),
]
TINY = 0.1 + 0.2
SAMPLES = {
    "hp": [0, 12, 35, 35.5, 80, -3, 1e300, TINY, 0.3, 5e-324],
    "foe_hp": [0, 12, 35, 100],
    "zone": ["forest", "swamp", "never seen, and too long for a short string", "", 5, "5", 0.5, 0.1, True],
    "home": ["forest", "never seen, and too long for a short string", "", 5, 0.1],
    "flying": [True, False, "yes", "OFF", 1, 0],
    "size": ["small", "mid", "big"],
    "foe_size": ["small", "mid", "big"],
    "weapon": ["sword", "axe", "bow"],
    "unit": ["infantry", "footman", "archer", "siege", "unit"],
    "prey": ["infantry", "archer", "siege"],
    "upgrades": [[], ["armor"], ["armor", "bows"], ["bows", "wings"], "armor"],
    "needed": [[], ["armor"], ["armor", "bows"]],
    "key": ["armor", "bows"],
    "at": [[1, 2], [40, 2], [60.5, 60]],
    "exit": [[1, 2], [60.5, 60]],
    "words": [[1, 0, 0.1], [0.3, 2, -1], [-1e-200, 1e-201, 0], [7, 7, 7]],
}
REQUIREMENTS = [
    {"hp": {"min": 12, "max": 35}},
    {"hp": {"above": 0.3, "below": 35.5}},
    {"hp": [TINY, 5e-324, 1e300]},
    {"hp": {}},
    {"not": {"hp": {"below": 35}}},
    {"hp": {"above": "$foe_hp"}},
    {"hp": {"not": {"max": "$foe_hp"}}},
    {"hp": "$foe_hp"},
    {"zone": ["forest", 5, 0.5, True]},
    {"zone": {"not": ""}},
    {"zone": [*"abcdefghij", "swamp"]},
    {"zone": "$home"},
    {"any": [{"flying": True}, {"size": {"above": "small"}, "not": {"weapon": "axe"}}]},
    {"flying": False},
    {"size": {"min": "$foe_size"}},
    {"size": ["small", "big"]},
    {"unit": "infantry"},
    {"unit": "$prey"},
    {"upgrades": [["armor", "bows"], "wings"]},
    {"upgrades": [[]]},
    {"upgrades": "$needed"},
    {"upgrades": "$key"},
    {"at": [[1, 2]]},
    {"at": "$exit"},
]
_MAP = {"type": "position", "range": [[0, 64], [0, 64]]}
_SIZES = {"type": "levels", "values": SAMPLES["size"]}
CASE_BASE = {
    "name": "*/ class\\",
    "features": {
        "hp": {"type": "number", "range": [0, 100]},
        "foe_hp": {"type": "number", "range": [0, 100], "default": 35},
        "zone": {"type": "symbol"},
        "home": {"type": "symbol"},
        "flying": {"type": "boolean"},
        "size": _SIZES,
        "foe_size": _SIZES | {"default": "mid"},
        "weapon": {"type": "table", "similarities": {"sword": {"axe": 0.8}}},
        "unit": {"type": "taxonomy", "tree": {"unit": {"infantry": ["footman", "archer"], "siege": None}}},
        "prey": {"type": "symbol"},
        "upgrades": {"type": "set"},
        "needed": {"type": "set", "values": ["armor", "bows"], "default": ["armor"]},
        "key": {"type": "symbol", "values": ["armor", "bows"]},
        "at": _MAP,
        "exit": _MAP | {"default": [1, 2]},
        "words": {"type": "vector", "size": 3},
        **{name: {"type": "symbol", "values": [name, "other"]} for name in AWKWARD},
    },
    "plans": {
        **{f"law {number}": {"goal": "Obey", "requires": each} for number, each in enumerate(REQUIREMENTS)},
        "big": {"goal": "Obey", "features": {"size": "big"}, "requires": {"size": {"above": "$foe_size"}}},
        **{
            name: {
                "goal": AWKWARD[number % 3],
                "requires": {name: name},
                "steps": [{"action": name, "args": {name: [None, name, True], "count": 1.25}}],
            }
            for number, name in enumerate(AWKWARD)
        },
        "fireball": {"goal": "Move", "cooldown": 2},
        "slam": {"goal": "Move", "max_repeats": 2},
        "guard": {"goal": "Move"},
        **{plan: {"goal": "Fight"} for plan in ("cut", "shoot", "run")},
        "stab": {"goal": "Attack", "requires": {"hp": {"above": 0}}},
        "kick": {"goal": "Attack", "features": {"flying": False}},
    },
}


def _leaf(*advantages):
    return d.Leaf(advantages, tuple(each / 2 for each in advantages), 0.1)


_HP = d.Quantity("hp")
# By goal. They are written out, so that the scenarios do not depend on a learner.
TREES = {
    "Move": _leaf(0.2, 0.1, -0.3),
    "Fight": d.Split(
        d.Compare(d.Quantity("words", 0, (99, -20, 3)), ">", 0.49),
        _leaf(0.1, 0.0, -0.1),
        d.Split(
            d.Compare(_HP, "<=", TINY),
            _leaf(-0.1, 0.0, 0.1),
            d.Split(
                d.Compare(d.Quantity("at", 1), ">", 30.0), _leaf(0.0, 0.1, -0.1), _leaf(0.05, 0.05, -0.1)
            ),
        ),
    ),
    "Attack": d.Split(d.Compare(_HP, ">", 20.0), _leaf(-0.1, -0.2), _leaf(0.2, 0.1)),
}


def core_of(embedded):
    [core] = embedded._transport.planners()
    return core


def compiled(embedded):
    return core_of(embedded).run(compile_opponent)


@cache
def opponent():
    with casemate_server.embed(CASE_BASE, seed=1) as planner:
        untrained = compiled(planner).opponent
    goals = (
        d.Goal(goal.name, goal.plans, TREES[goal.name], 0.1, 0.1, 0.1) if goal.name in TREES else goal
        for goal in untrained.goals
    )
    return d.Description(untrained.name, untrained.features, tuple(goals), untrained.defaults)


class Refused(str):
    """A part of the message."""


# A scenario yields calls, each with its result. None: any that every language gives, but not a refusal.
def new(seed=1, win_rate=1.0, result=""):
    return ("new", float(seed), win_rate), result


def _given(features):
    for name, value in features.items():
        is_list = isinstance(value, list)
        yield ("set", name, is_list, *(value if is_list else [value])), ""


def choose(goal, situation, result=None, plan_ids=None, options=None):
    for option_id, plan, features in options or ():
        yield from _given(features)
        yield ("option", option_id, plan), ""
    yield from _given(situation)
    yield ("choose", goal, plan_ids is not None, options is not None, *(plan_ids or ())), result


def random_situation(chance):
    return {name: chance.choice(values) for name, values in SAMPLES.items() if chance.random() < 0.8}


def requirements_hold_as_on_the_server():
    chance, plans = (
        random.Random(1),
        [name for name, plan in CASE_BASE["plans"].items() if plan["goal"] == "Obey"],
    )
    yield new()
    with casemate_server.embed(CASE_BASE, seed=1) as server:
        for plan in plans * 48:
            situation = random_situation(chance)
            try:
                result = (
                    server.episode(frozen=True).retrieve("Obey", situation, plan_ids=[plan]).plan.id + "|"
                )
            except FailedPrecondition:
                result = Refused("no plan applies for goal 'Obey'")
            yield from choose("Obey", situation, result, [plan])


def names_stay_text():
    yield new()
    for number, name in enumerate(AWKWARD):
        yield from choose(AWKWARD[number % 3], dict.fromkeys(AWKWARD, "other") | {name: name}, f"{name}|")
        yield ("step", name, 0, name), f"{name}|{name}|5"


def trees_are_followed():
    yield new()
    yield from choose("Fight", {"words": [1, 0, 0.1], "hp": 0}, "cut|")
    yield from choose("Fight", {"words": [1e-200, 0, 0], "hp": 0}, "cut|")
    yield from choose("Fight", {"words": [0.3, 2, -1], "hp": TINY}, "run|")
    yield from choose("Fight", {"hp": math.nextafter(TINY, 1), "at": [0, 31]}, "shoot|")
    yield from choose("Fight", {"at": [0, 31]}, "shoot|")
    yield from choose("Fight", {"at": [0, 31]}, "cut|", ["run", "cut"])


def cooldowns_and_repeats_hold():
    yield new()
    for plan in ("fireball", "slam", "slam", "fireball"):
        yield from choose("Move", {}, f"{plan}|")
        yield from choose("Fight", {"hp": 0}, "run|")
    yield from choose("Move", {}, Refused("no plan applies"), ["fireball"])
    for plan in ("slam", "slam", "guard", "slam"):
        yield ("reload",), None
        yield from choose("Move", {}, f"{plan}|", ["slam", "guard"])
    yield from choose("Move", {}, "fireball|")
    yield ("end", 1.0), ""
    yield from choose("Move", {}, "fireball|")


def options_are_laid_over_the_situation():
    yield new()
    strong, weak, dead = (
        ("strong", "stab", {"hp": 40}),
        ("weak", "stab", {"hp": 12}),
        ("dead", "stab", {"hp": 0}),
    )
    yield from choose("Attack", {"hp": 1}, "stab|weak", options=[strong, weak, dead])
    yield from choose("Attack", {"hp": 1}, "kick|near", options=[strong, ("near", "kick", {})])
    yield from choose("Attack", {}, "kick|far", ["kick"], [weak, ("far", "kick", {"hp": 90})])
    yield from choose("Attack", {}, "kick|")
    yield from choose("Attack", {"hp": 1}, Refused("no plan applies"), options=[dead])
    yield from choose("Attack", {"hp": 1}, Refused("no plan applies"), options=[])
    yield from choose(
        "Attack", {}, Refused("option 'x': for goal 'Attack', unknown plan ''"), options=[("x", "", {})]
    )
    yield from choose("Obey", {}, "big|x", options=[("x", "big", {})])
    yield from choose("Obey", {}, Refused("no plan applies"), options=[("x", "big", {"size": "mid"})])


def bad_calls_are_refused_and_change_nothing():
    yield new(win_rate=1.5, result=Refused("win_rate"))
    yield new()
    yield ("report", 0.1), Refused("no decision to report")
    yield from choose("move", {}, Refused("unknown goal 'move'; known: Obey, "))
    yield from choose(
        "Move", {}, Refused("for goal 'Move', unknown plan 'cut'; known: fireball, slam, guard"), ["cut"]
    )
    yield from choose("Move", {}, Refused("no plan applies for goal 'Move'"), [])
    for situation, message in [
        ({"health": 1}, "unknown feature 'health'; known: hp, "),
        ({"hp": "12"}, "hp: expected a number, but found '12'"),
        ({"hp": True}, "hp: expected a number, but found 'true'"),
        ({"hp": math.nan}, "hp: expected a number, but found a number that is not finite"),
        ({"hp": [1]}, "hp: expected a number, but found a list"),
        ({"flying": 2}, "flying: expected true or false, but found '2'"),
        ({"size": "huge"}, "size: expected one of small, mid, big, but found 'huge'"),
        ({"needed": ["wings"]}, "needed: expected one of armor, bows, but found 'wings'"),
        ({"zone": 2.0**53}, "zone: expected a symbol, but found a number that should be sent as text"),
        ({"at": [1, 2, 3, 4, 5]}, "at: expected a list of 2 numbers, but found 5"),
        ({"words": [0, 0, 0]}, "words: expected a list of 3 numbers, but found only zeros"),
    ]:
        yield from choose("Move", situation, Refused(message))
    yield from choose("Move", {}, "fireball|")
    yield ("report", 2.0), Refused("reward: it is outside the case base's reward_range [-1, 1]")
    yield ("end", math.nan), Refused("final_reward")
    for text in ("", "{}", "casemate 1 2 3", "9" * 40):
        yield ("load", text), Refused("save")
    yield from choose("Move", {}, "slam|")


def it_leaves_a_plan_that_fails_against_this_player():
    yield new()
    for turn in range(12):
        yield from choose("Fight", {"hp": 0}, "run|", ["run"])
        yield ("report", -0.4 - turn / 100), ""
    yield ("reload",), None
    yield from choose("Fight", {"hp": 0}, "shoot|", ["run", "shoot"])


def random_play_is_the_same_everywhere():
    chance = random.Random(2)
    for seed, win_rate in ((0, 1.0), (-7, 0.3), (2**53 - 1, 0.55)):
        yield new(seed, win_rate)
        for _ in range(300):
            goal = chance.choice(["Move", "Fight", "Attack"])
            targets = [(f"t{each}", "kick", {"hp": chance.uniform(0, 40)}) for each in range(3)]
            situation = {"hp": chance.uniform(0, 1), "words": [chance.gauss(0, 1) for _ in range(3)]}
            yield from choose(goal, situation, options=targets if goal == "Attack" else None)
            for _ in range(chance.choice([0, 1, 1, 2])):
                yield ("report", chance.uniform(-1, 1) ** 3), ""
            if chance.random() < 0.05:
                yield ("end", chance.uniform(-1, 1)), ""
            if chance.random() < 0.03:
                yield ("reload",), None


SCENARIOS = [
    trees_are_followed,
    requirements_hold_as_on_the_server,
    names_stay_text,
    cooldowns_and_repeats_hold,
    options_are_laid_over_the_situation,
    bad_calls_are_refused_and_change_nothing,
    it_leaves_a_plan_that_fails_against_this_player,
    random_play_is_the_same_everywhere,
]


def encoded(call):
    """A line of tokens: b0 or b1; t and UTF-8 in hexadecimal; or n, a mantissa, p and a power of two."""

    def token(value):
        if isinstance(value, bool | str):
            return f"b{value:d}" if isinstance(value, bool) else f"t{value.encode().hex()}"
        if math.isnan(value):
            return "nan"
        power = max(math.frexp(value)[1] - 53, -1074)
        return f"n{int(math.ldexp(value, -power))}p{power}"

    return " ".join([call[0], *map(token, call[1:])]) + "\n"
