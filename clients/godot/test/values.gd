extends SceneTree
## Sends Godot's own values in one frame, and prints what became of each. Argument: the URL.

const Choices = preload("res://addons/casemate/choices.gd")
const Planner = preload("res://addons/casemate/planner.gd")
const Values = preload("res://addons/casemate/values.gd")

var _results = {}


class TakesTheLast:
	var option_id = ""

	func choose(_goal, _situation, _plan_ids = null, options = null):
		option_id = options[-1].id
		return "stab"


func _initialize() -> void:
	var planner = Planner.new()
	planner.url = OS.get_cmdline_user_args()[0]
	planner.timeout = 30.0
	planner.failed.connect(func(_code, _message): pass)
	root.add_child(planner)
	var episode = planner.episode({"profile": 76561198000000001})
	var loop = []
	loop.append(loop)
	_ask("number_as_id", episode, "towers", {"agent_id": 7, "plan_ids": PackedStringArray(["heavy_army"])})
	_ask("string_name", episode, &"towers", {"agent_id": &"north"})
	_ask("color", episode, Color.RED, {})
	_ask("node", episode, root, {})
	_ask("loop", episode, loop, {})
	_ask("text_as_number", episode, "towers", {"power": {"own": "many", "enemy": 1}})
	loop.clear()
	var options = [{"id": "orc"}, {"id": "elf"}]
	_results["option"] = Choices.answer({"goal": "Attack", "situation": {}, "options": options}, TakesTheLast.new())
	while planner.is_busy():
		await process_frame
	print(Values.to_json(_results))
	quit()


func _ask(name: String, episode, defense, options: Dictionary) -> void:
	var decision = await episode.retrieve("BuildArmy", {"enemy_defense": defense}, options).done
	_results[name] = decision.error.message if decision.error else decision.agent_id
