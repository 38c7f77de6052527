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
const Godot = preload("engine.gd")
const Values = preload("values.gd")
const Wire = preload("wire.gd")
const BATCH_SIZE = 256
const PAUSES = [0.0, 0.05, 0.1, 0.2, 0.4]
## The connection only moves between frames, so a longer frame must not use up a call's time.
const LONGEST_FRAME = 0.25

## The server's --http-port.
@export var url: String = "http://127.0.0.1:8050"
## Empty: the server's default.
@export var case_base: String = ""
@export var token: String = ""
## How many seconds one call may take, resends included.
@export var timeout: float = 2.0

## True from a call that found the server away until the next answer. Calls then get one try.
var away = false

var _wire = Wire.new()
var _calls = []
var _answers = []
var _in_flight = 0
var _failures = 0
var _clock = 0.0
var _last_frame = 0
var _retry_at = 0.0


## Starts a match. Options: "profile" (a player to adapt to) and "frozen" (learn nothing).
func episode(options: Dictionary = {}) -> Episode:
	return Episode.new(self, options)


## False once every call is done. Wait for that before quitting.
func is_busy() -> bool:
	return _calls.size() + _answers.size() > 0


func _init() -> void:
	Godot.keep_running(self)


func _process(_delta: float) -> void:
	var now = Godot.milliseconds()
	_clock += min((now - _last_frame) / 1000.0, LONGEST_FRAME)
	_last_frame = now
	if _in_flight > 0:
		_poll()
	# Answers that these handlers add wait for the next frame, or asking again would never return.
	for _answer in range(_answers.size()):
		callv("_deliver", _answers.pop_front())
	if _in_flight == 0 and _calls.size() > 0 and _clock >= _retry_at:
		# Deferred calls run after every node's _process.
		call_deferred("_send")


## Queues a call. With an `answer`, the server is not asked.
func _submit(made: Call, answer = null) -> Call:
	made.request = Values.plain(made.request)
	var flaw = Values.flaw(made.request)
	if flaw != "":
		answer = Values.error("INVALID_ARGUMENT", flaw)
	if made.mistake != null:
		answer = made.mistake
	if answer != null:
		_answers.append([made, answer])
	else:
		made.deadline = _clock + timeout
		_calls.append(made)
	return made


func _send() -> void:
	if _in_flight > 0:
		return
	var operations = []
	for i in range(min(_calls.size(), BATCH_SIZE)):
		operations.append({_calls[i].method: _calls[i].request})
	_in_flight = operations.size()
	_wire.send(url, case_base, token, operations)
	_poll()


func _poll() -> void:
	var reply = _wire.poll()
	if reply == null and _clock < _calls[0].deadline:
		return
	if reply == null:
		_wire.close()
		reply = Values.error("DEADLINE_EXCEEDED", "no answer from %s in time" % url)
	var sent = _in_flight
	_in_flight = 0
	if reply.has("results") and reply.results.size() != sent:
		reply = Values.error("INTERNAL", "the reply lacks a result")
	if reply.has("results"):
		_failures = 0
		for result in reply.results:
			_answers.append([_calls.pop_front(), result if result.has("error") else result.values()[0]])
		_set_away(false)
		return
	var next_try = _clock + PAUSES[int(min(_failures, PAUSES.size() - 1))]
	_failures += 1
	var retry = Values.is_away(reply) and not away
	var lost = 0
	while lost < sent and (not retry or _calls[0].deadline <= next_try):
		_answers.append([_calls.pop_front(), reply])
		lost += 1
	if lost > 0:
		_set_away(Values.is_away(reply))
	else:
		_retry_at = next_try


func _set_away(now_away: bool) -> void:
	if now_away == away:
		return
	away = now_away
	if away:
		push_warning("Casemate: no answer from " + url)
	emit_signal("server_lost" if away else "server_back")


func _deliver(made: Call, result: Dictionary) -> void:
	if made.asker != null:
		made.asker._answered(made, result)
	else:
		_finish(made, result, result)


func _finish(made: Call, result: Dictionary, value) -> void:
	if result.has("error"):
		if get_signal_connection_list("failed").size() == 0 and not Values.is_away(result):
			push_error("Casemate: %s: %s" % [result.error.code, result.error.message])
		emit_signal("failed", result.error.code, result.error.message)
	made.emit_signal("done", value)
