class_name CasemateCall
## A call under way: `await call.done`, or connect to it. It is never done in the call that made it.

## A CasemateDecision for a retrieval. Otherwise the server's answer, or a Dictionary with "error".
signal done(result)

const Values = preload("values.gd")
const FOR_THE_CLIENT = ["fallback", "deep", "probability"]
const NOT_IN_A_BATCH = ["ExportProfile", "ImportProfile"]

var method = ""
var request = {}
var options = {}
## Null, or an object whose `_answered(call, result)` hears the answer first, and emits `done`.
var asker = null
var tree = null
## Null, or the error that the call gets without being sent.
var mistake = null
var deadline = INF
## A batch cannot hold it, or its batch was refused whole.
var alone = false


func _init(its_method: String = "", its_request: Dictionary = {}, its_asker = null) -> void:
	method = its_method
	request = its_request
	asker = its_asker
	alone = method in NOT_IN_A_BATCH


## Adds the game's options to the request.
func take(given: Dictionary, known: Array) -> void:
	for key in given:
		if not str(key) in known:
			mistake = Values.error("INVALID_ARGUMENT", "%s is not one of %s" % [key, known])
		elif str(key) in FOR_THE_CLIENT:
			options[str(key)] = given[key]
		else:
			request[str(key)] = given[key]
	for list in ["plan_ids", "options"]:
		# An empty field cannot tell the server that the game's list was empty.
		if typeof(request.get(list)) >= TYPE_ARRAY and request[list].is_empty():
			request["no_plans"] = true
