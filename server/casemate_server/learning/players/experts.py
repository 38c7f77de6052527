"""The loops that predict a player's next action, and learn from the one that came.

A context's cell has two tendencies over the actions, each at two lengths of memory: how often the player
took each action there, and what each would have won against our plans there. A tendency gives three experts,
as in Egnor's Iocaine Powder (2000): its highest action, the action that beats our answer to that, and the
action that beats our answer to that one. The experts are combined in three ways:

- Hedge (Freund and Schapire, 1997), by what our answer to each would have won.
- Logistic mixing (Mahoney, 2005, "Adaptive weighing of context models"), by gradient descent on the log loss.
- Fixed Share (Herbster and Warmuth, 1998): a Bayesian average of the counts, which needs few moves.
"""

import numpy as np

from casemate_server.kernels import concurrent
from casemate_server.learning.protocol import Floats, Ints

# Tendencies in a cell: (their actions, answers to our plans) at the long memory, then at the short one.
TENDENCIES = 4
LEVELS = 3


@concurrent
def consult(
    cells: Floats, found: Ints, outguess: Ints, votes: Ints, inputs: Floats, confidence: Floats
) -> None:
    """Each expert's action, which is one past the last if it has none; and each tendency, as an input.

    The last column of a cell counts its moves. `outguess` maps an action to the next level's.
    """
    actions = cells.shape[2] - 1
    for context in range(len(found)):
        cell = found[context]
        for tendency in range(TENDENCIES):
            at = context * TENDENCIES + tendency
            scale = 1 / (cells[cell, tendency, actions] + 1)
            vote, highest = actions, 1e-6
            for action in range(actions):
                value = cells[cell, tendency, action]
                inputs[action, at] = value * scale
                if value > highest + 1e-6:
                    vote, highest = action, value
                elif value > highest - 1e-6:
                    vote = actions
            confidence[at] = max(highest, 0.0) * scale
            for level in range(LEVELS):
                votes[level, at] = vote
                vote = outguess[vote]


@concurrent
def hedge(scores: Floats, rate: float, votes: Ints, forecast: Floats) -> None:
    """The experts' votes, each weighted by about exp(rate × score)."""
    best = scores[0, 0]
    for level in range(LEVELS):
        for at in range(votes.shape[1]):
            best = max(best, scores[level, at])
    for level in range(LEVELS):
        for at in range(votes.shape[1]):
            # (1 + x/16)^16 is close enough to exp(x), and several times as quick.
            weight = 1 + rate * (scores[level, at] - best) / 16
            if weight > 0.5:
                forecast[votes[level, at]] += weight**16


@concurrent
def logistic(weights: Floats, votes: Ints, inputs: Floats, confidence: Floats, forecast: Floats) -> None:
    """A softmax of the weighted votes and inputs, up to a factor. The inputs have the last row of weights."""
    for level in range(LEVELS):
        for at in range(votes.shape[1]):
            forecast[votes[level, at]] += weights[level, at] * confidence[at]
    highest = -1e30
    for action in range(len(inputs)):
        total = forecast[action]
        for at in range(votes.shape[1]):
            total += weights[LEVELS, at] * inputs[action, at]
        forecast[action], highest = total, max(highest, total)
    for action in range(len(inputs)):
        forecast[action] = np.exp(forecast[action] - highest)


@concurrent
def average(shares: Floats, inputs: Floats, forecast: Floats) -> None:
    """A count's input plus 1/actions is its Dirichlet estimate. The shares add up to 1."""
    for action in range(len(inputs)):
        total = 1 / len(inputs)
        for place in range(len(shares)):
            total += shares[place] * inputs[action, 2 * place]
        forecast[action] = total


@concurrent
def share(shares: Floats, switching: float, inputs: Floats, taken: int) -> None:
    """Bayes' rule, after which a part of the weight is spread evenly."""
    total = 0.0
    for place in range(len(shares)):
        shares[place] *= inputs[taken, 2 * place] + 1 / len(inputs)
        total += shares[place]
    for place in range(len(shares)):
        shares[place] = shares[place] * (1 - switching) / total + switching / len(shares)


@concurrent
def forecast_all(
    scores: Floats,
    rates: Floats,
    weights: Floats,
    shares: Floats,
    votes: Ints,
    inputs: Floats,
    confidence: Floats,
    forecasts: Floats,
) -> None:
    """A row of probabilities for each Hedge, each logistic mixer, and Fixed Share. The last column is 0."""
    actions = len(inputs)
    for mixer in range(len(forecasts)):
        forecast = forecasts[mixer]
        for action in range(actions + 1):
            forecast[action] = 0.0
        if mixer < len(scores):
            hedge(scores[mixer], rates[mixer], votes, forecast)
        elif mixer == len(forecasts) - 1:
            average(shares, inputs, forecast)
        else:
            logistic(weights[mixer - len(scores)], votes, inputs, confidence, forecast)
        total = forecast[actions] = 0.0
        for action in range(actions):
            forecast[action] += 1e-6
            total += forecast[action]
        for action in range(actions):
            forecast[action] /= total


@concurrent
def reward_experts(scores: Floats, memory: float, votes: Ints, gains: Floats) -> None:
    """`gains` is what our answer to each vote would have won."""
    for level in range(LEVELS):
        for at in range(votes.shape[1]):
            scores[level, at] = memory * scores[level, at] + gains[votes[level, at]]


@concurrent
def descend(
    weights: Floats, memory: float, steps: Floats, votes: Ints, inputs: Floats, confidence: Floats
) -> None:
    """One step of gradient descent. `steps` is the learning rate times each action's error."""
    for level in range(LEVELS):
        for at in range(votes.shape[1]):
            weights[level, at] = memory * weights[level, at] + steps[votes[level, at]] * confidence[at]
    for at in range(votes.shape[1]):
        weights[LEVELS, at] *= memory
    for action in range(len(inputs)):
        for at in range(votes.shape[1]):
            weights[LEVELS, at] += steps[action] * inputs[action, at]


@concurrent
def count(cells: Floats, found: Ints, memories: Floats, taken: int, answers: Floats) -> None:
    """Adds a move to its cells. `answers` is what each action wins against our plan, less the mean."""
    actions = len(answers)
    for cell in found:
        if cell == 0:
            continue
        for length in range(len(memories)):
            theirs, ours, memory = 2 * length, 2 * length + 1, memories[length]
            for action in range(actions):
                cells[cell, theirs, action] = memory * cells[cell, theirs, action] - 1 / actions
                cells[cell, ours, action] = memory * cells[cell, ours, action] + answers[action]
            cells[cell, theirs, taken] += 1
            cells[cell, theirs, actions] = cells[cell, ours, actions] = (
                memory * cells[cell, ours, actions] + 1
            )
