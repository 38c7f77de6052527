extends SceneTree
## Ends a match the moment that its plan arrives, and quits as soon as the planner allows.

const Planner = preload("res://addons/casemate/planner.gd")


func _initialize() -> void:
	var planner = Planner.new()
	planner.url = FileAccess.get_file_as_string("res://url.txt")
	planner.timeout = 30.0
	root.add_child(planner)
	paused = true
	var episode = planner.episode()
	await episode.retrieve("BuildArmy", {"enemy_defense": "towers"}).done
	episode.end({"final_reward": 1})
	print("busy" if planner.is_busy() else "idle")
	while planner.is_busy():
		await self.process_frame
	quit()
