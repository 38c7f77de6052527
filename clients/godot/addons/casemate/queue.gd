extends Node
## Sends a planner's calls in order, one batch at a time, and resends each until its deadline.
## It outlives its planner until every call is done.

const Call = preload("call.gd")
const Values = preload("values.gd")
const Wire = preload("wire.gd")
const BATCH_SIZE = 256
const PAUSES = [0.0, 0.05, 0.1, 0.2, 0.4]
## The connection only moves between frames, so a longer frame must not use up a call's time.
const LONGEST_FRAME = 0.25
## The calls that carry something to learn.
const OWED = ["report_outcome", "end_episode", "ImportProfile"]

var away = false
## How many ends wait for their episodes' other calls.
var held_ends = 0

var _planner
var _settings = {}
var _wire = Wire.new()
var _calls = []
var _answers = []
var _in_flight = 0
var _failures = 0
var _clock = 0.0
var _last_frame = Time.get_ticks_msec()
var _retry_at = 0.0
var _quitting = false


func _init(planner: Node = null) -> void:
	_planner = planner
	# A match often ends with the game paused, and its result must still be sent.
	process_mode = PROCESS_MODE_ALWAYS


func is_busy() -> bool:
	return _calls.size() + _answers.size() > 0


func _process(_delta: float) -> void:
	if _step():
		# Deferred calls run after every node's _process.
		_send.call_deferred()
	if not is_instance_valid(_planner) and not is_busy():
		queue_free()


## The game is quitting. It waits for its last result, except on the web, where nothing can block.
func _exit_tree() -> void:
	_quitting = true
	while _owes() and not OS.has_feature("web"):
		if _step():
			_send()
		OS.delay_msec(1)


func _owes() -> bool:
	return (held_ends > 0 and is_busy()) or _calls.any(func(made): return made.method in OWED)


## Does one frame's work, and says whether it is time to send.
func _step() -> bool:
	var now = Time.get_ticks_msec()
	_clock += min((now - _last_frame) / 1000.0, LONGEST_FRAME)
	_last_frame = now
	if _in_flight > 0:
		_poll()
	# Answers that these handlers add wait for the next frame, or asking again would never return.
	for _answer in range(_answers.size()):
		callv("_deliver", _answers.pop_front())
	return _in_flight == 0 and _calls.size() > 0 and _clock >= _retry_at


## Queues a call. With an `answer`, the server is not asked.
func submit(made: Call, answer = null) -> Call:
	if is_instance_valid(_planner):
		for setting in ["url", "case_base", "token", "timeout"]:
			_settings[setting] = _planner.get(setting)
	made.request = Values.plain(made.request)
	var flaw = Values.flaw(made.request)
	if flaw != "":
		answer = Values.error("INVALID_ARGUMENT", flaw)
	if made.mistake != null:
		answer = made.mistake
	if answer != null:
		_answers.append([made, answer])
	else:
		made.deadline = _clock + _settings.timeout
		_calls.append(made)
	return made


func _send() -> void:
	if _in_flight > 0 or _calls.is_empty():
		return
	var first = _calls[0]
	if first.method in Call.NOT_IN_A_BATCH:
		_in_flight = 1
		_wire.send(_settings, "ManagementService/" + first.method, first.request)
	else:
		var operations = []
		for made in _calls.slice(0, 1 if first.alone else BATCH_SIZE):
			if made.alone and made != first:
				break
			operations.append({made.method: made.request})
		_in_flight = operations.size()
		_wire.send(_settings, "PlannerService/Batch", {"operations": operations})
	_poll()


func _poll() -> void:
	var reply = _wire.poll()
	if reply == null and _clock < _calls[0].deadline:
		return
	if reply == null:
		_wire.close()
		reply = Values.error("DEADLINE_EXCEEDED", "no answer from %s in time" % _settings.url)
	var sent = _in_flight
	_in_flight = 0
	if _calls[0].method in Call.NOT_IN_A_BATCH and not reply.has("error"):
		reply = {"results": [{"answer": reply}]}
	if not reply.has("error") and reply.get("results", []).size() != sent:
		reply = Values.error("INTERNAL", "the reply lacks a result")
	if reply.has("results"):
		_failures = 0
		for result in reply.results:
			_answers.append([_calls.pop_front(), result if result.has("error") else result.values()[0]])
		_set_away(false)
		return
	# One bad call, such as a reward given as text, must not fail the calls beside it.
	if reply.error.code == "INVALID_ARGUMENT" and sent > 1:
		for made in _calls.slice(0, sent):
			made.alone = true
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
		push_warning("Casemate: no answer from " + _settings.url)
	announce("server_lost" if away else "server_back", [])


func _deliver(made: Call, result: Dictionary) -> void:
	if made.asker != null:
		made.asker._answered(made, result)
	else:
		finish(made, result, result)


func finish(made: Call, result: Dictionary, value) -> void:
	if result.has("error"):
		var heard = is_instance_valid(_planner) and not _planner.get_signal_connection_list("failed").is_empty()
		if not heard and not Values.is_away(result):
			push_error("Casemate: %s: %s" % [result.error.code, result.error.message])
		announce("failed", [result.error.code, result.error.message])
	if not _quitting:
		made.done.emit(value)


## Emits a signal of the planner.
func announce(signal_name: String, arguments: Array) -> void:
	if is_instance_valid(_planner) and not _quitting:
		_planner.callv("emit_signal", [signal_name] + arguments)
