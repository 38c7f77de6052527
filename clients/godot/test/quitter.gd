extends SceneTree
## Plays a match while paused, ends it with a retrieval under way, and quits at once. Argument: the URL.

const Planner = preload("res://addons/casemate/planner.gd")


func _initialize() -> void:
	var planner = Planner.new()
	planner.url = OS.get_cmdline_user_args()[0]
	planner.timeout = 30.0
	root.add_child(planner)
	paused = true
	var episode = planner.episode()
	var decision = await episode.retrieve("BuildArmy", {"enemy_defense": "towers"}).done
	decision.succeeded()
	episode.retrieve("BuildArmy", {"enemy_defense": "towers"})
	episode.end({"final_reward": 1})
	quit()
