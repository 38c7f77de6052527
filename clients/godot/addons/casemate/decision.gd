class_name CasemateDecision
## A plan to run. Report once how it went.
##
## Rewards are "global_reward" (R, how the whole game moved) or "power" ({"own": 9, "enemy": 4}),
## "case_reward" (r, how well this plan did its job) and "opponent_action" (what the opponent did meanwhile).

const Call = preload("call.gd")

var goal = ""
var agent_id = ""
## Empty after an error.
var plan_id = ""
## Empty unless the retrieval had options.
var option_id = ""
## With which this choice was made. Null if that is not known.
var probability = null
var steps = []
## True if the server was away, and this is the plan that the game named.
var is_fallback = false
## Null, or "code" and "message".
var error = null
## The whole answer, with the case and its similarity.
var response = {}

var _episode
var _id = ""


func _init(episode = null, answer: Dictionary = {}) -> void:
	_episode = episode
	response = answer
	error = answer.get("error")
	_id = answer.get("decisionId", "")
	plan_id = answer.get("plan", {}).get("id", "")
	option_id = answer.get("optionId", "")
	probability = float(answer.probability) if answer.has("probability") else null
	steps = answer.get("plan", {}).get("steps", [])


func succeeded(rewards: Dictionary = {}) -> Call:
	return _report("OUTCOME_SUCCEEDED", rewards)


func failed(rewards: Dictionary = {}) -> Call:
	return _report("OUTCOME_FAILED", rewards)


## It ran and was set aside.
func interrupted(rewards: Dictionary = {}) -> Call:
	return _report("OUTCOME_INTERRUPTED", rewards)


## It never ran. Later reports are dropped.
func cancelled() -> Call:
	var made = _report("OUTCOME_CANCELLED", {})
	_id = ""
	return made


func _report(outcome: String, rewards: Dictionary) -> Call:
	var made = Call.new("report_outcome", {"decision_id": _id, "outcome": outcome}, _episode)
	made.take(rewards, ["global_reward", "case_reward", "power", "opponent_action"])
	return _episode._queue.submit(made, {} if _id == "" else null)
