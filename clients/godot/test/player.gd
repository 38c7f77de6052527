extends SceneTree
## Presses the example's buttons. The server's URL is in res://url.txt.


func _initialize() -> void:
	var scene = load("res://example/wargus.tscn").instantiate()
	scene.speed = 1000000.0
	root.add_child(scene)
	await self.process_frame
	scene.planner.url = FileAccess.get_file_as_string("res://url.txt")
	scene.planner.timeout = float(OS.get_environment("TIMEOUT"))
	for defense in ["Towers", "Pikemen"]:
		for _match in range(30):
			scene.get_node(defense).emit_signal("pressed")
			await scene.match_over
			print(scene.get_node("Status").text)
	print(scene.get_node("Server").text)
	while scene.planner.is_busy():
		await self.process_frame
	quit()
