extends SceneTree
## Asks once, moves localhost to where the server is, and asks again. Arguments: the URL, and a hosts file.

const Planner = preload("res://addons/casemate/planner.gd")


func _initialize() -> void:
	var planner = Planner.new()
	planner.url = OS.get_cmdline_user_args()[0]
	planner.timeout = 0.5
	root.add_child(planner)
	var before = await planner.episode().retrieve("BuildArmy", {}, {"fallback": "light_army"}).done
	FileAccess.open(OS.get_cmdline_user_args()[1], FileAccess.WRITE).store_line("127.0.0.1 localhost")
	planner.timeout = 30.0
	var after = await planner.episode().retrieve("BuildArmy", {}, {"fallback": "light_army"}).done
	print(JSON.stringify({"fell_back": [before.is_fallback, after.is_fallback]}))
	quit()
