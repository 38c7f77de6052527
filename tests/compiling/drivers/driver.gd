extends SceneTree
## As driver.py.

const Opponent = preload("compiled.gd")


func value(token: String):
	if token[0] == "n":
		var parts := token.substr(1).split("p")
		return int(parts[0]) * pow(2.0, int(parts[1])) if parts.size() == 2 else NAN
	return token == "b1" if token[0] == "b" else token.substr(1).hex_decode().get_string_from_utf8()


func _init() -> void:
	var opponent := Opponent.new()
	var features := {}
	var options := []
	for line in FileAccess.get_file_as_string("res://calls.txt").split("\n", false):
		var tokens := Array(line.split(" "))
		var given := tokens.slice(1).map(value)
		var result := ""
		var error = null
		match tokens[0]:
			"new":
				opponent = Opponent.new(int(given[0]), given[1])
			"set":
				features[given[0]] = given.slice(2) if given[1] else given[2]
				error = ""
			"option":
				options.append({"id": given[0], "plan": given[1], "features": features})
				features = {}
				error = ""
			"choose":
				var plan_id := opponent.choose(given[0], features, given.slice(3) if given[1] else null, options if given[2] else null)
				result = plan_id + "|" + opponent.option_id
				features = {}
				options = []
			"report":
				opponent.report(given[0])
			"end":
				opponent.end(given[0])
			"reload":
				result = opponent.save()
				opponent = Opponent.load(result)
			"load":
				var loaded = Opponent.load(given[0])
				error = "" if loaded else "save"
				opponent = loaded if loaded else opponent
			"step":
				var step = Opponent.steps(given[0])[int(given[1])]
				result = str(step.action, "|", step.args[given[2]][1], "|", int(step.args.count * 4))
				error = ""
		error = opponent.error if error == null else error
		print("=", ("!" + error if error else result).to_utf8_buffer().hex_encode())
	quit()
