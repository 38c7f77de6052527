"""Random call sequences, against a plain model of the textbook revisers."""

import random
from collections import defaultdict

import pytest

import casemate_server

ALPHA, GAMMA, LAMBDA = 0.2, 0.9, 0.6
GOALS, STATES, PLANS = "GH", "xy", "12"


class Model:
    """A case is (goal, state, plan), and a branch is (episode, agent)."""

    def __init__(self, reviser, certainties):
        self.reviser, self.q = reviser, dict(certainties)
        self.own_reward = defaultdict(float)
        self.traces = defaultdict(lambda: defaultdict(float))
        self.waiting = defaultdict(list)

    def report(self, branch, order, case, global_reward, case_reward):
        self.waiting[branch].append((order, case, global_reward, case_reward, self.own_reward[case]))
        self.own_reward[case] += ALPHA * (global_reward + case_reward - self.own_reward[case])

    def retrieve(self, branch, case):
        best = max(self.q[(*case[:2], plan)] for plan in PLANS)
        future = GAMMA * (best if self.reviser == "q-learning" else self.q[case])
        self.step(branch, [future] * len(self.waiting[branch]), 0.0, case)

    def end(self, episode, agents, final_reward, truncated):
        for branch in [(episode, agent) for agent in agents]:
            waiting = self.waiting[branch]
            waiting.sort()
            if waiting:
                futures = [self.q[case] - own if truncated else 0.0 for _, case, _, _, own in waiting]
                self.step(branch, futures, final_reward, None)
            self.traces.pop(branch, None)

    def step(self, branch, futures, final_reward, retrieved):
        q, e, waiting = self.q, self.traces[branch], self.waiting.pop(branch)
        shared = sum(each[2] for each in waiting) / max(1, len(waiting))
        finished = [(each[1], each[3] + future) for each, future in zip(waiting, futures, strict=True)]
        if self.reviser == "paper":
            error = shared + final_reward + sum(target - q[case] for case, target in finished)
            if retrieved:
                e[retrieved] += 1
            for case in e:
                q[case] += ALPHA * error * e[case]
                if retrieved and case != retrieved and case[:2] == retrieved[:2]:
                    e[case] *= GAMMA * LAMBDA
        elif finished:
            errors = []
            for case, target in finished:
                errors.append(shared + target - q[case])
                q[case] += ALPHA * errors[-1]
            q[finished[-1][0]] += ALPHA * final_reward
            if self.reviser == "sarsa":
                for case in e:
                    q[case] += ALPHA * (sum(errors) / len(errors) + final_reward) * e[case]
                for case in {case for case, _ in finished}:
                    e[case] += 1
                for case in e:
                    e[case] *= GAMMA * LAMBDA


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("reviser", ["sarsa", "paper", "q-learning"])
def test_certainties_match_the_model(reviser, seed):
    chance = random.Random(seed)
    start = {
        (goal, state, plan): chance.uniform(-1, 1) for goal in GOALS for state in STATES for plan in PLANS
    }
    learning = {"learning_rate": ALPHA, "discount": GAMMA, "trace_decay": LAMBDA, "exploration": 0.4}
    planner = casemate_server.embed(
        {
            "features": {"state": {"type": "symbol"}},
            "plans": {goal + plan: {"goal": goal} for goal in GOALS for plan in PLANS},
            "cases": [
                {
                    "id": "".join(case),
                    "plan": case[0] + case[2],
                    "situation": {"state": case[1]},
                    "certainty": q,
                }
                for case, q in start.items()
            ],
            "learning": {"preset": "sarsa", "reviser": reviser} | learning,
        },
        seed=seed,
    )
    model, agents, running = Model(reviser, start), defaultdict(dict), []

    def report(entry):
        running.remove(entry)
        branch, order, decision = entry
        global_reward, case_reward = chance.uniform(-1, 1), chance.uniform(-1, 1)
        outcome = chance.choice(["succeeded", "failed", "interrupted"])
        getattr(decision, outcome)(global_reward=global_reward, case_reward=case_reward)
        model.report(
            branch, order, tuple(decision.case.id), global_reward, -1 if outcome == "failed" else case_reward
        )

    for order in range(150):
        episode, agent, action = chance.choice("abc"), chance.choice(["", "squad"]), chance.random()
        if action < 0.5:
            situation = {"state": chance.choice(STATES)}
            decision = planner.episode(episode).retrieve(chance.choice(GOALS), situation, agent_id=agent)
            agents[episode][agent] = None
            if action < 0.1:
                decision.cancelled()
            else:
                model.retrieve((episode, agent), tuple(decision.case.id))
                running.append(((episode, agent), order, decision))
        elif action < 0.9 and running:
            report(chance.choice(running))
        elif episode in agents:
            for entry in [each for each in running if each[0][0] == episode]:
                report(entry)
            final_reward, truncated = chance.uniform(-1, 1), chance.random() < 0.3
            planner.episode(episode).end(final_reward, truncated=truncated)
            model.end(episode, agents.pop(episode), final_reward, truncated)
        found = {tuple(case.id): case.certainty for case in planner.snapshot().cases}
        assert found == pytest.approx(model.q, abs=1e-7)
    assert model.q != start
