## Between Godot's values and JSON's.

## Fields that are text in the API, and that games often number.
const IDS = ["agent_id", "profile", "variant", "baseline", "choice", "opponent_action", "id", "plan", "plan_ids"]
## Fields that hold the game's own names.
const FREE_FORM = ["situation", "features", "args", "objects", "computed"]
const DEEPEST = 32

static var _control_characters = RegEx.create_from_string("[\\x01-\\x1f]|\\\\v")


## A deep copy, with vectors as lists and ids as text. What JSON cannot carry is left for `flaw` to find.
static func plain(value, name: String = "", free: bool = false, depth: int = 0):
	if depth > DEEPEST:
		return Callable()
	if value is Dictionary:
		var fields = {}
		for key in value:
			if free or value[key] != null:
				fields[str(key)] = plain(value[key], str(key), free or str(key) in FREE_FORM, depth + 1)
		return fields
	if value is Vector2 or value is Vector2i:
		return [value.x, value.y]
	if value is Vector3 or value is Vector3i:
		return [value.x, value.y, value.z]
	if typeof(value) >= TYPE_ARRAY:  # Packed arrays too.
		return Array(value).map(func(item): return plain(item, name, free, depth + 1))
	if value is StringName or (not free and name in IDS and whole(value) is int):
		return str(whole(value))
	return value


## Why JSON cannot carry a plain value, or nothing. Godot would turn a color or a node into text.
static func flaw(value, name: String = "") -> String:
	if value is Dictionary or value is Array:
		for key in value:
			var found = flaw(value[key], key) if value is Dictionary else flaw(key, name)
			if found != "":
				return found
	elif value is float and not is_finite(value):
		return "%s is not a finite number" % name
	elif value is Callable and value.is_null():
		return "%s is nested too deeply" % name
	elif typeof(value) > TYPE_STRING:
		var expected = "a number, text, bool, vector, array or dictionary"
		return "%s is of type %s; use %s" % [name, type_string(typeof(value)), expected]
	return ""


## Godot leaves most control characters as they are, and writes one as \v. JSON allows neither.
static func to_json(value) -> String:
	var text = JSON.stringify(value, "", false, true)
	if _control_characters.search(text) != null:
		text = text.replace("\\\\", "\\u005c").replace("\\v", "\\u000b")
		for code in range(1, 32):
			text = text.replace(char(code), "\\u%04x" % code)
	return text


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
