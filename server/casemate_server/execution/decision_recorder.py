"""A tree's dealings with the planner: one decision for each plan, and the rewards that go to it."""

from typing import Any

from casemate_server.definition.definition import Definition
from casemate_server.execution.between_trees import BetweenTrees, Report
from casemate_server.execution.nodes import NO_PARENT, Node, Status, Tree
from casemate_server.execution.world_state import Needs
from casemate_server.messages import AdvanceRequest, RetrieveCaseRequest, RetrieveCaseResponse
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Context


def parameters(definition: Definition, goal: str, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments that count as features."""
    declared = definition.goals.get(goal)
    return {name: args[name] for name in declared.params if name in args} if declared else {}


class DecisionRecorder:
    def __init__(self, planner: Planner, between: BetweenTrees, key: str, tree: Tree) -> None:
        self._planner, self._between, self._key, self._tree = planner, between, key, tree

    def retrieve(
        self, request: AdvanceRequest, goal: Node, plan_ids: list[str] | None, parent: str
    ) -> RetrieveCaseResponse:
        """Chooses a plan for a goal that is starting or being retried."""
        tree, definition = self._tree, self._planner.case_base.definition
        retrieval = RetrieveCaseRequest(
            episode_id=request.episode_id,
            goal=goal.name,
            situation=(request.situation or {}) | parameters(definition, goal.name, goal.args or {}),
            plan_ids=plan_ids or [],
            agent_id=goal.branch,
            profile=tree.profile,
            frozen=tree.frozen,
            deferred=request.deferred,
            computed=request.computed,
            baseline=request.baseline if request.baseline in definition.plans_by_goal[goal.name] else "",
            win_rate=request.win_rate,
            variant=request.variant,
        )
        context = Context(private=tree.private, parent=parent, agent=request.agent_id)
        is_root = goal.parent == NO_PARENT
        if is_root:
            # Before the choice, which should know how the last plan went.
            self._between.flush(self._key)
        response = self._planner.retrieving.retrieve(retrieval, context)
        if response.needs:
            raise Needs(response.needs)
        if is_root and (carried := self._between.take_carried(self._key)):
            self._planner.episodes.credit(response.decision_id, carried, steps=0, upward=False)
        return response

    def pay(self, plans: list[Node], global_reward: float) -> None:
        """Each plan gets R once, however many are running under it."""
        for plan in plans:
            self._planner.episodes.credit(plan.decision, global_reward, steps=0, upward=False)

    def close(self, plan: Node, status: Status | None, is_root: bool = False) -> None:
        """Reports a plan. With no status, it was still running when its episode ended."""
        episodes, learning = self._planner.episodes, self._planner.learning
        if plan.decision not in episodes.open:
            return
        decision = episodes.decision(plan.decision)
        if status is Status.CANCELLED:
            episodes.cancel(decision)
            return
        pays_level = learning.values.pays_power_level(decision.settings_hash)
        failure_reward = learning.settings_of(decision.settings_hash).failure_reward
        report = Report(
            plan.decision,
            f"OUTCOME_{status.name}" if status else "",
            (self._tree.power or 0.0) if pays_level else 0.0,
            failure_reward if status is Status.FAILED else plan.reward,
            plan.opponent_action,
        )
        if is_root and self._tree.rewarded and not pays_level:
            self._between.delay(self._key, report)
        else:
            self._between.send(report)
