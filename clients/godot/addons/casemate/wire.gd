## One Batch call at a time in the Connect protocol, on a connection that is kept open.

const Godot = preload("engine.gd")
const Values = preload("values.gd")
const PATH = "/casemate.v1.PlannerService/Batch"
const BUSY = [HTTPClient.STATUS_RESOLVING, HTTPClient.STATUS_CONNECTING, HTTPClient.STATUS_REQUESTING]

var _http = HTTPClient.new()
var _url = ""
var _headers = []
var _request = ""
var _sent = false
var _status = 0
var _reply = Godot.no_bytes()


func send(url: String, case_base: String, token: String, operations: Array) -> void:
	if url != _url:
		_http.close()
	_url = url
	_headers = ["content-type: application/json", "connect-protocol-version: 1"]
	if case_base != "":
		_headers.append("casemate-case-base: " + Godot.percent_encode(case_base))
	if token != "":
		_headers.append("authorization: Bearer " + token.strip_escapes().strip_edges())
	_request = Godot.to_text({"case_base": case_base, "operations": operations})
	_sent = false
	_status = 0
	_reply = Godot.no_bytes()


func close() -> void:
	_http.close()


## Does what can be done without waiting. Null until there are "results", or an "error".
func poll():
	var tls = _url.begins_with("https://")
	if not tls and not _url.begins_with("http://"):
		return Values.error("INVALID_ARGUMENT", "the URL must start with http:// or https://")
	var place = _url.split("://")[1].trim_suffix("/").split("/", true, 1)
	if not _sent and _http.get_status() == HTTPClient.STATUS_DISCONNECTED:
		var parts = place[0].rsplit(":", true, 1)
		var has_port = parts.size() == 2 and not place[0].ends_with("]")
		var host = (parts[0] if has_port else place[0]).trim_prefix("[").trim_suffix("]")
		Godot.open(_http, host, int(parts[1]) if has_port else (443 if tls else 80), tls)
	if _http.get_status() != HTTPClient.STATUS_CONNECTED:
		_http.poll()
	if not _sent and _http.get_status() == HTTPClient.STATUS_CONNECTED:
		_sent = true
		var prefix = "/" + place[1] if place.size() > 1 else ""
		_http.request(HTTPClient.METHOD_POST, prefix + PATH, _headers, _request)
		# Godot 4 writes the request when polled, except on the web, which allows one poll a frame.
		if not OS.has_feature("web"):
			_http.poll()
	return null if _http.get_status() in BUSY else _read()


func _read():
	if _sent and _status == 0 and _http.has_response():
		_status = _http.get_response_code()
	while _http.get_status() == HTTPClient.STATUS_BODY:
		var chunk = _http.read_response_body_chunk()
		_reply.append_array(chunk)
		if chunk.size() == 0 and _http.get_status() == HTTPClient.STATUS_BODY:
			return null
	var reply = Godot.from_text(_reply.get_string_from_utf8())
	if reply is Dictionary and _status == 200 and reply.get("results") is Array:
		return Values.whole(reply)
	_http.close()
	if reply is Dictionary and reply.get("code") is String:
		# A server that is too busy for a whole batch has applied none of it.
		return Values.error(
			"UNAVAILABLE" if _status == 429 else reply.code.to_upper(), reply.get("message", "")
		)
	# A reply may be cut short, and a proxy answers in its own words when the server is away.
	if _status in [0, 200, 429, 502, 503, 504]:
		return Values.error("UNAVAILABLE", "no answer from " + _url)
	return Values.error("UNKNOWN", "%s answered HTTP %d, and not as Casemate does" % [_url, _status])
