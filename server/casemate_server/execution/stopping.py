"""Ends parts of a tree: settles what has finished, stops the rest, and starts nothing."""

from casemate_server.execution.compiled_plans import CompiledPlans
from casemate_server.execution.decision_recorder import DecisionRecorder
from casemate_server.execution.nodes import DONE, UNDONE, Kind, Nodes, Status
from casemate_server.execution.world_state import WorldState, reasons

ENDINGS = {Status.FAILED: "failed", Status.INTERRUPTED: "was interrupted", Status.CANCELLED: "never ran"}


class Stopping:
    def __init__(
        self, nodes: Nodes, world: WorldState, compiled_plans: CompiledPlans, recorder: DecisionRecorder
    ) -> None:
        self.nodes, self.world, self.compiled_plans, self.recorder = nodes, world, compiled_plans, recorder

    def reached(self, number: int) -> bool:
        """Lets a running goal succeed, with its plan, if its success condition holds."""
        goal = self.nodes[number]
        if not goal.plans:  # It has only just been found not to hold.
            return False
        plan = self.nodes[goal.plans[-1]]
        if not self.world.holds(self.compiled_plans[plan.version].success, goal.args or {}):
            return False
        if plan.status is Status.RUNNING:
            self._end_steps(goal.plans[-1], f"{goal.name} holds")
            self._close(goal.plans[-1], Status.SUCCEEDED, "its goal holds")
        self.nodes.mark(number, Status.SUCCEEDED, "its success condition holds")
        return True

    def fail(self, number: int, reason: str) -> None:
        """Fails a node that is under way, and ends all that is under it."""
        node = self.nodes[number]
        if node.kind is Kind.PLAN:
            self.end_plan(number, Status.FAILED, reason)
            return
        if node.plans and self.nodes[node.plans[-1]].status is Status.RUNNING:
            self.end_plan(node.plans[-1], Status.FAILED, reason)
        self.halt(number, reason)
        self.nodes.mark(number, Status.FAILED, reason)

    def halt(self, number: int, reason: str) -> None:
        """Sets a goal or an action aside, unless it has ended or turns out to have succeeded."""
        nodes, node = self.nodes, self.nodes[number]
        if node.status is Status.PENDING or node.status is Status.WAITING:
            self.end_inserted(number, reason)
            nodes.mark(number, Status.CANCELLED, reason)
        elif node.status is not Status.RUNNING:
            return
        elif number in nodes.started:
            # The game has not heard of it yet, and now never will.
            del nodes.started[number]
            nodes.mark(number, Status.CANCELLED, reason, args=None)
        elif node.kind is Kind.ACTION:
            nodes.stopped.append(number)
            nodes.mark(number, Status.INTERRUPTED, f"stopped: {reason}")
        elif not self.reached(number):
            if node.plans and nodes[node.plans[-1]].status is Status.RUNNING:
                self.end_plan(node.plans[-1], Status.INTERRUPTED, reason)
            if node.plans and (plan := nodes[node.plans[-1]]).status is Status.SUCCEEDED:
                nodes.mark(number, Status.SUCCEEDED, f"plan {plan.name} succeeded")
            else:
                nodes.mark(number, Status.INTERRUPTED if nodes.ran(number) else Status.CANCELLED, reason)

    def end_inserted(self, step: int, reason: str = "its step no longer needs it") -> None:
        for goal in self.nodes[step].inserted[-1:]:
            self.halt(goal, reason)

    def end_plan(self, number: int, status: Status, reason: str) -> None:
        """Closes a plan as its steps have ended or, if they leave that open, with this status."""
        nodes, plan = self.nodes, self.nodes[number]
        undone = [step for each in nodes.steps(number) if (step := nodes[each]).status in UNDONE]
        if undone:
            culprit = min(undone, key=lambda step: step.status is not Status.FAILED)
            status = Status.FAILED if culprit.status is Status.FAILED else status
            self._end_steps(number, f"{culprit.name} {ENDINGS[culprit.status]}")
            reason = f"{culprit.name} {ENDINGS[culprit.status]}: {culprit.reason}"
        else:
            self._end_steps(number, reason)
        if all(nodes[step].status in DONE for step in nodes.steps(number)):
            unmet = self.world.unmet(self.compiled_plans[plan.version].success, nodes[plan.parent].args or {})
            status = Status.FAILED if unmet else Status.SUCCEEDED
            reason = f"its steps are done, yet {reasons(unmet)}" if unmet else "its steps are done"
        elif status is Status.INTERRUPTED and not nodes.ran(number):
            status = Status.CANCELLED
        self._close(number, status, reason)

    def _end_steps(self, plan: int, reason: str) -> None:
        # The last first, so that decisions are cancelled in the reverse of their making.
        for step in reversed(self.nodes.steps(plan)):
            self.halt(step, reason)

    def _close(self, plan: int, status: Status, reason: str) -> None:
        ended = self.nodes.mark(plan, status, reason)
        self.recorder.close(ended, status, is_root=ended.parent == self.nodes.root)
