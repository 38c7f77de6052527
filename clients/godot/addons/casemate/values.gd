## Between Godot's values and JSON's.

const Godot = preload("engine.gd")


## Turns vectors into lists, and leaves NaN for `flaw` to find.
static func plain(value):
	if value is Dictionary:
		var fields = {}
		for key in value:
			fields[str(key)] = plain(value[key])
		return fields
	if typeof(value) in Godot.VECTORS_2D:
		return [value.x, value.y]
	if typeof(value) in Godot.VECTORS_3D:
		return [value.x, value.y, value.z]
	if value is Array:
		var items = []
		for item in value:
			items.append(plain(item))
		return items
	return value


## Why JSON cannot carry the value, or nothing. A bad value would spoil its whole batch.
static func flaw(value, name: String = "") -> String:
	if value is float and (is_nan(value) or is_inf(value)):
		return "%s is not a finite number" % name
	if value is Dictionary or value is Array:
		for key in value:
			var found = flaw(value[key], key) if value is Dictionary else flaw(key, name)
			if found != "":
				return found
	return ""


## Godot reads every JSON number as a float. This turns 15.0 back into 15.
static func whole(value):
	if value is float and value == floor(value) and abs(value) < 9.0e15:
		return int(value)
	if value is Dictionary or value is Array:
		for key in value.keys() if value is Dictionary else range(value.size()):
			value[key] = whole(value[key])
	return value


static func error(code: String, message: String) -> Dictionary:
	return {"error": {"code": code, "message": message}}


## True if no answer came, so that the call may or may not have taken effect.
static func is_away(result: Dictionary) -> bool:
	return result.has("error") and result.error.code in ["UNAVAILABLE", "DEADLINE_EXCEEDED"]
