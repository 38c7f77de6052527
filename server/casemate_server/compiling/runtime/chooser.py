"""Choosing a plan, and the calls around it."""

from collections.abc import Sequence

from casemate_server.compiling.runtime import tables as t
from casemate_server.compiling.runtime.memory import ONE, PRIME, Correction, SavedText
from casemate_server.compiling.runtime.primitives import Text, divide, find
from casemate_server.compiling.runtime.rules import Rules
from casemate_server.compiling.runtime.values import Option, Values

# The win rate, the handicap and the budget are in these parts of one. A handicap of one gives up as
# much reward as random play, and a budget of one pays for one random choice.
FINE = 4096
MOST_HANDICAP = 10240
MOST_BUDGET = 10240


class Chooser:
    """A call that is refused sets the error, and changes nothing else."""

    def __init__(self) -> None:
        self.error: Text = ""
        self.chosen_plan: int = 0
        self.chosen_option: int = 0
        self._rules: Rules = Rules()
        self._layers: list[Values] = [Values() for _ in range(t.LAYER_COUNT)]
        self._correction: Correction = Correction()
        self._record: SavedText = SavedText()
        self._random: int = 0
        self._adapting: int = 0
        self._target: int = 0
        self._matches: int = 0
        self._handicap: int = 0
        self._budget: int = 0
        self._waits: list[int] = [0] * t.PLAN_COUNT
        self._repeats: list[int] = [0] * t.PLAN_COUNT
        # The last decision. Its stage is 0 if there is none, 1 until it is reported, and then 2.
        self._stage: int = 0
        self._last_goal: int = 0
        self._last_context: int = 0
        self._last_reward: int = 0
        # The choice that is being made.
        self._goal: int = 0
        self._allowed: list[bool] = [False] * t.PLAN_COUNT
        self._draws: list[int] = [0] * t.PLAN_COUNT
        self._layer: int = 0
        self._rule: int = 0
        self._yielding: bool = False
        self._lowest: int = 0
        self._ties: int = 0
        self._best_score: int = 0
        self._best_plan: int = 0
        self._best_option: int = 0
        self._best_rule: int = 0

    def start(self, random_seed: int) -> None:
        self._fill_layers()
        self._target = FINE
        # Neighbouring seeds would give related streams without a step that is not linear.
        state = (random_seed % PRIME + PRIME) % PRIME
        for step in range(1, 5):
            state = ((state + step) * 48271 + state % 65521 * (state % 32749)) % (PRIME - 1)
        self._random = state + 1

    def aim(self, win_rate: float) -> None:
        self.error = ""
        if not (win_rate >= 0.0 and win_rate <= 1.0):
            self.error = "win_rate: expected a share from 0 to 1"
            return
        target = int(win_rate * float(FINE))
        if target == FINE:
            self._handicap = 0
        elif self._target == FINE:
            self._handicap = divide((FINE - target) * 5, 4)
            self._matches = 0
        self._target = target

    def begin(self, goal: str, restricted: bool) -> None:
        """Starts a choice. If it is restricted, only the plans that are then allowed are on offer."""
        self.error = ""
        self._goal = find(t.GOALS, goal)
        if self._goal < 0:
            self.error = f"unknown goal '{goal}'; known: {t.KNOWN_GOALS}"
            return
        for plan in range(t.FIRST_PLAN[self._goal], t.FIRST_PLAN[self._goal + 1]):
            self._allowed[plan] = not restricted

    def allow(self, plan_id: str) -> None:
        if self.error == "":
            plan = self._plan_named(plan_id)
            if plan >= 0:
                self._allowed[plan] = True

    def choose(self, situation: Values, among_options: bool, options: Sequence[Option]) -> None:
        if self.error == "" and situation.error != "":
            self.error = f"situation: {situation.error}"
        if self.error != "":
            return
        before = self._random
        for plan in range(t.FIRST_PLAN[self._goal], t.FIRST_PLAN[self._goal + 1]):
            self._draws[plan] = self._adapting * (self._draw(ONE) - self._draw(ONE))
        self._yielding = False
        self._scan(situation, among_options, options)
        if self.error == "" and self._ties == 0:
            self.error = f"no plan applies for goal '{t.GOAL_NAMES[self._goal]}'"
        if self.error != "":
            self._random = before
            return
        if self._handicap > 0:
            # Error diffusion: each decision earns a little budget, and takes the worst plan that it pays for.
            self._budget = min(self._budget + self._draw(2 * self._handicap), MOST_BUDGET)
            best = self._best_score
            self._lowest = best - divide(self._budget * t.RANDOM_LOSS[self._goal], FINE)
            self._yielding = True
            self._scan(situation, among_options, options)
            self._budget -= divide((best + self._best_score) * FINE, t.RANDOM_LOSS[self._goal])
        self._commit()

    def report(self, reward: float) -> None:
        self._check_reward("reward", reward)
        if self.error == "" and self._stage == 0:
            self.error = "there is no decision to report: choose a plan first"
        if self.error != "":
            return
        if self._stage == 1:
            self._correction.begin(self._last_goal, self._last_context, self.chosen_plan, self._last_reward)
        self._correction.pay(reward)
        self._stage = 2
        self._adapting = 1

    def end(self, final_reward: float) -> None:
        self._check_reward("final_reward", final_reward)
        if self.error != "":
            return
        self._correction.end(final_reward)
        self._stage = 0
        for plan in range(t.PLAN_COUNT):
            self._waits[plan] = 0
            self._repeats[plan] = 0
        if self._target < FINE:
            # Robbins-Monro, with steps that shrink to a floor, so that it follows a player who changes.
            excess = -self._target
            if final_reward > 0.0:
                excess += FINE
            self._handicap = min(
                max(self._handicap + divide(excess * 3, self._matches + 4), 0), MOST_HANDICAP
            )
            self._matches = min(self._matches + 1, 4)

    def save(self) -> Text:
        self._record.begin("casemate", False)
        self._record.field(t.FINGERPRINT, 0, PRIME)
        self._transfer()
        self._record.field(self._record.checksum, 0, PRIME)
        return self._record.text

    def restore(self, saved: str) -> None:
        """Only for a new chooser, which is of no use if this is refused."""
        self._record.begin(saved, True)
        if self._record.field(0, 0, PRIME) != t.FINGERPRINT:
            self.error = "this was not saved by this opponent: a save fits only the file that made it"
            return
        self._transfer()
        checksum = self._record.checksum
        if self._record.field(0, -1, PRIME) != checksum:
            self.error = "the save is damaged or cut short"

    def _transfer(self) -> None:
        self._random = self._record.field(self._random, 1, PRIME - 1)
        self._adapting = self._record.field(self._adapting, 0, 1)
        self._target = self._record.field(self._target, 0, FINE)
        self._matches = self._record.field(self._matches, 0, 4)
        self._handicap = self._record.field(self._handicap, 0, MOST_HANDICAP)
        self._budget = self._record.field(self._budget, 0, MOST_BUDGET)
        self._stage = self._record.field(self._stage, 0, 2)
        self._last_goal = self._record.field(self._last_goal, 0, t.GOAL_COUNT - 1)
        self._last_context = self._record.field(self._last_context, 0, t.CELL_COUNT)
        self._last_reward = self._record.field(self._last_reward, -PRIME, PRIME)
        self.chosen_plan = self._record.field(self.chosen_plan, 0, t.PLAN_COUNT - 1)
        for plan in range(t.PLAN_COUNT):
            if t.COOLDOWNS[plan] > 0:
                self._waits[plan] = self._record.field(self._waits[plan], 0, t.COOLDOWNS[plan])
            if t.MAX_REPEATS[plan] > 0:
                self._repeats[plan] = self._record.field(self._repeats[plan], 0, t.MAX_REPEATS[plan])
        self._correction.transfer(self._record)

    def _fill_layers(self) -> None:
        """The features' defaults, and the plans' fixed features."""
        raise NotImplementedError

    def _check_reward(self, name: str, reward: float) -> None:
        self.error = ""
        if not (reward >= t.LOWEST_REWARD and reward <= t.HIGHEST_REWARD):
            self.error = f"{name}: it is outside the case base's reward_range {t.REWARD_RANGE}"

    def _draw(self, count: int) -> int:
        """From 0 to just below the count, by Park and Miller's minimal standard generator."""
        self._random = self._random * 48271 % PRIME
        return self._random % count

    def _plan_named(self, plan_id: str) -> int:
        plan = find(t.PLANS, plan_id)
        if plan >= t.FIRST_PLAN[self._goal] and plan < t.FIRST_PLAN[self._goal + 1]:
            return plan
        goal = t.GOAL_NAMES[self._goal]
        self.error = f"for goal '{goal}', unknown plan '{plan_id}'; known: {t.KNOWN_PLANS[self._goal]}"
        return -1

    def _scan(self, situation: Values, among_options: bool, options: Sequence[Option]) -> None:
        """A rule has a value for each plan, so only what a plan requires sees its fixed features."""
        self._ties = 0
        first = t.FIRST_PLAN[self._goal]
        if not among_options:
            self._look(situation, 0)
            self._rule = self._rules.rule_for(self._goal)
            for plan in range(first, t.FIRST_PLAN[self._goal + 1]):
                if self._is_ready(plan):
                    if self._layer != t.LAYERS[plan]:
                        self._look(situation, t.LAYERS[plan])
                    self._consider(plan, -1)
        for position in range(len(options)):
            named = first
            if options[position].plan != "" or t.FIRST_PLAN[self._goal + 1] > first + 1:
                named = self._plan_named(options[position].plan)
            if options[position].features.error != "":
                self.error = options[position].features.error
            if self.error != "":
                self.error = f"option '{options[position].id}': {self.error}"
                return
            if self._is_ready(named):
                self._look(situation, 0)
                self._overlay(options[position].features)
                self._rule = self._rules.rule_for(self._goal)
                if t.LAYERS[named] > 0:
                    self._look(situation, t.LAYERS[named])
                    self._overlay(options[position].features)
                self._consider(named, position)

    def _is_ready(self, plan: int) -> bool:
        rested = t.MAX_REPEATS[plan] == 0 or self._repeats[plan] < t.MAX_REPEATS[plan]
        return self._allowed[plan] and self._waits[plan] == 0 and rested

    def _look(self, situation: Values, layer: int) -> None:
        for column in range(t.COLUMN_COUNT):
            self._rules.numbers[column] = t.MISSING
        for feature in range(t.FEATURE_COUNT):
            self._rules.symbols[feature] = ""
        self._overlay(self._layers[0])
        self._overlay(situation)
        if layer > 0:
            # The bound is for compilers, which warn where there is only one layer.
            self._overlay(self._layers[min(layer, t.LAYER_COUNT - 1)])
        self._layer = layer

    def _overlay(self, values: Values) -> None:
        for feature in range(t.FEATURE_COUNT):
            if values.given[feature]:
                self._rules.symbols[feature] = values.symbols[feature]
                for column in range(t.FIRST_COLUMN[feature], t.FIRST_COLUMN[feature + 1]):
                    self._rules.numbers[column] = values.numbers[column]

    def _consider(self, plan: int, option: int) -> None:
        """Keeps the highest score or, when yielding, the lowest that the budget pays for. Ties are drawn."""
        if not self._rules.applies(plan):
            return
        score = t.ADVANTAGES[t.FIRST_ENTRY[self._rule] + plan - t.FIRST_PLAN[self._goal]]
        if self._adapting > 0:
            context = t.CONTEXTS[self._rule]
            score += self._correction.mean(self._goal, context, plan)
            score += divide(self._draws[plan] * self._correction.uncertainty(self._goal, context, plan), ONE)
        if self._yielding:
            if score < self._lowest:
                return
            score = -score
        if self._ties == 0 or score > self._best_score:
            self._ties = 1
        elif score == self._best_score:
            self._ties += 1
            if self._draw(self._ties) > 0:
                return
        else:
            return
        self._best_score = score
        self._best_plan = plan
        self._best_option = option
        self._best_rule = self._rule

    def _commit(self) -> None:
        first = t.FIRST_PLAN[self._goal]
        self.chosen_plan = self._best_plan
        self.chosen_option = self._best_option
        self._stage = 1
        self._last_goal = self._goal
        self._last_context = t.CONTEXTS[self._best_rule]
        self._last_reward = t.REWARDS[t.FIRST_ENTRY[self._best_rule] + self._best_plan - first]
        for plan in range(first, t.FIRST_PLAN[self._goal + 1]):
            if plan == self._best_plan:
                self._waits[plan] = t.COOLDOWNS[plan]
                self._repeats[plan] = min(self._repeats[plan] + 1, t.MAX_REPEATS[plan])
            else:
                self._waits[plan] = max(self._waits[plan] - 1, 0)
                self._repeats[plan] = 0
