class_name CasematePlanner
extends Node
## One case base on one server. A frame's calls travel as one batch, and none blocks.

## A retrieval has its plan, which may be the fallback.
signal decided(decision)
## A call was refused, or got no answer. With nothing connected, a refusal is logged.
signal failed(code, message)
signal server_lost
signal server_back

const Call = preload("call.gd")
const Episode = preload("episode.gd")
const Queue = preload("queue.gd")

## The server's --http-port.
@export var url: String = "http://127.0.0.1:8050"
## Empty: the server's default.
@export var case_base: String = ""
@export var token: String = ""
## How many seconds one call may take, resends included.
@export var timeout: float = 2.0

## True from a call that found the server away until the next answer. Calls then get one try.
var away: bool:
	get:
		return _queue != null and _queue.away

var _queue = null


## Starts a match. Options: "profile" (a player to adapt to), "frozen" (learn nothing), "win_rate" (the share
## of matches to win against that player) and "variant" (a label for one arm of an A/B test).
func episode(options: Dictionary = {}) -> Episode:
	return Episode.new(_started_queue(), options)


## The result's "data" is all that has been learned about one player, as text to keep.
func export_profile(profile) -> Call:
	return _started_queue().submit(Call.new("ExportProfile", {"profile": profile}))


## Carries an exported player here, in place of what is known of them, and under `profile` if it is given.
func import_profile(data: String, profile = "") -> Call:
	return _started_queue().submit(Call.new("ImportProfile", {"data": data, "profile": profile}))


## False once every call is done.
func is_busy() -> bool:
	return _queue != null and _queue.is_busy()


## The queue hangs from the root, so that a match's end is still sent if it changes the scene. As the first
## child it is the last to leave when the game quits.
func _started_queue() -> Queue:
	if _queue == null:
		_queue = Queue.new(self)
		Engine.get_main_loop().root.add_child.call_deferred(_queue, false, INTERNAL_MODE_FRONT)
	return _queue
