"""Expansion and execution: brings one tree up to date with what the game sees."""

import math
from functools import partial
from typing import Any

from casemate.errors import ResourceExhausted
from casemate_server import limits
from casemate_server.definition import templates
from casemate_server.execution.compiled_plans import CompiledPlans, Task
from casemate_server.execution.decision_recorder import DecisionRecorder, parameters
from casemate_server.execution.nodes import DONE, NO_PARENT, UNDONE, Kind, Node, Nodes, Status
from casemate_server.execution.objects import Reservations
from casemate_server.execution.parameters import AllTaken, Missing, StepArguments, Taken, Unbound
from casemate_server.execution.stopping import ENDINGS, Stopping
from casemate_server.execution.structure import Providers, Pruning
from casemate_server.execution.world_state import RequestFault, Unmet, WorldState, reasons
from casemate_server.messages import AdvanceRequest, RetrieveCaseResponse
from casemate_server.names import digest, quoted
from casemate_server.planner.candidates import NoPlanApplies

# How often one goal is inserted for one step. Two requirements may keep undoing each other.
_INSERTIONS = 3


class _PastLimitError(Exception):
    """This plan, or the root goal, fails without trying what is left under it."""

    def __init__(self, node: int, reason: str) -> None:
        self.node, self.reason = node, reason


