"""The calls of plan trees: Advance and GetTree."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from casemate.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from casemate_server import limits
from casemate_server.definition.validation import at
from casemate_server.execution import showing
from casemate_server.execution.arguments import plain
from casemate_server.execution.between_trees import BetweenTrees
from casemate_server.execution.compiled_plans import CompiledPlans
from casemate_server.execution.decision_recorder import DecisionRecorder
from casemate_server.execution.nodes import Kind, Node, Nodes, Status, Tree
from casemate_server.execution.objects import Reservation, Reservations
from casemate_server.execution.structure import Providers
from casemate_server.execution.tick import Tick
from casemate_server.execution.world_state import ReadSet, RequestFault, Vocabulary, WorldState
from casemate_server.messages import (
    AdvanceRequest,
    AdvanceRequestFinished,
    AdvanceResponse,
    AdvanceResponseAction,
    GetTreeRequest,
    Outcome,
)
from casemate_server.names import key_of, quoted, unknown
from casemate_server.planner.deep import Observation, observation_of
from casemate_server.planner.idempotency import REUSED, fingerprint
from casemate_server.planner.planner import Planner
from casemate_server.planner.quotas import Quota
from casemate_server.planner.requests import (
    Context,
    Message,
    check_win_rate,
    checked_reward,
    decode,
    finite,
    power_ratio,
)
from casemate_server.state.state import Records

log = logging.getLogger(__name__)

_OUTCOMES: dict[Status, Outcome] = {
    Status.SUCCEEDED: "OUTCOME_SUCCEEDED",
    Status.SKIPPED: "OUTCOME_SUCCEEDED",
    Status.FAILED: "OUTCOME_FAILED",
    Status.INTERRUPTED: "OUTCOME_INTERRUPTED",
    Status.CANCELLED: "OUTCOME_CANCELLED",
}


class Quiescent(NamedTuple):
    """A running tree has nothing to do until what it has seen changes, or this time comes."""

    goal: Node
    read_set: ReadSet
    due: float

    def lasts(self, request: AdvanceRequest, observation: Observation, time: float) -> bool:
        return (
            not (request.finished or request.interrupt or time >= self.due)
            and request.goal in ("", self.goal.name)
            and (request.args is None or request.args == self.goal.args)
            and self.read_set.unchanged(observation)
        )


class Trees:
    """The plan trees of one case base."""

    def __init__(self, planner: Planner) -> None:
        state, definition = planner.state, planner.case_base.definition
        self._planner, self._definition = planner, definition
        self._trees: Records[Tree] = state.records("trees", Tree)
        self._nodes: Records[Node] = state.records("tree nodes", Node)
        self._newest_agents: Records[str] = state.records("tree agents", str)
        self._reserved: Records[list[Reservation]] = state.records("tree reservations", list[Reservation])
        bound = ((name, each.owner) for name, each in planner.episodes.episodes.items() if each.owner)
        trees = ((owner, tree) for name, owner in bound for _, _, tree in self._of_episode(name))
        owners = (owner for owner, tree in trees for _ in range(tree.root, tree.end))
        self._quota = Quota(state, limits.NODES, "nodes in plan trees", owners)
        self._compiled_plans = CompiledPlans(state, definition)
        self._between = BetweenTrees(planner)
        self._vocabulary = Vocabulary(definition)
        self._providers = Providers(definition, self._vocabulary)
        # Only a shortcut: without an entry the tree is walked, with the same result.
        self._quiescent: dict[str, Quiescent] = {}
        self._warned_of_loop = False
        planner.episodes.before_end.append(self._drop_trees)

    def advance(self, request: AdvanceRequest, context: Context) -> AdvanceResponse:
        """Raises Needs for deep features, and the caller undoes what has been done."""
        self._check(request)
        answers = self._planner.answers
        key, content = key_of(request.episode_id, request.request_id), fingerprint(request)
        if request.request_id and (first := answers.first(key, content, REUSED, AdvanceResponse)):
            return first
        try:
            response = self._advance(request, context)
        except RequestFault as fault:
            raise InvalidArgument(str(fault)) from None
        if request.request_id:
            answers.keep(key, content, response, context.owner)
        return response

    def _check(self, request: AdvanceRequest) -> None:
        if not request.episode_id:
            raise InvalidArgument("episode_id: it is required")
        if request.power is not None and request.global_reward is not None:
            raise InvalidArgument("power: send it or global_reward, not both")
        if request.no_plans and request.plan_ids:
            raise InvalidArgument("no_plans: send it or plan_ids, not both")
        check_win_rate(request.win_rate)
        if request.args is not None:
            with at("args"):
                request.args = plain(request.args)
        for name, listed in (request.objects or {}).items():
            if not isinstance(listed, list | tuple) or not all(isinstance(each, dict) for each in listed):
                raise InvalidArgument(f"objects: {quoted(name)} must be a list of objects")

    def _advance(self, request: AdvanceRequest, context: Context) -> AdvanceResponse:
        planner, key = self._planner, key_of(request.episode_id, request.agent_id)
        for field, named in (("plan_ids", request.plan_ids), ("baseline", filter(None, [request.baseline]))):
            for plan_id in named:
                if plan_id not in self._definition.plans:
                    raise InvalidArgument(f"{field}: {unknown('plan', plan_id, self._definition.plans)}")
        observation = observation_of(self._definition, request)
        settings_hash = planner.episodes.touch(request.episode_id, context.owner).settings_hash
        settings = planner.learning.settings_of(settings_hash)
        reward = checked_reward("global_reward", request.global_reward, settings)
        tree = self._trees.get(key) or self._new_tree(request)
        power = power_ratio(request.power)
        if (
            power is not None
            and tree.power is not None
            and not planner.learning.values.pays_power_level(settings_hash)
        ):
            reward = power - tree.power
        timed = request.time is not None
        tree = replace(
            tree,
            time=finite("time", request.time) if timed else tree.time + (not tree.timed),
            timed=timed or tree.timed,
            power=tree.power if power is None else power,
            rewarded=tree.rewarded or power is not None or request.global_reward is not None,
        )
        self._trees.put(key, tree)
        if reward:
            self._pay(request, key, tree, reward)
        quiescent = self._quiescent.get(key)
        if quiescent is not None and quiescent.lasts(request, observation, tree.time):
            return AdvanceResponse()
        self._quiescent.pop(key, None)
        nodes = Nodes(self._nodes, key, tree)
        for position, finished in enumerate(request.finished):
            field = f"finished[{position}].case_reward"
            earned = checked_reward(field, finished.case_reward, settings)
            _take_report(tree, nodes, finished, earned, f"finished[{position}]")
        world = WorldState(self._vocabulary, observation, request.objects or {})
        before = len(self._nodes)
        response = self._walk(request, context, key, tree, nodes, world)
        self._quota.take(planner.episodes.episode(request.episode_id).owner, len(self._nodes) - before)
        return response

    def _recorder(self, key: str, tree: Tree) -> DecisionRecorder:
        return DecisionRecorder(self._planner, self._between, key, tree)

    def _pay(self, request: AdvanceRequest, key: str, tree: Tree, reward: float) -> None:
        episodes, nodes = self._planner.episodes, Nodes(self._nodes, key, tree)
        if running := nodes.running_plans():
            self._recorder(key, tree).pay([nodes[plan] for plan in running], reward)
        elif len(nodes) and episodes.branch(request.episode_id, request.agent_id):
            # No plan can have earned what comes before the agent's first.
            self._between.pay(key, reward)
        episodes.pay(request.episode_id, reward)

    def _new_tree(self, request: AdvanceRequest) -> Tree:
        older = self._newest_agents.get(request.episode_id)
        self._newest_agents.put(request.episode_id, request.agent_id)
        return Tree(older, 0 if older is None else self._trees[key_of(request.episode_id, older)].ordinal + 1)

    def _walk(
        self, request: AdvanceRequest, context: Context, key: str, tree: Tree, nodes: Nodes, world: WorldState
    ) -> AdvanceResponse:
        recorder = self._recorder(key, tree)
        reservations = Reservations(self._reserved, self._nodes, request.episode_id)
        tick = Tick(
            nodes, world, self._compiled_plans, recorder, self._providers, reservations, request, tree.time
        )
        root = nodes[nodes.root] if len(nodes) else None
        same_goal = root is not None and request.goal in ("", root.name)
        args = request.args if request.args is not None else (root.args if root and same_goal else None) or {}
        goes_on = root is not None and same_goal and args == root.args
        if root is None and (request.interrupt or not request.goal):
            if request.interrupt:
                raise NotFound(_no_tree(request.episode_id, request.agent_id))
            raise InvalidArgument("goal: it is required to start a tree")
        if root is not None and (request.interrupt or not goes_on):
            tick.halt(nodes.root, "the game gave it up" if request.interrupt else "the game set another goal")
        ended = root is None or root.status is not Status.RUNNING
        fresh = not request.interrupt and (not goes_on or (ended and bool(request.goal)))
        if fresh:
            goal = request.goal or nodes[nodes.root].name
            self._check_root(goal, args)
            tree = replace(tree, frozen=request.frozen, profile=request.profile, private=context.private)
            tick.recorder = self._recorder(key, tree)
            tick.start_tree(goal, args)
        tick.run()
        root = nodes[nodes.root]
        if tick.loop and not self._warned_of_loop:
            # A fallback can hide a loop from the game, and its designer should still hear of it.
            self._warned_of_loop = True
            log.warning("in case base %s, %s", self._definition.name, tick.loop)
        if fresh and root.status is Status.FAILED and (tick.loop or not root.plans):
            raise FailedPrecondition(tick.loop or root.reason)
        if nodes.writes:
            self._trees.put(key, replace(tree, root=nodes.root, end=nodes.end))
        elif root.status is Status.RUNNING and not world.saw_objects:
            self._quiescent[key] = Quiescent(root, world.read_set, tick.due)
            if undo := self._planner.state.undo:
                undo.append((self._quiescent.pop, key, None))
        return AdvanceResponse(
            start=[
                AdvanceResponseAction(tree.node_id(each), nodes[each].name, nodes[each].args)
                for each in nodes.started
            ],
            stop=[tree.node_id(each) for each in sorted(nodes.stopped)],
            outcome=_OUTCOMES.get(root.status, "OUTCOME_UNSPECIFIED"),
            reason=root.reason if root.status in _OUTCOMES else "",
            revisions=self._planner.case_base.revisions(),
        )

    def _check_root(self, goal: str, args: dict[str, Any]) -> None:
        self._planner.case_base.goal(goal)
        if declared := self._definition.goals.get(goal):
            for name, value in args.items():
                with at("args", name):
                    if name not in declared.params:
                        raise ValueError(unknown("parameter", name, declared.params))
                    self._definition.features[name].measure.parse(value)

    def _drop_trees(self, episode: str, truncated: bool) -> None:
        """Drops the trees of an episode that is ending. Their plans keep what they have earned."""
        if episode not in self._newest_agents:
            return
        for _, key, tree in self._of_episode(episode):
            self._trees.drop(key)
            self._quiescent.pop(key, None)
            nodes, recorder = Nodes(self._nodes, key, tree), self._recorder(key, tree)
            self._between.flush(key)
            self._between.take_carried(key)
            for plan in reversed(nodes.running_plans()):
                recorder.close(nodes[plan], Status.CANCELLED if truncated else None)
            self._quota.take(self._planner.episodes.episode(episode).owner, -len(nodes))
            nodes.clear()
        self._newest_agents.drop(episode)
        if episode in self._reserved:
            self._reserved.drop(episode)

    def _of_episode(self, episode: str) -> Iterator[tuple[str, str, Tree]]:
        """Each agent with its key and its tree, the newest first."""
        agent = self._newest_agents.get(episode)
        while agent is not None:
            tree = self._trees[key := key_of(episode, agent)]
            yield agent, key, tree
            agent = tree.older_agent

    def shown(self, episode: str, most_nodes: int, most_bytes: int) -> list[Message]:
        """The first nodes of an episode's trees, by agent, the newest agent first."""
        trees = (
            (agent, tree, Nodes(self._nodes, key, tree)) for agent, key, tree in self._of_episode(episode)
        )
        return showing.first_nodes(trees, most_nodes, most_bytes)

    def read(self, message: Message) -> Message:
        request = decode(message, GetTreeRequest)
        self._planner.episodes.episode(request.episode_id)
        key = key_of(request.episode_id, request.agent_id)
        if key not in self._trees:
            raise NotFound(_no_tree(request.episode_id, request.agent_id))
        tree = self._trees[key]
        return showing.page(tree, Nodes(self._nodes, key, tree), request.page_token)


