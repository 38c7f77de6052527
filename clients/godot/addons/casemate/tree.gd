class_name CasemateTree
## A goal that the server pursues. Its signals say which actions to stop and start.

signal action_stopped(id)
signal action_started(id, action, args)
## The outcome is "succeeded", "failed" or "interrupted". The next advance pursues the goal anew.
signal goal_finished(outcome, reason)

const Call = preload("call.gd")
const Values = preload("values.gd")

var _episode
var _goal = ""
var _options = {}
var _finished = []
var _interrupting = false
var _busy = false
## A request whose answer never came. It may hold actions to start, so it is sent again.
var _lost = null
## The rewards of ticks that repeated a lost one. The next new tick carries them.
var _unsent_reward = 0.0


func _init(episode = null, goal: String = "", options: Dictionary = {}) -> void:
	_episode = episode
	_goal = goal
	_options = options.duplicate()


## True while an advance is under way. Another is refused until then.
func is_busy() -> bool:
	return _busy


## Notes how an action went, for the next advance: "succeeded", "failed", "interrupted" or "cancelled".
func finish(action_id: String, outcome: String, case_reward = null, opponent_action = null) -> void:
	var report = {"action_id": action_id, "outcome": "OUTCOME_" + outcome.to_upper()}
	report.merge({"case_reward": case_reward, "opponent_action": opponent_action})
	_finished.append(report)


## Makes the next advance give the goal up.
func interrupt() -> void:
	_interrupting = true


## One tick. Options: "global_reward" or "power", "time" (the game's clock), "objects" (lists of things
## that a step may choose from), and "plan_ids" and "baseline" for the goals that this tick expands.
## After a tick that got no answer, this repeats that tick.
func advance(situation: Dictionary = {}, options: Dictionary = {}) -> Call:
	var queue = _episode._queue
	if _busy:
		return queue.submit(Call.new(), Values.error("FAILED_PRECONDITION", "an advance is under way"))
	var request = {"goal": _goal, "situation": situation, "finished": _finished, "interrupt": _interrupting}
	var made = Call.new("advance", request, _episode)
	made.tree = self
	made.take(_options, ["args", "agent_id", "deep"])
	made.take(options, ["global_reward", "power", "time", "objects", "plan_ids", "baseline"])
	_episode._describe(made)
	var given = options.get("global_reward")
	var reward = _unsent_reward + (given if given is float or given is int else 0.0)
	if _unsent_reward != 0.0 and not options.has("power"):
		made.request["global_reward"] = reward
	if made.mistake == null:
		_unsent_reward = reward if _lost != null else 0.0
	if _lost != null and made.mistake == null:
		made.request = _lost
		_lost = null
		_episode._unanswered -= 1
	_busy = true
	return _episode._ask(made)


func _on_answer(made: Call, result: Dictionary) -> void:
	_busy = false
	if Values.is_away(result):
		_lost = made.request
		_episode._unanswered += 1
	# After these two errors the server will never take the reports.
	if not result.has("error") or result.error.code in ["NOT_FOUND", "ALREADY_EXISTS"]:
		for _report in made.request.finished:
			_finished.pop_front()
	if not result.has("error"):
		_episode._started = true
		_interrupting = _interrupting and not made.request.interrupt
	for id in result.get("stop", []):
		emit_signal("action_stopped", id)
	for action in result.get("start", []):
		emit_signal("action_started", action.id, action.action, action.get("args", {}))
	if result.has("outcome"):
		var outcome = result.outcome.trim_prefix("OUTCOME_").to_lower()
		emit_signal("goal_finished", outcome, result.get("reason", ""))
	_episode._queue.finish(made, result, result)