class Tick(Stopping):
    def __init__(
        self,
        nodes: Nodes,
        world: WorldState,
        compiled_plans: CompiledPlans,
        recorder: DecisionRecorder,
        providers: Providers,
        reservations: Reservations,
        request: AdvanceRequest,
        time: float,
    ) -> None:
        super().__init__(nodes, world, compiled_plans, recorder)
        self._providers, self._request, self._time = providers, request, time
        self._reservations = reservations
        self._definition = world.vocabulary.definition
        # The first loop of goals that was found.
        self.loop = ""
        # What the latest pass met: the earliest timeout, running actions, and steps that only wait.
        self.due, self._busy, self._blocked = math.inf, False, list[int]()
        # By name, the goals among the nodes up to `_indexed`.
        self._goals: dict[str, list[int]] = {}
        self._indexed = 0

    def start_tree(self, goal: str, args: dict[str, Any]) -> None:
        """Starts a tree, in place of one that has ended."""
        self.nodes.clear()
        self._make_room(1)
        root = self.nodes.add(Node(Kind.GOAL, goal, NO_PARENT))
        success = self.compiled_plans.success(goal)
        used = dict(success)
        for name in (*templates.nested_key_references(used), *templates.references(used)):
            if name not in self.world.observation.pending and self.world.lookup(name, args) is None:
                self._check_given(root, name)
        if self.world.holds(success, args):
            self.nodes.mark(root, Status.SKIPPED, "it already holds", args=args)
        else:
            self.nodes.mark(root, Status.RUNNING, "", args=args, branch=self._request.agent_id)

    def run(self) -> None:
        """Passes over the tree until it can do no more in this situation."""
        nodes = self.nodes
        while nodes[nodes.root].status is Status.RUNNING:
            self.due, self._busy, self._blocked, writes = math.inf, False, [], nodes.writes
            try:
                self._pursue(nodes.root)
            except _PastLimitError as limit:
                self.fail(limit.node, limit.reason)
                continue
            if not self._blocked:
                return
            if nodes.writes == writes:
                if self._busy or self.due < math.inf:
                    return
                stuck = self._blocked[0]
                self.fail(stuck, f"{nodes[stuck].reason}, and nothing is running that could change that")

    # Goals

    def _start_goal(self, number: int, args: dict[str, Any], note: str = "") -> None:
        nodes, name = self.nodes, self.nodes[number].name
        plans = list(nodes.above(number, Kind.PLAN))
        goals = [nodes[nodes[plan].parent] for plan in plans]
        place = goals[0].branch, nodes[plans[0]].name, self._position(number, plans[0]), name
        nodes.mark(
            number, Status.RUNNING, note, args=args, since=self._time, branch=f"{name[:200]}/{digest(place)}"
        )
        repeats = [level for level, goal in enumerate(goals) if goal.name == name]
        for level in repeats:
            if goals[level].args == args and not nodes.ran(plans[level]):
                nodes.mark(number, Status.FAILED, self._loop(goals[: level + 1], name))
                return
        if len(goals) < limits.TREE_DEPTH:
            self._pursue(number)
            return
        reason = f"goals are nested more than {limits.TREE_DEPTH} deep"
        names = [name, *(goal.name for goal in goals)]
        for level in reversed(range(len(goals))):
            # The whole loop fails at once: retrying at each of its levels would take for ever.
            if names[level + 1] in names[: level + 1]:
                inner = max(each for each in range(level + 1) if names[each] == names[level + 1])
                loop = self._loop(goals[inner : level + 1], names[inner])
                raise _PastLimitError(plans[level], f"{reason}; {loop}")
        nodes.mark(number, Status.FAILED, reason)

    def _position(self, number: int, plan: int) -> int:
        """Of the step that a goal is, or was inserted for."""
        parent = self.nodes[number].parent
        return (number if parent == plan else parent) - plan

    def _loop(self, goals: list[Node], name: str) -> str:
        loop = f"goals form a loop: {' -> '.join([*(goal.name for goal in reversed(goals)), name])}"
        self.loop = self.loop or loop
        return loop

    def _pursue(self, number: int) -> None:
        """Goes on with a running goal, retrying it until a plan runs or none is left."""
        nodes, goal = self.nodes, self.nodes[number]
        if self.reached(number):
            return
        while True:
            if goal.plans:
                if nodes[goal.plans[-1]].status is Status.RUNNING:
                    self._run_plan(goal.plans[-1], goal.args or {})
                plan = nodes[goal.plans[-1]]
                if plan.status is Status.RUNNING:
                    return
                if plan.status is Status.SUCCEEDED:
                    nodes.mark(number, Status.SUCCEEDED, f"plan {plan.name} succeeded")
                    return
            if (goal := self._expand(number, goal)).status is not Status.RUNNING:
                return

    def _expand(self, number: int, goal: Node) -> Node:
        """Gives a goal a plan that has not been tried there, or fails it."""
        nodes = self.nodes
        if goal.name not in self._definition.plans_by_goal:
            return nodes.mark(number, Status.CANCELLED, "an edit has left it without plans")
        tried = {nodes[plan].name for plan in goal.plans}
        plans = self._definition.plans_by_goal[goal.name]
        listed = [plan for plan in plans if plan in self._request.plan_ids]
        untried = [
            plan
            for plan in ([] if self._request.no_plans else listed or plans)
            if not tried or tried.isdisjoint((plan, self._definition.plans[plan].renamed_from))
        ]
        parent = next((nodes[plan].decision for plan in nodes.above(number, Kind.PLAN)), "")
        reason = "no plan in plan_ids is left" if listed else "no plan is left"
        if self._request.no_plans:
            reason = f"no plan for goal {quoted(goal.name)} applies: the game allows none"
        try:
            if untried:
                chosen = self.recorder.retrieve(
                    self._request, goal, untried if tried or listed else None, parent
                )
                return nodes.update(number, plans=(*goal.plans, self._add_plan(number, chosen)))
        except NoPlanApplies as error:
            reason = str(error)
        if goal.plans:
            last = nodes[goal.plans[-1]]
            reason = f"{reason}; {last.name} {ENDINGS[last.status]}: {last.reason}"
        return nodes.mark(number, Status.FAILED, reason)

    def _add_plan(self, goal: int, chosen: RetrieveCaseResponse) -> int:
        assert chosen.plan and chosen.case
        name = chosen.plan.id
        version = self.compiled_plans.pin(name)
        tasks = self.compiled_plans[version].tasks
        how = "explored" if chosen.explored else "chosen"
        plan = Node(
            Kind.PLAN,
            name,
            goal,
            Status.RUNNING,
            f"{how}, expecting {chosen.expected_reward:.3g}",
            version=version,
            steps=len(tasks),
            decision=chosen.decision_id,
            case=chosen.case.id,
        )
        try:
            self._make_room(1 + len(tasks))
        except _PastLimitError:
            self.recorder.close(plan, Status.CANCELLED)
            raise
        number = self.nodes.add(plan)
        for task in tasks:
            self.nodes.add(Node(Kind.GOAL if task.is_goal else Kind.ACTION, task.name, number))
        return number

    def _make_room(self, count: int) -> None:
        if len(self.nodes) + count > limits.TREE_NODES:
            reason = f"the tree would outgrow its limit of {limits.TREE_NODES:,} nodes"
            raise _PastLimitError(self.nodes.root, f"{reason}; {self.loop}" if self.loop else reason)
        if self.nodes.in_all_trees + count > limits.NODES:
            raise ResourceExhausted(f"the trees of this case base hold {limits.NODES:,} nodes; end episodes")

    # Plans and their steps

    def _run_plan(self, number: int, goal_args: dict[str, Any]) -> None:
        nodes, compiled = self.nodes, self.compiled_plans[self.nodes[number].version]
        states = [nodes[step].status for step in nodes.steps(number)]
        if not UNDONE.isdisjoint(states) or DONE.issuperset(states):
            self.end_plan(number, Status.INTERRUPTED, "its plan ended")
            return
        if broken := self.world.unmet(compiled.alive, goal_args):
            self.end_plan(number, Status.FAILED, f"its alive condition broke: {reasons(broken)}")
            return
        pruning = Pruning(compiled, goal_args, self.world, partial(self._taken, number))
        for position in compiled.order:
            step, task, status = number + 1 + position, compiled.tasks[position], states[position]
            if status is Status.RUNNING:
                self._watch(step, task)
            elif status not in DONE and all(states[before] in DONE for before in task.after):
                self._adapt(step, task, position, pruning)
            else:
                continue
            states[position] = nodes[step].status
            if states[position] in UNDONE:
                break
        if not UNDONE.isdisjoint(states) or DONE.issuperset(states):
            self.end_plan(number, Status.INTERRUPTED, "its plan ended")

    def _watch(self, number: int, task: Task) -> None:
        if task.is_goal:
            self._pursue(number)
        else:
            self._busy = True
        if task.timeout and self.nodes[number].status is Status.RUNNING:
            self._check_time(number, task.timeout, "it")

    def _check_time(self, number: int, timeout: float, what: str) -> None:
        due = self.nodes[number].since + timeout
        if self._time >= due:
            self.fail(number, f"{what} timed out after {timeout:g}")
        self.due = min(self.due, due)

    def _adapt(self, number: int, task: Task, position: int, pruning: Pruning) -> None:
        """A step whose turn has come is skipped, made to wait, or started."""
        if reason := pruning.why_needless(position):
            self.end_inserted(number)
            self.nodes.mark(number, Status.SKIPPED, reason)
            return
        args = pruning.arguments(position)
        if unmet := self.world.unmet(task.requires, args):
            self._meet(number, task, unmet)
        else:
            self.end_inserted(number)
            self._start(number, task, args)

    def _start(self, number: int, task: Task, arguments: StepArguments) -> None:
        try:
            args = arguments.final()
            self._check_parameters(task, args)
        except AllTaken as taken:
            self._wait_for_object(number, task, str(taken))
            return
        except (Unbound, ValueError) as fault:
            if isinstance(fault, Missing):
                self._check_given(next(self.nodes.above(number, Kind.GOAL)), fault.name)
            self.nodes.mark(number, Status.FAILED, str(fault))
            return
        if arguments.reserves:
            # A reservation counts only while its holder runs, and a goal's own steps start at once.
            self.nodes.update(number, status=Status.RUNNING)
            self._reservations.add(self.nodes.key(number), arguments.reserves)
        if task.is_goal:
            self._start_goal(number, args)
        else:
            holds = tuple(arguments.holds)
            self.nodes.mark(number, Status.RUNNING, "started", args=args, since=self._time, holds=holds)
            self.nodes.started[number] = None
            self._busy = True
        if task.timeout:
            self.due = min(self.due, self._time + task.timeout)

    def _check_parameters(self, task: Task, args: dict[str, Any]) -> None:
        for name, value in parameters(self._definition, task.name, args).items() if task.is_goal else ():
            try:
                self._definition.features[name].measure.parse(value)
            except ValueError as error:
                if name in task.bind and (among := task.bindings[name].among):
                    raise RequestFault(
                        f"objects.{among}: as {quoted(name)} of {task.name}, {error}"
                    ) from None
                raise

    def _check_given(self, goal: int, missing: str) -> None:
        """A feature may well be missing, but the root's parameters are for the caller to give."""
        name = self.nodes[goal].name
        declared = self._definition.goals.get(name)
        if goal == self.nodes.root and declared and missing in declared.params:
            raise RequestFault(f"args: goal {quoted(name)} needs its parameter {quoted(missing)}")

    # Listed objects

    def _taken(self, plan: int) -> Taken:
        """For the steps of a plan, which may use what the goals above them have reserved."""
        nodes = self.nodes
        held = {name for action in nodes.running(Kind.ACTION) for name in nodes[action].holds}
        return Taken(held, self._reservations.against({*map(nodes.key, nodes.above(plan, Kind.GOAL))}))

    def _wait_for_object(self, number: int, task: Task, reason: str) -> None:
        nodes, step = self.nodes, self.nodes[number]
        if step.reason != reason:
            since = self._time if step.status is Status.PENDING else step.since
            nodes.mark(number, Status.WAITING, reason, since=since)
        # Another agent's step may be about to let go.
        self._busy |= bool(self._reservations.against({*map(nodes.key, nodes)}))
        self._blocked.append(number)
        if task.timeout:
            self._check_time(number, task.timeout, f"{reason}, and the wait")

    # Requirements

    def _meet(self, number: int, task: Task, unmet: list[Unmet]) -> None:
        """Pursues a goal that would meet a step's requirement, or else lets the step wait."""
        nodes, step = self.nodes, self.nodes[number]
        if step.status is Status.PENDING:
            step = nodes.mark(number, Status.WAITING, reasons(unmet), since=self._time)
        if step.inserted and nodes[step.inserted[-1]].status is Status.RUNNING:
            self._pursue(step.inserted[-1])
            if nodes[step.inserted[-1]].status is Status.RUNNING:
                return
            step = nodes.mark(number, Status.WAITING, reasons(unmet), since=self._time)
        while provider := self._provider(number, unmet):
            self._make_room(1)
            goal = nodes.add(Node(Kind.GOAL, provider[0], number))
            step = nodes.update(number, inserted=(*step.inserted, goal))
            self._start_goal(goal, provider[1], f"inserted because {provider[2]}")
            if nodes[goal].status is Status.RUNNING:
                return
        if step.inserted and (last := nodes[step.inserted[-1]]).status is Status.FAILED:
            nodes.mark(number, Status.FAILED, f"{reasons(unmet)}, and {last.name} failed: {last.reason}")
            return
        self._blocked.append(number)
        if task.timeout:
            self._check_time(number, task.timeout, f"{reasons(unmet)}, and the wait")

    def _provider(self, number: int, unmet: list[Unmet]) -> tuple[str, dict[str, Any], str] | None:
        nodes = self.nodes
        above = {number, *nodes.above(number, Kind.GOAL)}
        for each in unmet:
            for name, args in self._providers.of(each):
                same = [goal for goal in self._goals_named(name) if nodes[goal].args == args]
                running = {goal for goal in same if nodes[goal].status is Status.RUNNING}
                if running - above:
                    break  # Another branch is seeing to it.
                mine = [nodes[goal].status for goal in same if nodes[goal].parent == number]
                if not running and Status.FAILED not in mine and len(mine) < _INSERTIONS:
                    return name, args, each.reason
        return None

    def _goals_named(self, name: str) -> list[int]:
        for number in range(max(self._indexed, self.nodes.root), self.nodes.end):
            if (node := self.nodes[number]).kind is Kind.GOAL:
                self._goals.setdefault(node.name, []).append(number)
        self._indexed = self.nodes.end
        return self._goals.get(name, [])
