## One call at a time in the Connect protocol, on a connection that is kept open.

const Values = preload("values.gd")
const BUSY = [HTTPClient.STATUS_RESOLVING, HTTPClient.STATUS_CONNECTING, HTTPClient.STATUS_REQUESTING]

var _http = HTTPClient.new()
var _url = ""
var _host = ""
var _path = ""
var _headers = []
var _request = ""
var _sent = false
var _status = 0
var _reply = PackedByteArray()


## The settings are a planner's "url", "case_base" and "token".
func send(settings: Dictionary, method: String, request: Dictionary) -> void:
	var case_base: String = settings.case_base
	var token: String = settings.token
	if settings.url != _url:
		_http.close()
	_url = settings.url
	_path = "/casemate.v1." + method
	_headers = ["content-type: application/json", "connect-protocol-version: 1"]
	if case_base != "":
		_headers.append("casemate-case-base: " + case_base.uri_encode())
	if token != "":
		_headers.append("authorization: Bearer " + token.strip_escapes().strip_edges())
	request["case_base"] = case_base
	_request = Values.to_json(request)
	_sent = false
	_status = 0
	_reply = PackedByteArray()


func close() -> void:
	_http.close()
	# Godot would keep a name's address for good, though the server may have moved.
	if _host != "":
		IP.clear_cache(_host)


## Does what can be done without waiting. Null until there is an answer, or an "error".
func poll():
	var tls = _url.begins_with("https://")
	if not tls and not _url.begins_with("http://"):
		return Values.error("INVALID_ARGUMENT", "the URL must start with http:// or https://")
	var place = _url.split("://")[1].trim_suffix("/").split("/", true, 1)
	if not _sent and _http.get_status() == HTTPClient.STATUS_DISCONNECTED:
		var parts = place[0].rsplit(":", true, 1)
		var has_port = parts.size() == 2 and not place[0].ends_with("]")
		_host = parts[0] if has_port else place[0]
		# A browser is given a URL, and a socket an address.
		if not OS.has_feature("web"):
			_host = _in_full(_host.trim_prefix("[").trim_suffix("]"))
		var port = int(parts[1]) if has_port else (443 if tls else 80)
		_http.connect_to_host(_host, port, TLSOptions.client() if tls else null)
	if _http.get_status() != HTTPClient.STATUS_CONNECTED:
		_http.poll()
	if not _sent and _http.get_status() == HTTPClient.STATUS_CONNECTED:
		_sent = true
		var prefix = "/" + place[1] if place.size() > 1 else ""
		# Godot's own Host header lacks the brackets of an IPv6 address.
		var headers = _headers if OS.has_feature("web") else _headers + ["Host: " + place[0]]
		_http.request(HTTPClient.METHOD_POST, prefix + _path, headers, _request)
		# Godot writes the request when polled, except on the web, which allows one poll a frame.
		if not OS.has_feature("web"):
			_http.poll()
	return null if _http.get_status() in BUSY else _read()


## Spells out the zeros of an IPv6 address, since Godot refuses one as short as ::1.
static func _in_full(host: String) -> String:
	if not "::" in host:
		return host
	var groups = host.split(":", false).size() + (1 if "." in host else 0)
	return host.replace("::", ":" + "0:".repeat(8 - groups)).trim_prefix(":").trim_suffix(":")


func _read():
	if _sent and _status == 0 and _http.has_response():
		_status = _http.get_response_code()
	while _http.get_status() == HTTPClient.STATUS_BODY:
		var chunk = _http.read_response_body_chunk()
		_reply.append_array(chunk)
		if chunk.size() == 0 and _http.get_status() == HTTPClient.STATUS_BODY:
			return null
	var json = JSON.new()
	var reply = json.data if json.parse(_reply.get_string_from_utf8()) == OK else null
	if reply is Dictionary and _status == 200:
		return Values.whole(reply)
	close()
	if reply is Dictionary and reply.get("code") is String:
		# A server that is too busy for a whole batch has applied none of it, and one that stops cancels its calls.
		var code = "UNAVAILABLE" if _status in [429, 499] else reply.code.to_upper()
		return Values.error(code, reply.get("message", ""))
	# A reply may be cut short, and a proxy answers in its own words when the server is away.
	if _status in [0, 200, 429, 502, 503, 504]:
		return Values.error("UNAVAILABLE", "no answer from " + _url)
	return Values.error("UNKNOWN", "%s answered HTTP %d, and not as Casemate does" % [_url, _status])
