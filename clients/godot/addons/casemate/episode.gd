class_name CasemateEpisode
## One match.

const Call = preload("call.gd")
const Choices = preload("choices.gd")
const Decision = preload("decision.gd")
const PlanTree = preload("tree.gd")
const Values = preload("values.gd")

var id = Crypto.new().generate_random_bytes(16).hex_encode()

var _queue
var _options = {}
var _requests = 0
var _asking = 0
## The server holds something of the episode.
var _started = false
## Calls after which the server's record of the match may differ from what was played.
var _unanswered = 0
var _ended = false
## An end that waits for the calls under way.
var _held_end = null


func _init(queue = null, options: Dictionary = {}) -> void:
	_queue = queue
	_options = options.duplicate()


## Asks which plan to use for a goal. Options:
## - "plan_ids", or "options" (each a Dictionary of "id", "plan" and "features"): choose among these.
## - "baseline": what the game's own AI would do, as a plan's id or an option's.
## - "fallback": what to play if the server is away, as such an id, a compiled opponent, or a Callable like
##   its `choose`. The default is the baseline.
## - "deep": a Callable for each costly feature, which runs only if the feature could change the choice.
## - "agent_id" (a squad with its own decisions), "power" and "explain".
func retrieve(goal: String, situation: Dictionary = {}, options: Dictionary = {}) -> Call:
	var made = Call.new("retrieve_case", {"goal": goal, "situation": situation}, self)
	made.take(options, ["plan_ids", "options", "baseline", "fallback", "deep", "agent_id", "power", "explain"])
	_describe(made)
	return _ask(made)


## Records a choice that the game made itself: a plan's id or, with options, an option's. Options:
## "probability" (with which the game chose it), and "plan_ids", "options", "agent_id" and "power" as above.
func observe(goal: String, situation: Dictionary, choice, options: Dictionary = {}) -> Call:
	var made = Call.new("retrieve_case", {"goal": goal, "situation": situation}, self)
	made.take(options, ["probability", "plan_ids", "options", "agent_id", "power"])
	made.request["observed"] = {"choice": choice, "probability": made.options.get("probability")}
	_describe(made)
	return _ask(made)


## Hands a goal to the server, which runs its plans. Options: "args" (the goal's), "agent_id" and "deep".
func pursue(goal: String, options: Dictionary = {}) -> PlanTree:
	return PlanTree.new(self, goal, options)


## Ends the match. Options: "final_reward" (such as 1 for a win) and "truncated" (it was cut short).
## A plan that arrives after this is cancelled.
func end(options: Dictionary = {}) -> Call:
	var made = Call.new("end_episode")
	made.take(options, ["final_reward", "truncated"])
	if made.mistake != null or _ended:
		return _queue.submit(made, {})
	_ended = true
	_held_end = made
	_queue.held_ends += 1
	_release_end()
	return made


## Adds the fields that a retrieval and an advance share.
func _describe(made: Call) -> void:
	_identify(made).take(_options, ["profile", "frozen", "win_rate", "variant"])
	made.request["deferred"] = []
	for name in made.options.get("deep", {}):
		if not made.request.situation.has(name):
			made.request.deferred.append(name)
	if _ended:
		made.mistake = Values.error("FAILED_PRECONDITION", "the episode has ended")


## For a call that opens decisions, and that the end must therefore wait for.
func _ask(made: Call) -> Call:
	_asking += 1
	return _queue.submit(made)


func _identify(made: Call) -> Call:
	_requests += 1
	made.request["episode_id"] = id
	made.request["request_id"] = str(_requests)
	return made


func _release_end() -> void:
	if _held_end == null or _asking > 0:
		return
	var made = _identify(_held_end)
	_held_end = null
	_queue.held_ends -= 1
	made.asker = self
	if _unanswered > 0:
		made.request.erase("final_reward")
		made.request["truncated"] = true
	_queue.submit(made, null if _started or _unanswered > 0 else {})


func _answered(made: Call, result: Dictionary) -> void:
	if made.method == "end_episode":
		_on_end(made, result)
		return
	if made.method == "report_outcome":
		_unanswered += 1 if Values.is_away(result) else 0
		_queue.finish(made, result, result)
		return
	if result.has("needs"):
		made.request["computed"] = made.request.get("computed", {})
		for name in result.needs:
			made.request.computed[name] = made.options.deep[name].call()
		_queue.submit(made)
		return
	_asking -= 1
	if made.tree != null:
		made.tree._on_answer(made, result)
	else:
		_on_decision(made, result)
	_release_end()


func _on_decision(made: Call, result: Dictionary) -> void:
	var learning = not _options.get("frozen", false)
	_started = _started or (learning and not result.has("error"))
	var local = {}
	if Values.is_away(result):
		_unanswered += 1 if learning else 0
		local = Choices.answer(made.request, made.options.get("fallback"))
	var decision = Decision.new(self, local if local else result)
	decision.goal = made.request.goal
	decision.agent_id = made.request.get("agent_id", "")
	decision.is_fallback = not local.is_empty()
	# The game is already playing a plan that it chose itself.
	var observed = made.request.has("observed")
	if _ended and not observed:
		decision.cancelled()
	elif decision.error == null and not observed:
		_queue.announce("decided", [decision])
	_queue.finish(made, {} if decision.is_fallback else result, decision)


func _on_end(made: Call, result: Dictionary) -> void:
	if result.has("error") and result.error.code == "NOT_FOUND" and _unanswered > 0:
		result = {}
	# A refused call changed nothing, so the match can still be ended.
	if result.has("error") and not Values.is_away(result):
		_ended = false
	_queue.finish(made, result, result)
