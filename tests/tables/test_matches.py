import csv
import random

import pytest

import casemate_server
from casemate.errors import InvalidArgument
from casemate_server.formats import writing
from casemate_server.tables import importing

GOALS = {"Move": ["slam", "sweep", "leap"], "Taunt": ["roar", "laugh"]}


@pytest.fixture
def imported(tmp_path):
    """Takes rows as mappings, or lines of text. Gives the case base, which is also in game.yaml."""

    def imported(*rows, **layout):
        with (tmp_path / "log.csv").open("w", newline="") as file:
            if isinstance(rows[0], str):
                file.write("\n".join(rows))
            else:
                csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
        document = importing.case_base(tmp_path / "log.csv", importing.Layout(**layout)).document
        writing.write(tmp_path / "game.yaml", document, replace=True)
        return document

    return imported


def random_log(draw):
    """Of overlapping matches, some with no result."""
    rows, begun, under_way = [], 0, []
    while begun < 25 or under_way:
        if begun < 25 and (not under_way or draw.random() < 0.2):
            begun += 1
            under_way.append((f"m{begun}", draw.choice(["ann", "bo", ""]), draw.choice("AB")))
        match, profile, variant = playing = draw.choice(under_way)
        goal, ends = draw.choice(list(GOALS)), draw.random() < 0.3
        offered = draw.sample(GOALS[goal], draw.randint(1, len(GOALS[goal])))
        rows.append(
            {"match": match, "profile": profile, "variant": variant, "agent": draw.choice(["", "left"])}
            | {"goal": goal, "plan": offered[0], "offered": "|".join(offered), "ends": ends}
            | {
                "probability": draw.choice([None, 1 / len(offered)]),
                "opponent_action": draw.choice(["", "roll", "block"]),
            }
            | {"hp": draw.randint(0, 100), "zone": draw.choice(["pit", "stairs", None])}
            | {"reward": draw.choice([0, 0.25, -0.5]), "result": draw.choice([1, -2, None]) if ends else None}
        )
        if ends:
            under_way.remove(playing)
    return rows


def watch(planner, rows):
    matches = {}
    for row in rows:
        if (name := row["match"]) not in matches:
            matches[name] = planner.episode(profile=row["profile"], variant=row["variant"])
        situation, offered = {"hp": row["hp"], "zone": row["zone"]}, row["offered"].split("|")
        decision = matches[name].observe(
            row["goal"],
            situation,
            row["plan"],
            plan_ids=offered,
            probability=row["probability"],
            agent_id=row["agent"],
        )
        decision.succeeded(case_reward=row["reward"], opponent_action=row["opponent_action"])
        if row["ends"]:
            matches[name].end(row["result"], truncated=row["result"] is None)


def values(planner, profile):
    match = planner.episode(frozen=True, profile=profile)
    return [
        match.retrieve(goal, {"hp": hp, "zone": "pit"}, plan_ids=[plan]).expected_reward
        for goal, plans in GOALS.items()
        for plan in plans
        for hp in (5, 80)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_imported_matches_teach_what_watching_them_does(imported, tmp_path, seed):
    rows = random_log(random.Random(seed))
    document = imported(*rows, ignored=["ends"])
    blank = {key: document[key] for key in ("features", "plans", "learning")}
    with casemate_server.embed(tmp_path / "game.yaml") as served, casemate_server.embed(blank) as watching:
        watch(watching, rows)
        assert [each.to_dict() for each in served.profiles()] == [
            each.to_dict() for each in watching.profiles()
        ]
        for profile in ("", "ann", "bo", "new"):
            assert values(served, profile) == pytest.approx(values(watching, profile), abs=1e-9)
        assert values(served, "ann") != values(served, "bo")


def test_matches_of_one_decision_teach_a_rule_that_holds_between_them(imported):
    draw, rows = random.Random(0), []
    for _ in range(1500):
        plan, gold, noise = draw.choice("ab"), draw.random(), draw.random()
        won = draw.random() < (0.8 if (plan == "a") == (gold < 0.5) else 0.2)
        rows.append({"plan": plan, "gold": gold, "noise": noise, "reward": "win" if won else "loss"})
    with casemate_server.embed(imported(*rows, goal="G")) as planner:
        match, golds = planner.episode(frozen=True), [draw.random() for _ in range(200)]
        plans = [match.retrieve("G", {"gold": gold, "noise": draw.random()}).plan.id for gold in golds]
    assert sum((plan == "a") == (gold < 0.5) for plan, gold in zip(plans, golds, strict=True)) >= 190


def test_a_log_that_has_grown_counts_once(imported, tmp_path):
    lines = ["match,plan,result", *(f"{number},{'ab'[number % 2]},{number % 3 - 1}" for number in range(12))]

    def known(data):
        with casemate_server.embed(tmp_path / "game.yaml", data) as planner:
            match = planner.episode(frozen=True)
            return [match.retrieve("G", {}, plan_ids=[plan]).expected_reward for plan in "ab"]

    imported(*lines[:6], goal="G")
    known(tmp_path / "data")
    imported(*lines, goal="G")
    assert known(tmp_path / "data") == pytest.approx(known(None))


@pytest.mark.parametrize(
    "lines",
    [
        ["match,plan,offered,result", "1,a,a|b,win", "1,b,,win", "2,a,a,loss"],
        ["Match ID,plan,plan_ids,Won", '1,a,"[""a"", ""b""]",', "1,b,,yes", "2,a,a,no"],
        ["episode,plan,offered,final_reward", "1,a,A; b,0", "1,b,,1", "2,a,a,-1"],
        ["match,plan,offered,outcome", "1,a,a b,1", "1,b,,", "2,a,a,-1"],
    ],
)
def test_ways_to_write_a_log_give_the_same_file(imported, lines):
    clean = imported("match,plan,offered,result", "1,a,a|b,", "1,b,,1", "2,a,a,-1", goal="G")
    assert imported(*lines, goal="G") == clean and not clean["features"]


def test_without_results_the_columns_of_a_log_are_features(imported):
    assert list(imported("plan,match,profile,agent", "a,duel,rusher,orc", goal="G")["features"]) == [
        "match",
        "profile",
        "agent",
    ]
    assert list(imported("plan,profile,reward", "a,rusher,1", goal="G", symbols=["profile"])["features"]) == [
        "profile"
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            ["match,plan,result", "1,a,win", "1,a,loss"],
            r":3: match '1' has the result 1 on line 2, and -1 here",
        ),
        (["match,plan,result", "1,a,win", ",a,loss"], r":3: this row has no match"),
        (["plan,probability,reward", "a,0.5,1", "a,80,1"], r":3: the probability is 80, but must be above 0"),
        (["plan,offered,reward", "a,b|c,1"], r":2: the plan 'a' is not among those on offer"),
        (["plan,profile,reward", f"a,{'x' * 300},1"], r":2: the profile has over 256 characters"),
    ],
)
def test_a_row_in_doubt_is_refused_with_its_line(imported, lines, message):
    with pytest.raises(InvalidArgument, match=message):
        imported(*lines, goal="G")
