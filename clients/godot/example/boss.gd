extends Control
## A duel against an opponent that `casemate compile` wrote. It needs neither the addon nor a server.

signal fight_over(boss_won)

const Opponent = preload("compiled_boss.gd")
const ACTIONS = ["attack", "block", "dodge", "cast"]
const TURNS = 40
const HEALING = 18
const COOLDOWNS = {"fireball": 3, "heal": 6}
## By move, then by action: the mean damage to the hero, and to the boss.
const DEALT = {
	"slam": [8, 16, 0, 12], "sweep": [6, 0, 15, 4], "counter": [16, 0, 0, 0],
	"fireball": [10, 8, 2, 22], "heal": [0, 0, 0, 0], "guard": [0, 0, 0, 0],
}
const TAKEN = {
	"slam": [14, 0, 9, 6], "sweep": [10, 9, 0, 12], "counter": [2, 2, 2, 16],
	"fireball": [12, 2, 6, 4], "heal": [16, 0, 0, 14], "guard": [4, 1, 1, 6],
}

## Where the boss keeps what it has learned of you. Empty: it forgets.
@export var save_path := "user://boss.txt"
@export_range(0, 1) var win_rate := 1.0

var _opponent: Opponent
var _turn := 0
var _last := {}
var _ready_at := {}
var _score := [0, 0]

@onready var _boss: ProgressBar = %Boss
@onready var _hero: ProgressBar = %Hero


func _ready() -> void:
	if FileAccess.file_exists(save_path):
		_opponent = Opponent.load(FileAccess.get_file_as_string(save_path))
	if _opponent == null:
		_opponent = Opponent.new(randi())
	_opponent.set_win_rate(win_rate)
	_cell("You deal / take")
	for action in ACTIONS:
		var button := Button.new()
		button.name = action
		button.text = action.capitalize()
		button.custom_minimum_size.y = 40
		button.pressed.connect(_act.bind(action))
		%Damage.add_child(button)
	for move in DEALT:
		_cell(move).name = move
		for column in ACTIONS.size():
			var gain: int = TAKEN[move][column] - DEALT[move][column]
			var cell := _cell("%d / %d" % [TAKEN[move][column], DEALT[move][column]])
			cell.modulate = [Color.SALMON, Color.WHITE, Color.PALE_GREEN][signi(gain) + 1]
	_start()


func _start() -> void:
	_boss.value = _boss.max_value
	_hero.value = _hero.max_value
	_turn = 0
	_last = {"last_action": "none", "last_move": "none"}
	_ready_at = {}


func _act(action: String) -> void:
	if _is_over():
		_start()
	var legal := DEALT.keys().filter(func(each): return _ready_at.get(each, 0) <= _turn)
	var move := _opponent.choose("Move", _last.merged({"boss_hp": _boss.value, "player_hp": _hero.value}), legal)
	var dealt := roundi(DEALT[move][ACTIONS.find(action)] * randf_range(0.7, 1.3))
	var taken := roundi(TAKEN[move][ACTIONS.find(action)] * randf_range(0.7, 1.3))
	var healed := mini(HEALING, int(_boss.max_value - _boss.value)) if move == "heal" else 0
	_opponent.report((dealt + healed - taken) / 100.0)

	_boss.value += healed - taken
	_hero.value -= dealt
	_turn += 1
	_last = {"last_action": action, "last_move": move}
	_ready_at[move] = _turn + COOLDOWNS.get(move, 0)
	for each in COOLDOWNS:
		var wait: int = _ready_at.get(each, 0) - _turn
		%Damage.get_node(each).text = "%s in %d" % [each, wait] if wait > 0 else each
	%Status.text = "Your %s meets its %s: you deal %d and take %d." % [action, move, taken, dealt]
	if healed:
		%Status.text += " It heals %d." % healed
	if _is_over():
		_finish(_boss.value / _boss.max_value > _hero.value / _hero.max_value)


func _is_over() -> bool:
	return _turn == TURNS or minf(_boss.value, _hero.value) <= 0


func _finish(boss_won: bool) -> void:
	_opponent.end(1 if boss_won else -1)
	if save_path:
		FileAccess.open(save_path, FileAccess.WRITE).store_string(_opponent.save())
	_score[int(boss_won)] += 1
	%Status.text += "\n%s   You %d : %d Boss. Act to fight again." % (["The boss wins." if boss_won else "You win!"] + _score)
	fight_over.emit(boss_won)


func _cell(text: String) -> Label:
	var label := Label.new()
	label.text = text
	label.horizontal_alignment = HORIZONTAL_ALIGNMENT_CENTER
	label.size_flags_horizontal = Control.SIZE_EXPAND_FILL
	%Damage.add_child(label)
	return label
