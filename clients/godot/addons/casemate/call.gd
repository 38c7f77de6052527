class_name CasemateCall
## A call under way: `await call.done`, or connect to it. It is never done in the call that made it.

## A CasemateDecision for a retrieval. Otherwise the server's answer, or a Dictionary with "error".
signal done(result)

const Values = preload("values.gd")
const FOR_THE_CLIENT = ["fallback", "deep"]

var method = ""
var request = {}
var options = {}
## Null, or an object whose `_answered(call, result)` hears the answer first, and emits `done`.
var asker = null
var tree = null
## Null, or the error that the call gets without being sent.
var mistake = null
var deadline = INF


func _init(its_method: String = "", its_request: Dictionary = {}, its_asker = null) -> void:
	method = its_method
	request = its_request
	asker = its_asker


## Adds the game's options to the request.
func take(given: Dictionary, known: Array) -> void:
	for key in given:
		if not str(key) in known:
			mistake = Values.error("INVALID_ARGUMENT", "%s is not one of %s" % [key, known])
		elif str(key) in FOR_THE_CLIENT:
			options[str(key)] = given[key]
		else:
			request[str(key)] = given[key]
