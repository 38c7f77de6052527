extends SceneTree
## The scenario driver (see clients/README.md). It plays res://scenarios.json.

const Godot = preload("res://addons/casemate/engine.gd")
const Planner = preload("res://addons/casemate/planner.gd")

var _decisions = {}
var _results = []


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
		for frame in scenario.frames:
			for step in frame:
				_make(step, episode)
			while planner.is_busy():
				await self.process_frame
				ticks += 1
		var seconds = (Godot.milliseconds() - start) / 1000.0
		var line = {"name": scenario.name, "results": _results, "ticks": ticks, "seconds": seconds}
		print(Godot.to_text(line))
		planner.queue_free()
	quit()


func _make(step: Dictionary, episode) -> void:
	var index = _results.size()
	_results.append(null)
	var options = step.duplicate()
	for key in ["call", "as", "goal", "situation", "decision", "outcome"]:
		options.erase(key)
	var situation = step.get("situation", {})
	for feature in situation:
		if str(situation[feature]) == "NaN":
			situation[feature] = NAN
	var result = {}
	var error = null
	match step["call"]:
		"retrieve":
			var got = await episode.retrieve(step.goal, situation, options).done
			_decisions[step.get("as")] = got
			result = {"plan_id": got.plan_id, "steps": got.steps, "fallback": got.is_fallback}
			error = got.error
		"report":
			var rewards = [] if step.outcome == "cancelled" else [options]
			var got = await _decisions[step.decision].callv(step.outcome, rewards).done
			result = {"duplicate": got.get("duplicate", false)}
			error = got.get("error")
		"end":
			var got = await episode.end(options).done
			error = got.get("error")
	_results[index] = result if error == null else {"error": error.code, "message": error.message}
