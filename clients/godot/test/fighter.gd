extends SceneTree
## Blocks on every turn of twenty fights in the offline scene, and prints who won each.

var _fights := 0


func _initialize() -> void:
	seed(1)
	var scene = load("res://example/boss.tscn").instantiate()
	scene.save_path = "res://boss.txt"
	scene.fight_over.connect(_on_fight_over)
	root.add_child(scene)
	await process_frame
	for _turn in 800:
		if _fights < 20:
			scene.get_node("%Damage/block").pressed.emit()
	quit()


func _on_fight_over(boss_won: bool) -> void:
	_fights += 1
	print("boss" if boss_won else "hero")
