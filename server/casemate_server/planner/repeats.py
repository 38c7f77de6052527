"""`cooldown` and `max_repeats`: what each agent has lately chosen, and which plans that rules out."""

from itertools import takewhile

from msgspec.structs import replace

from casemate_server import limits
from casemate_server.casebase.cases import CaseBase, Goal
from casemate_server.learning.decisions import Decision, Listener, Record
from casemate_server.names import key_of
from casemate_server.state.state import Records

# Choices that are remembered beyond what the rules need, since later ones may yet be cancelled.
_SPARE = 8


class Recent(Record, frozen=True):
    """One agent's latest choices for one goal, the newest first: each a decision's number and a slot."""

    # An episode's records form a list, so that adding one writes little.
    older_key: str
    choices: tuple[tuple[int, int], ...] = ()


class Repeats(Listener):
    def __init__(self, case_base: CaseBase) -> None:
        self._plans, state = case_base.definition.plans, case_base.state
        self._recent: Records[Recent] = state.records("recent choices", Recent)
        # By episode, its newest key. Frozen ones are seldom ended, so the longest idle make way.
        self._live: Records[str] = state.records("recent choices/episodes", str)
        self._frozen: Records[str] = state.records("recent choices/frozen episodes", str)
        # By the name of a goal that has such rules, how many choices they look back on.
        self.spans: dict[str, int] = {}
        for plan in self._plans.values():
            if span := max(plan.cooldown, plan.max_repeats or 0):
                self.spans[plan.goal] = max(span, self.spans.get(plan.goal, 0))

    def ruled_out(self, episode: str, agent: str, goal: Goal) -> dict[int, str]:
        """By slot, the reason."""
        if goal.name not in self.spans or not (recent := self._recent.get(_key(episode, agent, goal.number))):
            return {}
        slots, reasons = [slot for _, slot in recent.choices], dict[int, str]()
        for since, slot in reversed(list(enumerate(slots))):
            if (plan := self._plans.get(goal.plan_ids[slot])) is None:
                continue
            if since < plan.cooldown:
                reasons[slot] = f"its cooldown lasts for {plan.cooldown - since} more decisions"
            elif not since and len(list(takewhile(slot.__eq__, slots))) >= (
                plan.max_repeats or len(slots) + 1
            ):
                reasons[slot] = f"it has reached its max_repeats of {plan.max_repeats}"
        return reasons

    def note(self, episode: str, agent: str, goal: Goal, slot: int, number: int = 0) -> None:
        """A frozen choice has no decision's number."""
        key, episodes = _key(episode, agent, goal.number), self._live if number else self._frozen
        newest = episodes.drop(episode) if episode in episodes else ""
        recent = self._recent.get(key) or Recent(newest)
        episodes.put(episode, newest if key in self._recent else key)
        choices = ((number, slot), *recent.choices)[: self.spans[goal.name] + _SPARE]
        self._recent.put(key, replace(recent, choices=choices))
        if len(self._frozen) > limits.OPEN_EPISODES:
            self._drop(self._frozen, next(iter(self._frozen)))

    def cancelled(self, case_base: CaseBase, decision: Decision) -> None:
        key = _key(decision.episode, decision.choice.agent, decision.choice.goal)
        if recent := self._recent.get(key):
            choices = tuple(each for each in recent.choices if each[0] != decision.number)
            self._recent.put(key, replace(recent, choices=choices))

    def forget(self, episode: str) -> bool:
        """At an episode's end. True if anything was remembered."""
        known = [episodes for episodes in (self._live, self._frozen) if episode in episodes]
        for episodes in known:
            self._drop(episodes, episode)
        return bool(known)

    def _drop(self, episodes: Records[str], episode: str) -> None:
        key = episodes.drop(episode)
        while key in self._recent:
            key = self._recent.drop(key).older_key


def _key(episode: str, agent: str, goal: int) -> str:
    return key_of(episode, f"{goal} {agent}")
