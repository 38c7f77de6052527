extends Node
## You pick a defense, and the opponent picks an army. It learns what beats each of yours.

signal match_over(army, won)

const ARMIES = {"light_army": {"footmen": 15, "archers": 5}, "heavy_army": {"ballistas": 2, "knights": 6}}
## The game's rules, which the opponent is never told.
const BEATEN_BY = {"towers": "heavy_attack", "pikemen": "light_attack"}
const COLORS = {"footman": "#7fb2f0", "archer": "#8fdc97", "ballista": "#d9a05b", "knight": "#e8e8f0"}
const MARCH = 430.0

## Pixels a second.
@export var speed: float = 400.0

var _episode = null
var _army = ""
var _attack = null
var _defense = ""
var _score = [0, 0]

@onready var planner = $CasematePlanner


func _play(defense: String) -> void:
	if _episode != null:
		return
	_defense = defense
	$Field/Towers.visible = defense == "towers"
	$Field/Pikemen.visible = defense == "pikemen"
	_episode = planner.episode()
	var seen = {"enemy_defense": defense}
	var build = await _episode.retrieve("BuildArmy", seen, {"fallback": "light_army"}).done
	if build.error != null:
		return
	_army = build.plan_id
	_train(build.steps)
	build.succeeded()
	for unit in ARMIES[_army]:
		seen[unit] = ARMIES[_army][unit]
	var usual = _army.replace("army", "attack")
	var attack = await _episode.retrieve("Attack", seen, {"fallback": usual}).done
	if attack.error == null:
		_attack = attack
		$Status.text = "The opponent sends a %s..." % _army.replace("_", " ")


func _process(delta: float) -> void:
	if _attack == null:
		return
	$Field/Army.position.x = min($Field/Army.position.x + speed * delta, MARCH)
	if $Field/Army.position.x < MARCH:
		return
	var won = _attack.plan_id == BEATEN_BY[_defense]
	if won:
		_attack.succeeded()
	else:
		_attack.failed()
	_episode.end({"final_reward": 1 if won else -1})
	_attack = null
	_episode = null
	_score[1 if won else 0] += 1
	var verdict = "Your %s fell to the %s." if won else "Your %s held off the %s."
	$Status.text = verdict % [_defense, _army.replace("_", " ")] + "   You %d : %d Opponent" % _score
	emit_signal("match_over", _army, won)


## Carries out a plan's steps. A fallback has none, so the game knows its own.
func _train(steps: Array) -> void:
	for unit in $Field/Army.get_children():
		unit.queue_free()
	$Field/Army.position.x = 0
	if steps.size() == 0:
		steps = [{"args": {"unit": "footman", "count": 15}}, {"args": {"unit": "archer", "count": 5}}]
	var placed = 0
	for step in steps:
		for _unit in range(step.args.count):
			var unit = $Field/Unit.duplicate()
			unit.visible = true
			unit.color = Color(COLORS[step.args.unit])
			unit.position = Vector2(150 - 30 * floor(placed / 4.0), 30 * (placed % 4) - 45)
			$Field/Army.add_child(unit)
			placed += 1


func _on_failed(code: String, message: String) -> void:
	if not planner.away:
		$Status.text = "%s: %s" % [code, message]
		_attack = null
		_episode = null


func _show_server(note: String) -> void:
	$Server.text = note
