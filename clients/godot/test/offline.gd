extends SceneTree
## Falls back on the example's compiled boss, and prints its choices. Argument: a URL where nothing listens.

const Boss = preload("res://example/compiled_boss.gd")
const Planner = preload("res://addons/casemate/planner.gd")
const HURT = {"boss_hp": 20, "player_hp": 100, "last_action": &"dodge", "last_move": "slam"}


func _initialize() -> void:
	var planner = Planner.new()
	planner.url = OS.get_cmdline_user_args()[0]
	planner.timeout = 0.2
	root.add_child(planner)
	var episode = planner.episode()
	var options = [{"id": 7, "plan": "guard"}, {"id": 8, "plan": "heal"}]
	var choices = []
	for offer in [{}, {"plan_ids": PackedStringArray(["guard"])}, {"options": options}]:
		offer["fallback"] = Boss.new(1)
		var decision = await episode.retrieve("Move", HURT, offer).done
		choices.append([decision.plan_id, decision.option_id])
	print(JSON.stringify({"choices": choices}))
	quit()
