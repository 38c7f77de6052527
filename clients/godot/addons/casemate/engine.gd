## Every call that Godot 4 spells differently from Godot 3. The tests swap this file to run the rest on 3.

const VECTORS_2D = [TYPE_VECTOR2, TYPE_VECTOR2I]
const VECTORS_3D = [TYPE_VECTOR3, TYPE_VECTOR3I]


static func open(http: HTTPClient, host: String, port: int, tls: bool) -> int:
	return http.connect_to_host(host, port, TLSOptions.client() if tls else null)


static func milliseconds() -> int:
	return Time.get_ticks_msec()


static func to_text(value) -> String:
	return JSON.stringify(value, "", false, true)


## Null if the text is not JSON.
static func from_text(text: String):
	var json = JSON.new()
	return json.data if json.parse(text) == OK else null


static func percent_encode(text: String) -> String:
	return text.uri_encode()


static func no_bytes():
	return PackedByteArray()


static func invoke(callback):
	return callback.call()


## A match often ends with the game paused, and its result must still be sent.
static func keep_running(node: Node) -> void:
	node.process_mode = Node.PROCESS_MODE_ALWAYS