def _no_tree(episode: str, agent: str) -> str:
    return f"episode {quoted(episode)} has no plan tree" + (f" for agent {quoted(agent)}" if agent else "")


def _take_report(
    tree: Tree, nodes: Nodes, finished: AdvanceRequestFinished, reward: float, field: str
) -> None:
    if finished.outcome == "OUTCOME_UNSPECIFIED":
        raise InvalidArgument(f"{field}.outcome: it is required")
    number = tree.number_of(finished.action_id)
    if number is not None and number < tree.root:
        return
    if number is None or (action := nodes[number]).kind is not Kind.ACTION or action.args is None:
        raise NotFound(
            f"{field}: action {quoted(finished.action_id)} was not started in this agent's tree,"
            " or its episode has ended or expired"
        )
    if action.reported and (action.reported, action.reward) != (finished.outcome, reward):
        raise AlreadyExists(f"{field}: the action was reported with different content; the first stands")
    if action.status is Status.RUNNING:
        status = Status[finished.outcome.removeprefix("OUTCOME_")]
        nodes.mark(number, status, "the game said so", reported=finished.outcome, reward=reward)
        if finished.opponent_action:
            nodes.update(action.parent, opponent_action=finished.opponent_action)
        if reward and status is not Status.CANCELLED:
            nodes.update(action.parent, reward=nodes[action.parent].reward + reward)


def get_tree(planner: Planner, message: Message) -> Message:
    """GetTree."""
    return planner.layer(Trees).read(message)
