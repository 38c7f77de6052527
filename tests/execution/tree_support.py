"""A game that is played by hand, one tick at a time."""

import casemate_server

# With these a certainty is, after one visit, exactly the return that it was credited with.
EXACT = {"preset": "sarsa", "learning_rate": 1, "discount": 0.5, "trace_decay": 0, "exploration": 0}
NUMBER = {"type": "number", "range": [0, 20]}


def act(name, **keys):
    return {"action": name} | keys


def sub(goal, **keys):
    return {"goal": goal} | keys


def plan(goal, *steps, **keys):
    return {"goal": goal, "steps": list(steps)} | keys


def case_base(plans, numbers="", **blocks):
    """Of two plans for a goal, the one named first is tried first."""
    features = dict.fromkeys(numbers.split(), NUMBER) | blocks.pop("features", {})
    cases = [{"plan": name, "certainty": -1e-12 * position} for position, name in enumerate(plans)]
    learning = EXACT | {"retain_below": 0} | blocks.pop("learning", {})
    return {
        "name": "trees",
        "features": features,
        "plans": plans,
        "cases": cases,
        "learning": learning,
    } | blocks


class Game:
    """Knows its running actions by name, and remembers the situation."""

    def __init__(self, source, goal="Win", situation=None, **episode):
        self.planner = casemate_server.embed(source, seed=1) if isinstance(source, dict) else source
        self.match = self.planner.episode(**episode)
        self.goal, self.situation, self.running = goal, dict(situation or {}), {}

    def tick(self, *succeeded, failed=(), rewards=None, sees=None, **request):
        """Returns the names of the actions that start. `stopped` then has those that stop."""
        self.situation |= sees or {}
        reports = [self.running.pop(name).succeeded((rewards or {}).get(name)) for name in succeeded]
        reports += [self.running.pop(name).failed() for name in failed]
        reports += request.pop("finished", [])
        self.last = self.match.advance(self.goal, self.situation, finished=reports, **request)
        self.stopped = [name for name, action in self.running.items() if action.id in self.last.stop]
        assert len(self.stopped) == len(self.last.stop)
        for name in self.stopped:
            del self.running[name]
        self.running |= {action.action: action for action in self.last.start}
        return [action.action for action in self.last.start]

    def node(self, name):
        return [node for node in self.match.tree().nodes if node.name == name][-1]

    def certainties(self):
        cases = self.planner.snapshot().cases
        return {case.plan_id: round(case.certainty, 9) for case in cases if case.visits}
