extends SceneTree
## The scenario driver (see clients/README.md). Usage: godot --headless -s test/driver.gd -- SCENARIOS

const Planner = preload("res://addons/casemate/planner.gd")
const Values = preload("res://addons/casemate/values.gd")

var _decisions = {}
var _results = []
var _trees = {}
## The name of each action that was started, by id.
var _actions = {}
var _computed = []
var _exported = ""


class StandIn:
	func choose(goal, situation, plan_ids = null):
		return plan_ids[-1] if plan_ids != null else "%s:%s" % [goal, situation.enemy_defense]


func _initialize() -> void:
	for scenario in JSON.parse_string(FileAccess.get_file_as_string(OS.get_cmdline_user_args()[-1])):
		var planner = Planner.new()
		for key in scenario.client:
			planner.set(key, scenario.client[key])
		root.add_child(planner)
		var episode = planner.episode(scenario.episode)
		var ticks = 0
		var start = Time.get_ticks_msec()
		_results = []
		_trees = {}
		_actions = {}
		_computed = []
		for frame in scenario.frames:
			for step in frame:
				_make(step, planner, episode)
			while planner.is_busy():
				await process_frame
				ticks += 1
		var seconds = (Time.get_ticks_msec() - start) / 1000.0
		var line = {"name": scenario.name, "results": _results, "ticks": ticks, "seconds": seconds}
		line["computed"] = _computed
		print(Values.to_json(line))
		if scenario.has("end_and_close"):
			episode.end({"final_reward": 1})
		planner.free()
	quit()


func _make(step: Dictionary, planner, episode) -> void:
	var index = _results.size()
	_results.append(null)
	var options = step.duplicate()
	for key in ["call", "as", "goal", "situation", "choice", "decision", "outcome", "finished", "interrupt"]:
		options.erase(key)
	var situation = step.get("situation", {})
	for feature in situation:
		if str(situation[feature]) == "NaN":
			situation[feature] = NAN
	options.erase("deep")
	for name in step.get("deep", {}):
		options["deep"] = options.get("deep", {})
		options.deep[name] = _compute.bind(name, step.deep[name])
	if situation.has("at"):
		situation["at"] = Vector2(situation.at[0], situation.at[1])
	if options.erase("opponent"):
		options["fallback"] = StandIn.new()
	var result = {}
	var error = null
	match step["call"]:
		"retrieve", "observe":
			var choice = [step.choice] if step.has("choice") else []
			var got = await episode.callv(step["call"], [step.goal, situation] + choice + [options]).done
			_decisions[step.get("as")] = got
			result = {"plan_id": got.plan_id, "steps": got.steps, "fallback": got.is_fallback}
			result.merge({"option_id": got.option_id, "probability": got.probability})
			error = got.error
		"export_profile":
			var got = await planner.export_profile(step.profile).done
			_exported = got.get("data", "")
			error = got.get("error")
		"import_profile":
			var got = await planner.import_profile(_exported, step.profile).done
			result = {"profile": got.get("profile", {}).get("name")}
			error = got.get("error")
		"advance":
			var got = await _tree(step, options, episode).advance(situation, options).done
			result = {"start": [], "stop": []}
			result["outcome"] = got.get("outcome", "_UNSPECIFIED").split("_")[1].to_lower()
			for id in got.get("stop", []):
				result.stop.append(_actions[id])
			for action in got.get("start", []):
				result.start.append({"action": _actions[action.id], "args": action.get("args", {})})
			error = got.get("error")
		"report":
			var rewards = [] if step.outcome == "cancelled" else [options]
			var got = await _decisions[step.decision].callv(step.outcome, rewards).done
			result = {"duplicate": got.get("duplicate", false)}
			error = got.get("error")
		"end":
			var got = await episode.end(options).done
			error = got.get("error")
	_results[index] = result if error == null else {"error": error.code, "message": error.message}


## The step's tree, told what has finished. It takes the options that are the tree's.
func _tree(step: Dictionary, options: Dictionary, episode):
	var own = {}
	for key in ["args", "agent_id", "deep"]:
		if options.has(key):
			own[key] = options[key]
			options.erase(key)
	var agent = step.get("agent_id", "")
	if not _trees.has(agent):
		_trees[agent] = episode.pursue(step.goal, own)
		_trees[agent].action_started.connect(_on_action_started)
	var ids = {}
	for id in _actions:
		ids[_actions[id]] = id
	for name in step.get("finished", {}):
		_trees[agent].finish(ids[name], step.finished[name], null, step.get("opponent_action"))
	options.erase("opponent_action")
	if step.has("interrupt"):
		_trees[agent].interrupt()
	return _trees[agent]


func _compute(name: String, value):
	_computed.append(name)
	return value


func _on_action_started(id: String, action: String, _args: Dictionary) -> void:
	_actions[id] = action
