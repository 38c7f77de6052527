extends SceneTree
## The scenario driver (see clients/README.md). It plays res://scenarios.json.

const Godot = preload("res://addons/casemate/engine.gd")
const Planner = preload("res://addons/casemate/planner.gd")

var _decisions = {}
var _results = []
var _trees = {}
## The name of each action that was started, by id.
var _actions = {}
var _computed = []
var _features = []


class Feature:
	var name
	var value
	var noted

	func compute():
		noted.append(name)
		return value


func _initialize() -> void:
	for scenario in Godot.from_text(FileAccess.get_file_as_string("res://scenarios.json")):
		var planner = Planner.new()
		for key in scenario.client:
			planner.set(key, scenario.client[key])
		root.add_child(planner)
		var episode = planner.episode(scenario.episode)
		var ticks = 0
		var start = Godot.milliseconds()
		_results = []
		_trees = {}
		_actions = {}
		_computed = []
		for frame in scenario.frames:
			for step in frame:
				_make(step, episode)
			while planner.is_busy():
				await self.process_frame
				ticks += 1
		var seconds = (Godot.milliseconds() - start) / 1000.0
		var line = {"name": scenario.name, "results": _results, "ticks": ticks, "seconds": seconds}
		line["computed"] = _computed
		print(Godot.to_text(line))
		planner.queue_free()
	quit()


func _make(step: Dictionary, episode) -> void:
	var index = _results.size()
	_results.append(null)
	var options = step.duplicate()
	for key in ["call", "as", "goal", "situation", "decision", "outcome", "finished", "interrupt"]:
		options.erase(key)
	var situation = step.get("situation", {})
	for feature in situation:
		if str(situation[feature]) == "NaN":
			situation[feature] = NAN
	options.erase("deep")
	for name in step.get("deep", {}):
		var feature = Feature.new()
		feature.name = name
		feature.value = step.deep[name]
		feature.noted = _computed
		_features.append(feature)
		options["deep"] = options.get("deep", {})
		options.deep[name] = Callable(feature, "compute")
	var result = {}
	var error = null
	match step["call"]:
		"retrieve":
			var got = await episode.retrieve(step.goal, situation, options).done
			_decisions[step.get("as")] = got
			result = {"plan_id": got.plan_id, "steps": got.steps, "fallback": got.is_fallback}
			error = got.error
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
		_trees[agent].connect("action_started", Callable(self, "_on_action_started"))
	var ids = {}
	for id in _actions:
		ids[_actions[id]] = id
	for name in step.get("finished", {}):
		_trees[agent].finish(ids[name], step.finished[name])
	if step.has("interrupt"):
		_trees[agent].interrupt()
	return _trees[agent]


func _on_action_started(id: String, action: String, _args: Dictionary) -> void:
	_actions[id] = action
