extends SceneTree
## Presses the example's buttons. Arguments: the server's URL, and a timeout.


func _initialize() -> void:
	var scene = load("res://example/wargus.tscn").instantiate()
	scene.speed = 1000000.0
	root.add_child(scene)
	await process_frame
	scene.planner.url = OS.get_cmdline_user_args()[0]
	scene.planner.timeout = float(OS.get_cmdline_user_args()[1])
	for defense in ["Towers", "Pikemen"]:
		for _match in range(30):
			scene.get_node(defense).emit_signal("pressed")
			await scene.match_over
			print(scene.get_node("Status").text)
	print(scene.get_node("Server").text)
	quit()
