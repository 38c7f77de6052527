"""Whatever the default learner writes, in kernels or not, a refusal undoes it and the journal holds it."""

import random
from contextlib import suppress
from itertools import islice

import msgspec
import pytest
from learning_support import NUMBER, SYMBOL

from casemate_server import limits
from casemate_server.formats import files
from casemate_server.history.recorder import History
from casemate_server.planner import edits
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import UNBOUND
from casemate_server.service.methods import METHODS
from casemate_server.service.play import play
from casemate_server.service.service import Service
from casemate_server.state.state import State


class Refused(Exception):
    pass


def content(state, records=True):
    tables = {
        name: (table.rows.shape, table.rows.tolist() if table.data.dtype.hasobject else table.rows.tobytes())
        for name, table in state.tables.items()
        if table.size
    }
    return tables | {name: dict(each) for name, each in state._records.items() if each and records}


def stored(value):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(value))


def differing(one, other):
    """Names what differs. A record that was read back is compared as it was stored."""
    names = [name for name in one.keys() | other.keys() if one.get(name) != other.get(name)]
    return [name for name in names if stored(one.get(name)) != stored(other.get(name))]


class Checked:
    """A planner whose every change is first refused at its last step, and is then read from the journal."""

    def __init__(self, document):
        self.state, self.replica, self.unrefused = State(journaled=True), State(), Service(None)
        self.parts, self.checkpoint, self.since = iter(()), [], []
        self.define(document)

    def define(self, document):
        definition = files.load(document)

        def edit():
            edits.apply(self.state, definition)
            planner = Planner(self.state, definition.bare(), {})
            planner.layer(History)
            return planner

        self.planner = self.change(self.state.atomically, edit)
        self.unrefused.define(definition)

    def call(self, method, **request):
        def run():
            handler = METHODS[method].handler
            return (
                handler(self.planner, request)
                if handler
                else play(self.planner, method, request, UNBOUND, False)
            )

        response = self.change(self.planner.change, run)
        assert response == self.unrefused.call(method, request)
        return response

    def change(self, run, write):
        def refuse():
            write()
            raise Refused

        # What is due goes first, as a change of its own.
        if hasattr(self, "planner"):
            self.planner.change(lambda: None)
        before = content(self.state)
        with suppress(Refused):
            run(refuse)
        assert not differing(content(self.state), before)
        # Apart, or the rows that the refused call announced could hide a write that is not announced.
        self.save()
        result = run(write)
        self.save()
        assert not self.tables_unlike(self.replica)
        self.checkpoint += islice(self.parts, 1)
        return result

    def save(self):
        self.since.append(self.state.take_change())
        self.replica.apply(self.since[-1])

    def tables_unlike(self, other):
        return differing(content(self.state, records=False), content(other, records=False))

    def finish_checkpoint(self):
        """Reads back the one that was taken during play, and begins the next."""
        read = State()
        for entry in [*self.checkpoint, *self.parts, *self.since]:
            read.apply(entry)
        assert not differing(content(read), content(self.state))
        self.parts, self.checkpoint, self.since = self.state.parts(), [], []


KINDS = {
    # The goals, and the decisions of a match.
    "matches": (20, 3),
    "corridor": (1, 60),
}


@pytest.mark.parametrize("kind", KINDS)
def test_play_past_the_caps_with_edits_between_a_decision_and_its_report(kind, monkeypatch):
    monkeypatch.setattr(limits, "LOGGED_DECISIONS", 120)
    monkeypatch.setattr(limits, "PROFILE_DECISIONS", 20)
    monkeypatch.setattr("casemate_server.state.state._PART_BYTES", 16_000)
    (goals, length), chance = KINDS[kind], random.Random(0)
    document = {
        "features": {"x": NUMBER},
        "plans": {f"{plan}{goal}": {"goal": f"G{goal}"} for goal in range(goals) for plan in "ab"},
        "cases": [{"id": "seed", "plan": "a0", "situation": {"x": 0.5}, "certainty": 0.2, "visits": 2}],
        "learning": {"seed": 0},
    }
    game, x = Checked(document), 0.5

    def edit(**changes):
        for section, more in changes.items():
            document[section] = document[section] | more
        game.define(document)

    upsets = [
        lambda: edit(features={f"tag{len(document['features'])}": SYMBOL | {"default": "orc"}}),
        lambda: edit(plans={f"new{len(document['plans'])}": {"goal": chance.choice(["G0", "other"])}}),
        lambda: edit(learning={"discount": chance.random()}),
        lambda: [edit(learning={"preset": preset}) for preset in ("sarsa", "adaptive")],
        lambda: game.call("ResetPlan", plan_id="a0", confirm=True),
        lambda: game.call("DeleteProfile", profile="p", confirm=True),
        lambda: game.call("AddCases", cases=[{"plan_id": "b0", "situation": {"x": x}, "visits": 3}]),
        lambda: game.call("RetireCases", case_ids=["seed"], confirm=True),
    ]
    chance.shuffle(upsets)
    for step in range(320):
        match = step // length
        asked = {"episode_id": str(match), "profile": "p" * (match % 2), "situation": {"x": x}}
        decision = game.call("RetrieveCase", goal=f"G{chance.randrange(goals)}", **asked)
        if step >= 160 and step % 20 == 0:
            upsets.pop()()
        push = 1 if decision["plan"]["id"].startswith("a") else -1
        reward = (push if step < 150 else -1) * x * chance.uniform(0.8, 1)
        outcome = "OUTCOME_CANCELLED" if chance.random() < 0.03 else "OUTCOME_SUCCEEDED"
        game.call("ReportOutcome", decision_id=decision["decision_id"], outcome=outcome, case_reward=reward)
        if step % length == length - 1:
            game.call("EndEpisode", episode_id=str(match), truncated=chance.random() < 0.2)
        x = (x + push * {"matches": chance.random(), "corridor": 1 / 8}[kind]) % 1
        if step % 40 == 39:
            game.finish_checkpoint()
    assert len(game.planner.log.decisions) < 250 and not upsets
