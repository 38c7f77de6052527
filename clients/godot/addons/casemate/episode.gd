class_name CasemateEpisode
## One match.

const Call = preload("call.gd")
const Decision = preload("decision.gd")
const Values = preload("values.gd")

var id = Crypto.new().generate_random_bytes(16).hex_encode()

var _planner
var _options = {}
var _requests = 0
var _asking = 0
var _started = false
## The server may hold a decision that the game never saw, which must get no credit.
var _unanswered = false
var _ended = false
## An end that waits for the calls under way.
var _held_end = null


func _init(planner = null, options: Dictionary = {}) -> void:
	_planner = planner
	_options = options.duplicate()


## Asks which plan to use for a goal. Options: "fallback" (the plan to run if the server is away),
## "plan_ids" (choose among these), "agent_id" (a squad with its own decisions), "power" and "explain".
func retrieve(goal: String, situation: Dictionary = {}, options: Dictionary = {}) -> Call:
	var made = Call.new("retrieve_case", {"goal": goal, "situation": situation}, self)
	return _ask(made, made.take(options, ["fallback", "plan_ids", "agent_id", "power", "explain"]))


## Ends the match. Options: "final_reward" (such as 1 for a win) and "truncated" (it was cut short).
## A plan that arrives after this is cancelled.
func end(options: Dictionary = {}) -> Call:
	var made = Call.new("end_episode")
	var mistake = made.take(options, ["final_reward", "truncated"])
	if mistake != null or _ended:
		return _planner._submit(made, {} if mistake == null else mistake)
	_ended = true
	_held_end = made
	_release_end()
	return made


func _ask(made: Call, mistake) -> Call:
	if mistake == null:
		mistake = made.take(_options, ["profile", "frozen"])
	if _ended:
		mistake = Values.error("FAILED_PRECONDITION", "the episode has ended")
	_asking += 1
	return _planner._submit(_identify(made), mistake)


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
	made.asker = self
	if _unanswered:
		made.request.erase("final_reward")
		made.request["truncated"] = true
	var needed = (_started or _unanswered) and not _options.get("frozen", false)
	_planner._submit(made, null if needed else {})


func _answered(made: Call, result: Dictionary) -> void:
	if made.method == "end_episode":
		_on_end(made, result)
		return
	_started = _started or not result.has("error")
	_on_decision(made, result)
	_asking -= 1
	_release_end()


func _on_decision(made: Call, result: Dictionary) -> void:
	var decision = Decision.new(_planner, result)
	decision.goal = made.request.goal
	decision.agent_id = made.request.get("agent_id", "")
	if Values.is_away(result):
		_unanswered = true
		if made.options.has("fallback"):
			decision.plan_id = made.options.fallback
			decision.is_fallback = true
			decision.error = null
	if _ended:
		decision.cancelled()
	elif decision.error == null:
		_planner.emit_signal("decided", decision)
	_planner._finish(made, {} if decision.is_fallback else result, decision)


func _on_end(made: Call, result: Dictionary) -> void:
	if result.has("error") and result.error.code == "NOT_FOUND" and _unanswered:
		result = {}
	# A refused call changed nothing, so the match can still be ended.
	if result.has("error") and not Values.is_away(result):
		_ended = false
	_planner._finish(made, result, result)
