# `casemate compile` wrote this opponent, and will write over any edit.
# It plays the case base "boss", with no server.
#
#     const Opponent = preload("this file")
#     var opponent = Opponent.new(1)
#     var plan_id = opponent.choose(goal, situation, legal)
#     opponent.report(0.1)
#     opponent.end(1)

extends RefCounted
## One agent against one player. A refused call pushes an error, and changes nothing.

const MISSING = (-9007199254740991 * pow(2.0, 971))
const FEATURE_COUNT = 4
const COLUMN_COUNT = 4

# What was learned. For each goal, the first rule that is reached ranks its plans.
class _Rules:
	var numbers: Array[float]
	var symbols: Array[String]

	func _init() -> void:
		numbers.resize(COLUMN_COUNT)
		symbols.resize(FEATURE_COUNT)

	# The goal "Move", with each rule's best plans.
	func goal_Move_() -> int:
		var last_action_: String = symbols[2]
		var boss_hp_: float = numbers[0]
		var last_move_: String = symbols[3]
		var player_hp_: float = numbers[1]
		if last_action_ != "attack" and last_action_ != "block":
			if last_action_ != "dodge":
				if boss_hp_ > 98.0:
					return 48  # "guard" +0.15, "slam" +0.13
				if boss_hp_ <= 58.0:
					return 54  # "heal" +0.36, "fireball" +0.18
				if boss_hp_ <= 90.0:
					if player_hp_ > 72.0:
						return 52  # "heal" +0.14, "fireball" +0.075
					return 53  # "heal" +0.15, "slam" +0.069
				if last_move_ == "fireball" or last_move_ == "sweep":
					return 49  # "slam" +0.071, "fireball" +0.069
				if boss_hp_ > 94.0:
					return 50  # "slam" +0.096, "fireball" +0.064
				return 51  # "fireball" +0.081, "slam" +0.057
			if boss_hp_ <= 88.0:
				if boss_hp_ > 56.0:
					return 42  # "heal" +0.15, "fireball" +0.07
				if player_hp_ <= 63.0:
					return 47  # "heal" +0.32, "fireball" +0.099
				if last_move_ != "counter" and last_move_ != "heal" and last_move_ != "slam":
					return 46  # "heal" +0.35, "sweep" +0.047
				if player_hp_ > 81.0:
					return 43  # "heal" +0.34, "fireball" +0.059
				if boss_hp_ > 32.0:
					return 44  # "heal" +0.31, "fireball" +0.079
				return 45  # "heal" +0.48, "sweep" +0.055
			if last_move_ != "heal" and last_move_ != "slam":
				if player_hp_ <= 63.0:
					return 41  # "sweep" +0.066, "fireball" +0.059
				if last_move_ == "counter" or last_move_ == "sweep":
					return 39  # "fireball" +0.12, "sweep" +0.1
				return 40  # "sweep" +0.11, "fireball" +0.096
			if player_hp_ <= 129.0:
				return 38  # "fireball" +0.071, "sweep" +0.062
			if boss_hp_ <= 89.0:
				return 37  # "guard" +0.14, "fireball" +0.042
			if boss_hp_ <= 91.0:
				return 36  # "heal" +0.17, "fireball" +0.049
			if player_hp_ <= 131.0:
				return 35  # "fireball" +0.2, "sweep" +0.045
			if player_hp_ > 134.0:
				return 31  # "sweep" +0.1, "fireball" +0.071
			if player_hp_ <= 132.0:
				return 34  # "guard" +0.12, "fireball" +0.038
			if boss_hp_ > 99.0:
				return 32  # "slam" +0.12, "fireball" +0.042
			return 33  # "fireball" +0.096, "sweep" +0.078
		if last_action_ == "attack":
			if boss_hp_ <= 65.0:
				return 13  # "heal" +0.26, "counter" +0.13
			if last_move_ == "counter" or last_move_ == "guard" or last_move_ == "heal":
				if boss_hp_ > 93.0:
					if boss_hp_ > 96.0:
						return 0  # "fireball" +0.086, "sweep" +0.026
					return 1  # "sweep" +0.085, "fireball" +0.042
				if last_move_ == "guard":
					return 2  # "heal" +0.091, "counter" +0.032
				if boss_hp_ > 77.0:
					return 3  # "heal" +0.059, "guard" +0.025
				if player_hp_ > 65.0:
					return 4  # "heal" +0.2, "counter" +0.032
				return 5  # "heal" +0.16, "guard" +0.013
			if player_hp_ > 129.0:
				if last_move_ == "slam":
					return 6  # "heal" +0.14, "sweep" +0.014
				if boss_hp_ > 87.0:
					return 7  # "sweep" +0.063, "fireball" +0.03
				return 8  # "heal" +0.11, "counter" +0.029
			if player_hp_ > 85.0:
				if boss_hp_ > 78.0:
					return 9  # "heal" +0.12, "sweep" +0.022
				return 10  # "heal" +0.21, "counter" +0.067
			if boss_hp_ > 73.0:
				return 11  # "heal" +0.11, "sweep" +0.011
			return 12  # "heal" +0.16, "counter" +0.04
		if boss_hp_ <= 65.0:
			if player_hp_ > 60.0:
				if last_move_ == "counter" or last_move_ == "heal":
					return 25  # "heal" +0.3, "fireball" +0.053
				return 26  # "heal" +0.31, "counter" +0.1
			if boss_hp_ > 47.0:
				if last_move_ == "counter" or last_move_ == "heal":
					return 27  # "heal" +0.14, "fireball" +0.052
				return 28  # "heal" +0.14, "counter" +0.047
			if last_move_ == "counter":
				return 29  # "heal" +0.33, "fireball" +0.095
			return 30  # "heal" +0.33, "fireball" +0.14
		if boss_hp_ > 91.0:
			if last_move_ == "counter" or last_move_ == "heal" or last_move_ == "sweep":
				return 14  # "slam" +0.053, "fireball" +0.029
			if player_hp_ > 139.0:
				return 15  # "counter" +0.11, "fireball" +0.042
			return 16  # "slam" +0.048, "fireball" +0.033
		if player_hp_ <= 60.0:
			if last_move_ == "counter" or last_move_ == "heal" or last_move_ == "sweep":
				return 22  # "heal" +0.1, "slam" +0.031
			if last_move_ == "fireball":
				return 23  # "heal" +0.057, "counter" +0.03
			return 24  # "heal" +0.085, "slam" +0.038
		if last_move_ != "counter" and last_move_ != "heal" and last_move_ != "slam":
			return 21  # "heal" +0.1, "fireball" +0.041
		if last_move_ == "counter":
			return 17  # "heal" +0.2, "fireball" +0.049
		if boss_hp_ > 82.0:
			return 18  # "fireball" +0.027, "slam" +0.021
		if boss_hp_ > 71.0:
			return 19  # "heal" +0.12, "guard" +0.028
		return 20  # "heal" +0.19, "counter" +0.041

	func rule_for(goal: int) -> int:
		if goal == 0:  # "Move"
			return goal_Move_()
		return 0

	# Whether what the plan requires holds.
	func applies(plan: int) -> bool:
		return plan >= 0

const GOAL_COUNT = 1
const PLAN_COUNT = 6
const LAYER_COUNT = 1
const CELL_COUNT = 54
const LONGEST_LIST = 1
const FINGERPRINT = 659120838
const LOWEST_REWARD = -1.0
const HIGHEST_REWARD = 1.0
const REWARD_RANGE = "[-1, 1]"
const NUMBER_KIND = 0
const BOOLEAN_KIND = 1
const SET_KIND = 4
const POSITION_KIND = 5
const VECTOR_KIND = 6
const FEATURES = {"boss_hp": 0, "player_hp": 1, "last_action": 2, "last_move": 3}
const FEATURE_NAMES = ["boss_hp", "player_hp", "last_action", "last_move"]
const KINDS = [0,0,3,3]
const FIRST_COLUMN = [0,1,2,3,4]
const SYMBOLS = [
	{}, {}, {"attack": 0, "block": 1, "dodge": 2, "cast": 3, "none": 4},
	{"slam": 0, "sweep": 1, "counter": 2, "fireball": 3, "heal": 4, "guard": 5, "none": 6},
]
const ANY_SYMBOL = [false, false, false, false]
const SIZES = [1,1,1,1]
const EXPECTED = [
	"a number", "a number", "one of attack, block, dodge, cast, none",
	"one of slam, sweep, counter, fireball, heal, guard, none",
]
const FIRST_DIRECTION = [0,0,0,0,0]
const DIRECTIONS = [0]
const KNOWN_FEATURES = "boss_hp, player_hp, last_action, last_move"
const NUMERAL_COUNT = 0
const NUMERALS = [0.0]
const NUMERAL_SYMBOLS = [""]
const GOALS = {"Move": 0}
const GOAL_NAMES = ["Move"]
const KNOWN_GOALS = "Move"
const KNOWN_PLANS = ["slam, sweep, counter, fireball, heal, guard"]
const FIRST_PLAN = [0,6]
const FIRST_CELL = [0,54]
const UNITS_PER_REWARD = [1024.0]
const RANDOM_LOSS = [117]
const PLAYER_SPREAD = [58]
const PRIOR_COUNT = [407]
const PLANS = {"slam": 0, "sweep": 1, "counter": 2, "fireball": 3, "heal": 4, "guard": 5}
const PLAN_IDS = ["slam", "sweep", "counter", "fireball", "heal", "guard"]
const COOLDOWNS = [0,0,0,0,0,0]
const MAX_REPEATS = [0,0,0,0,0,0]
const LAYERS = [0,0,0,0,0,0]
const CONTEXTS = [1,1,1,1,1,1,1,1,1,1,1,1,1,2,3,3,3,3,3,3,3,3,3,3,3,4,4,4,4,4,4,5,5,5,5,5,5,5,5,5,5,5,6,6,6,6,6,6,7,8,8,8,8,8,8]
const FIRST_ENTRY = [
	0,6,12,18,24,30,36,42,48,54,60,66,72,78,84,90,96,102,108,114,120,126,132,138,144,150,156,162,168,174,180,186,
	192,198,204,210,216,222,228,234,240,246,252,258,264,270,276,282,288,294,300,306,312,318,324,330,
]
const ADVANTAGES = [
	-26,27,-23,88,-41,-25,-87,87,-15,44,-54,20,-64,13,33,-4,93,-9,-52,9,-8,15,60,25,-86,2,33,9,205,16,-33,-7,5,-6,
	161,14,-88,14,-14,-3,139,4,-82,65,-10,31,29,-9,-113,28,29,20,114,-9,-88,22,4,6,120,-11,-114,17,69,-3,211,0,
	-41,11,4,-4,110,4,-58,6,41,-11,168,-3,-60,-38,132,-66,267,-40,54,-72,-22,30,8,19,23,-57,112,43,-95,-28,50,-59,
	26,34,-89,7,-5,-87,-2,51,202,38,21,-80,17,28,10,16,2,-88,24,21,123,29,-15,-99,42,25,193,28,-9,-82,41,42,105,
	10,32,-66,-13,10,107,26,7,-60,30,6,58,14,39,-72,17,-10,87,10,-6,-144,49,54,303,19,-33,-142,102,51,318,-4,46,
	-82,2,54,141,-14,27,-85,48,45,148,-30,80,-151,13,97,334,-62,41,-150,94,145,339,-89,33,107,-161,72,2,-18,124,
	34,-177,43,-93,8,4,80,-166,98,-32,0,-30,37,-136,39,-53,119,26,46,-202,204,-116,-22,-13,29,-162,50,172,-17,-23,
	22,-135,43,-28,146,12,63,-134,73,18,-1,1,106,-134,124,-38,-26,-8,114,-125,98,-47,-16,3,67,-90,60,0,-5,-26,58,
	-102,72,153,8,-62,31,-82,60,352,26,-31,39,-103,81,320,3,-46,56,-94,22,496,-11,-85,48,-34,30,358,-23,-20,78,
	-92,101,327,-65,133,72,-119,6,-242,149,73,-2,-81,71,-2,-35,98,5,-104,66,-44,-9,59,-12,-99,83,5,-8,43,-48,-68,
	77,143,4,71,-62,-50,53,150,-5,113,-157,-58,184,371,-44,
]
const REWARDS = [
	20,54,12,55,68,-7,-13,65,18,41,60,11,49,79,29,78,134,10,57,32,36,51,129,5,66,34,50,46,180,11,80,51,54,39,160,
	16,-5,37,31,41,118,0,-1,53,37,46,35,-14,-18,38,59,40,92,-24,13,55,13,36,120,9,-7,37,33,29,140,6,86,71,18,37,
	170,24,74,77,21,38,192,23,-8,18,55,25,130,-25,70,23,24,65,53,13,81,14,73,103,-5,-12,91,9,59,98,-15,6,73,-9,14,
	67,168,7,83,-4,60,74,59,8,59,-6,44,77,145,4,60,-11,54,71,148,6,72,1,31,67,108,-1,93,28,58,83,173,18,93,45,35,
	83,170,16,97,33,71,77,167,20,10,2,20,69,129,-15,-16,3,17,45,124,-40,79,41,50,51,156,3,69,44,66,46,149,-3,72,
	12,2,45,129,-30,23,14,40,55,130,-42,26,45,-67,35,-15,-54,70,11,-74,86,-54,-41,28,55,-69,112,-29,-41,-1,10,-57,
	62,-37,-2,39,32,-84,162,-62,-55,12,13,-67,86,59,-50,-1,16,-56,39,-25,20,19,40,-52,81,16,-10,22,92,-61,88,-12,
	-21,14,78,-57,70,-43,-16,10,83,-42,69,5,-9,11,49,-46,79,128,-12,-48,-9,-68,21,106,-53,-33,1,-81,51,103,-53,
	-39,32,-62,4,134,-60,-66,14,-52,11,111,-50,-5,46,-38,71,138,-48,30,10,-64,40,-86,2,122,49,-16,82,54,-7,67,10,
	-15,83,39,-3,76,7,-18,92,60,-4,67,2,-31,98,108,-13,124,2,-19,107,167,14,45,-38,-68,76,128,-79,
]
const STEPS = [[], [], [], [], [], []]
const EXACT_INTEGERS = (4503599627370496 * pow(2.0, 1))
const VECTOR_STEPS = 262144.0
const ONE = 256
const PRIME = 2147483647
const LARGEST = 999999999999
const KEPT_BY_DECISION = 251
const KEPT_BY_MATCH = 235
const RECENT = 32
const FINE = 4096
const MOST_HANDICAP = 10240
const MOST_BUDGET = 10240

# The values of some features. Each is given by open, then add for each item, then close.
class _Values:
	var given: Array[bool]
	var numbers: Array[float]
	var symbols: Array[String]
	var error: String
	var _feature: int
	var _count: int
	var _items: Array[float]

	func _init() -> void:
		given.resize(FEATURE_COUNT)
		numbers.resize(COLUMN_COUNT)
		symbols.resize(FEATURE_COUNT)
		_items.resize(LONGEST_LIST)

	func clear() -> void:
		error = ""
		for feature in range(0, FEATURE_COUNT):
			given[feature] = false

	func unset(name: String) -> void:
		_feature = FEATURES.get(name, -1)
		if _feature >= 0:
			given[_feature] = false
		elif error == "":
			error = str("unknown feature '", name, "'; known: ", KNOWN_FEATURES)

	func open(name: String, is_list: bool) -> void:
		unset(name)
		_count = 0
		if _feature < 0:
			return
		if is_list and KINDS[_feature] < SET_KIND:
			refuse("a list")
			return
		for column in range(FIRST_COLUMN[_feature], FIRST_COLUMN[_feature + 1]):
			numbers[column] = 0.0

	func add_number(value: float) -> void:
		if _feature < 0:
			return
		var kind: int = KINDS[_feature]
		if not (value > MISSING and value <= -MISSING):
			refuse("a number that is not finite")
		elif kind == NUMBER_KIND:
			numbers[FIRST_COLUMN[_feature]] = value
		elif kind >= POSITION_KIND:
			_items[mini(_count, LONGEST_LIST - 1)] = value
			_count += 1
		elif absf(value) >= EXACT_INTEGERS:
			refuse("a number that should be sent as text")
		else:
			_add_numeral(value)

	func add_flag(value: bool) -> void:
		if value:
			add_text("true")
		else:
			add_text("false")

	func add_text(value: String) -> void:
		if _feature < 0:
			return
		var kind: int = KINDS[_feature]
		var first: int = FIRST_COLUMN[_feature]
		var code: int = SYMBOLS[_feature].get(value, -1)
		if code < 0 and not ANY_SYMBOL[_feature]:
			refuse(str("'", value, "'"))
		elif kind == BOOLEAN_KIND:
			numbers[first] = float(code % 2)
		elif kind != SET_KIND:
			numbers[first] = float(code)
			symbols[_feature] = value
		elif code >= 0 and first + 1 + code < FIRST_COLUMN[_feature + 1]:
			numbers[first + 1 + code] = 1.0

	func close() -> void:
		if _feature < 0:
			return
		var kind: int = KINDS[_feature]
		if kind >= POSITION_KIND and _count != SIZES[_feature]:
			refuse(str(_count))
			return
		if kind == POSITION_KIND:
			for axis in range(0, _count):
				numbers[FIRST_COLUMN[_feature] + axis] = _items[axis]
		elif kind == VECTOR_KIND:
			_project()
		if _feature >= 0:
			given[_feature] = true

	func refuse(found: String) -> void:
		if _feature >= 0 and error == "":
			error = str(FEATURE_NAMES[_feature], ": expected ", EXPECTED[_feature], ", but found ", found)
		_feature = -1

	# Languages write fractions differently, so one that no rule names is written in binary.
	func _add_numeral(value: float) -> void:
		for numeral in range(0, NUMERAL_COUNT):
			if NUMERALS[numeral] == value:
				add_text(NUMERAL_SYMBOLS[numeral])
				return
		for doublings in range(0, 1075):
			if float(int(value)) == value:
				if doublings == 0:
					add_text(str(int(value)))
				else:
					add_text(str(int(value), "/2^", doublings))
				return
			value *= 2.0

	# Takes a vector's cosines. Sums are of integers, which every machine adds alike.
	func _project() -> void:
		var largest: float = 0.0
		for position in range(0, _count):
			largest = maxf(largest, absf(_items[position]))
		if largest == 0.0:
			refuse("only zeros")
			return
		var first: int = FIRST_COLUMN[_feature] + 1
		for column in range(first, FIRST_COLUMN[_feature + 1]):
			var start: int = FIRST_DIRECTION[_feature] + (column - first) * _count
			var product: int = 0
			var own: int = 0
			var other: int = 0
			for axis in range(0, _count):
				var item: int = int(_items[axis] / largest * VECTOR_STEPS)
				product += item * DIRECTIONS[start + axis]
				own += item * item
				other += DIRECTIONS[start + axis] * DIRECTIONS[start + axis]
			numbers[column] = float(product) / sqrt(float(own) * float(other))


# Something to choose that exists only at run time. The plan may be empty if its goal has only one.
class _Option:
	var id: String
	var plan: String
	var features := _Values.new()


# Integers as text, with a checksum. One list of fields serves for both writing and reading.
class _SavedText:
	var text: String
	var checksum: int
	var reading: bool
	var _position: int

	func begin(start: String, is_reading: bool) -> void:
		text = start
		checksum = 1
		reading = is_reading
		_position = 0

	# Writes the value and returns it, or returns the one that is read.
	func field(value: int, low: int, high: int) -> int:
		if reading:
			value = mini(maxi(_read(), low), high)
		else:
			text = str(text, " ", value)
		checksum = (checksum * 48271 + value % PRIME + PRIME) % PRIME
		return value

	func _read() -> int:
		var value: int = -1
		var signum: int = 1
		for position in range(_position, len(text)):
			var code: int = text.unicode_at(position)
			_position = position + 1
			if code >= 48 and code <= 57:
				value = mini(maxi(value, 0) * 10 + code - 48, LARGEST)
			elif value >= 0:
				return signum * value
			elif code == 45:
				signum = -1
		return signum * value


# How this player's rewards differ from those in training: a forgetful mean, shrunk towards zero.
#
# A goal has a row of cells for each context, which is a group of rules, and row 0 for all of them.
class _Correction:
	var _sums: Array[int]
	var _counts: Array[int]
	var _reported: int
	var _goals: Array[int]
	var _contexts: Array[int]
	var _plans: Array[int]

	func _init() -> void:
		_sums.resize(CELL_COUNT)
		_counts.resize(CELL_COUNT)
		_goals.resize(RECENT)
		_contexts.resize(RECENT)
		_plans.resize(RECENT)

	# The context's mean is shrunk towards that of the other contexts.
	func mean(goal: int, context: int, plan: int) -> int:
		var whole: int = _cell(goal, 0, plan)
		var part: int = _cell(goal, context, plan)
		var prior: int = PRIOR_COUNT[goal]
		var general: int = int(float(_sums[whole]) / (_counts[whole] + prior))
		return int(float((_sums[part] + general * prior)) / (_counts[part] + prior))

	# How far off the mean may be.
	func uncertainty(goal: int, context: int, plan: int) -> int:
		var count: int = _counts[_cell(goal, context, plan)]
		return int(float((PLAYER_SPREAD[goal] * PRIOR_COUNT[goal])) / (count + PRIOR_COUNT[goal]))

	# Counts a decision, at its first report.
	func begin(goal: int, context: int, plan: int, expected: int) -> void:
		for other in range(FIRST_PLAN[goal], FIRST_PLAN[goal + 1]):
			_forget(_cell(goal, 0, other), KEPT_BY_DECISION)
			_forget(_cell(goal, context, other), KEPT_BY_DECISION)
		var slot: int = _reported % RECENT
		_goals[slot] = goal
		_contexts[slot] = context
		_plans[slot] = plan
		_reported += 1
		_add(slot, -expected * ONE, ONE)

	func pay(reward: float) -> void:
		var slot: int = (_reported + RECENT - 1) % RECENT
		_add(slot, int(reward * UNITS_PER_REWARD[_goals[slot]]) * ONE, 0)

	func end(final_reward: float) -> void:
		var sharing: int = mini(_reported, RECENT)
		for slot in range(0, sharing):
			var units: int = int(final_reward * UNITS_PER_REWARD[_goals[slot]])
			_add(slot, int(float((units * ONE)) / sharing), 0)
		_reported = 0
		for cell in range(0, CELL_COUNT):
			_forget(cell, KEPT_BY_MATCH)

	func transfer(record: _SavedText) -> void:
		for cell in range(0, CELL_COUNT):
			_sums[cell] = record.field(_sums[cell], -LARGEST, LARGEST)
			_counts[cell] = record.field(_counts[cell], 0, LARGEST)
		_reported = record.field(_reported, 0, LARGEST)
		for slot in range(0, mini(_reported, RECENT)):
			_goals[slot] = record.field(_goals[slot], 0, GOAL_COUNT - 1)
			_contexts[slot] = record.field(_contexts[slot], 0, CELL_COUNT)
			_plans[slot] = record.field(_plans[slot], 0, PLAN_COUNT - 1)

	# In a case base with more plans than fit a save, some share a cell.
	func _cell(goal: int, context: int, plan: int) -> int:
		var plans: int = FIRST_PLAN[goal + 1] - FIRST_PLAN[goal]
		return (FIRST_CELL[goal] + context * plans + absi(plan - FIRST_PLAN[goal])) % CELL_COUNT

	func _add(slot: int, amount: int, count: int) -> void:
		for row in range(0, 2):
			var cell: int = _cell(_goals[slot], row * _contexts[slot], _plans[slot])
			_sums[cell] = mini(maxi(_sums[cell] + amount, -LARGEST), LARGEST)
			_counts[cell] += count

	func _forget(cell: int, kept: int) -> void:
		_sums[cell] = int(float((_sums[cell] * kept)) / ONE)
		_counts[cell] = int(float((_counts[cell] * kept)) / ONE)


# A call that is refused sets the error, and changes nothing else.
class _Chooser:
	var error: String
	var chosen_plan: int
	var chosen_option: int
	var _rules := _Rules.new()
	var _layers: Array[_Values]
	var _correction := _Correction.new()
	var _record := _SavedText.new()
	var _random: int
	var _adapting: int
	var _target: int
	var _matches: int
	var _handicap: int
	var _budget: int
	var _waits: Array[int]
	var _repeats: Array[int]
	var _stage: int
	var _last_goal: int
	var _last_context: int
	var _last_reward: int
	var _goal: int
	var _allowed: Array[bool]
	var _draws: Array[int]
	var _layer: int
	var _rule: int
	var _yielding: bool
	var _lowest: int
	var _ties: int
	var _best_score: int
	var _best_plan: int
	var _best_option: int
	var _best_rule: int

	func _init() -> void:
		for _each in LAYER_COUNT:
			_layers.append(_Values.new())
		_waits.resize(PLAN_COUNT)
		_repeats.resize(PLAN_COUNT)
		_allowed.resize(PLAN_COUNT)
		_draws.resize(PLAN_COUNT)

	func start(random_seed: int) -> void:
		_fill_layers()
		_target = FINE
		var state: int = (random_seed % PRIME + PRIME) % PRIME
		for step in range(1, 5):
			state = ((state + step) * 48271 + state % 65521 * (state % 32749)) % (PRIME - 1)
		_random = state + 1

	func aim(win_rate: float) -> void:
		error = ""
		if not (win_rate >= 0.0 and win_rate <= 1.0):
			error = "win_rate: expected a share from 0 to 1"
			return
		var target: int = int(win_rate * float(FINE))
		if target == FINE:
			_handicap = 0
		elif _target == FINE:
			_handicap = int(float(((FINE - target) * 5)) / 4)
			_matches = 0
		_target = target

	# Starts a choice. If it is restricted, only the plans that are then allowed are on offer.
	func begin(goal: String, restricted: bool) -> void:
		error = ""
		_goal = GOALS.get(goal, -1)
		if _goal < 0:
			error = str("unknown goal '", goal, "'; known: ", KNOWN_GOALS)
			return
		for plan in range(FIRST_PLAN[_goal], FIRST_PLAN[_goal + 1]):
			_allowed[plan] = not restricted

	func allow(plan_id: String) -> void:
		if error == "":
			var plan: int = _plan_named(plan_id)
			if plan >= 0:
				_allowed[plan] = true

	func choose(situation: _Values, among_options: bool, options: Array[_Option]) -> void:
		if error == "" and situation.error != "":
			error = str("situation: ", situation.error)
		if error != "":
			return
		var before: int = _random
		for plan in range(FIRST_PLAN[_goal], FIRST_PLAN[_goal + 1]):
			_draws[plan] = _adapting * (_draw(ONE) - _draw(ONE))
		_yielding = false
		_scan(situation, among_options, options)
		if error == "" and _ties == 0:
			error = str("no plan applies for goal '", GOAL_NAMES[_goal], "'")
		if error != "":
			_random = before
			return
		if _handicap > 0:
			_budget = mini(_budget + _draw(2 * _handicap), MOST_BUDGET)
			var best: int = _best_score
			_lowest = best - int(float((_budget * RANDOM_LOSS[_goal])) / FINE)
			_yielding = true
			_scan(situation, among_options, options)
			_budget -= int(float(((best + _best_score) * FINE)) / RANDOM_LOSS[_goal])
		_commit()

	func report(reward: float) -> void:
		_check_reward("reward", reward)
		if error == "" and _stage == 0:
			error = "there is no decision to report: choose a plan first"
		if error != "":
			return
		if _stage == 1:
			_correction.begin(_last_goal, _last_context, chosen_plan, _last_reward)
		_correction.pay(reward)
		_stage = 2
		_adapting = 1

	func end(final_reward: float) -> void:
		_check_reward("final_reward", final_reward)
		if error != "":
			return
		_correction.end(final_reward)
		_stage = 0
		for plan in range(0, PLAN_COUNT):
			_waits[plan] = 0
			_repeats[plan] = 0
		if _target < FINE:
			var excess: int = -_target
			if final_reward > 0.0:
				excess += FINE
			_handicap = mini(maxi(_handicap + int(float((excess * 3)) / (_matches + 4)), 0), MOST_HANDICAP)
			_matches = mini(_matches + 1, 4)

	func save() -> String:
		_record.begin("casemate", false)
		_record.field(FINGERPRINT, 0, PRIME)
		_transfer()
		_record.field(_record.checksum, 0, PRIME)
		return _record.text

	# Only for a new chooser, which is of no use if this is refused.
	func restore(saved: String) -> void:
		_record.begin(saved, true)
		if _record.field(0, 0, PRIME) != FINGERPRINT:
			error = "this was not saved by this opponent: a save fits only the file that made it"
			return
		_transfer()
		var checksum: int = _record.checksum
		if _record.field(0, -1, PRIME) != checksum:
			error = "the save is damaged or cut short"

	func _transfer() -> void:
		_random = _record.field(_random, 1, PRIME - 1)
		_adapting = _record.field(_adapting, 0, 1)
		_target = _record.field(_target, 0, FINE)
		_matches = _record.field(_matches, 0, 4)
		_handicap = _record.field(_handicap, 0, MOST_HANDICAP)
		_budget = _record.field(_budget, 0, MOST_BUDGET)
		_stage = _record.field(_stage, 0, 2)
		_last_goal = _record.field(_last_goal, 0, GOAL_COUNT - 1)
		_last_context = _record.field(_last_context, 0, CELL_COUNT)
		_last_reward = _record.field(_last_reward, -PRIME, PRIME)
		chosen_plan = _record.field(chosen_plan, 0, PLAN_COUNT - 1)
		for plan in range(0, PLAN_COUNT):
			if COOLDOWNS[plan] > 0:
				_waits[plan] = _record.field(_waits[plan], 0, COOLDOWNS[plan])
			if MAX_REPEATS[plan] > 0:
				_repeats[plan] = _record.field(_repeats[plan], 0, MAX_REPEATS[plan])
		_correction.transfer(_record)

	# The features' defaults, and the plans' fixed features.
	func _fill_layers() -> void:
		pass

	func _check_reward(name: String, reward: float) -> void:
		error = ""
		if not (reward >= LOWEST_REWARD and reward <= HIGHEST_REWARD):
			error = str(name, ": it is outside the case base's reward_range ", REWARD_RANGE)

	# From 0 to just below the count, by Park and Miller's minimal standard generator.
	func _draw(count: int) -> int:
		_random = _random * 48271 % PRIME
		return _random % count

	func _plan_named(plan_id: String) -> int:
		var plan: int = PLANS.get(plan_id, -1)
		if plan >= FIRST_PLAN[_goal] and plan < FIRST_PLAN[_goal + 1]:
			return plan
		var goal: String = GOAL_NAMES[_goal]
		error = str("for goal '", goal, "', unknown plan '", plan_id, "'; known: ", KNOWN_PLANS[_goal])
		return -1

	# A rule has a value for each plan, so only what a plan requires sees its fixed features.
	func _scan(situation: _Values, among_options: bool, options: Array[_Option]) -> void:
		_ties = 0
		var first: int = FIRST_PLAN[_goal]
		if not among_options:
			_look(situation, 0)
			_rule = _rules.rule_for(_goal)
			for plan in range(first, FIRST_PLAN[_goal + 1]):
				if _is_ready(plan):
					if _layer != LAYERS[plan]:
						_look(situation, LAYERS[plan])
					_consider(plan, -1)
		for position in range(0, len(options)):
			var named: int = first
			if options[position].plan != "" or FIRST_PLAN[_goal + 1] > first + 1:
				named = _plan_named(options[position].plan)
			if options[position].features.error != "":
				error = options[position].features.error
			if error != "":
				error = str("option '", options[position].id, "': ", error)
				return
			if _is_ready(named):
				_look(situation, 0)
				_overlay(options[position].features)
				_rule = _rules.rule_for(_goal)
				if LAYERS[named] > 0:
					_look(situation, LAYERS[named])
					_overlay(options[position].features)
				_consider(named, position)

	func _is_ready(plan: int) -> bool:
		var rested: bool = MAX_REPEATS[plan] == 0 or _repeats[plan] < MAX_REPEATS[plan]
		return _allowed[plan] and _waits[plan] == 0 and rested

	func _look(situation: _Values, layer: int) -> void:
		for column in range(0, COLUMN_COUNT):
			_rules.numbers[column] = MISSING
		for feature in range(0, FEATURE_COUNT):
			_rules.symbols[feature] = ""
		_overlay(_layers[0])
		_overlay(situation)
		if layer > 0:
			_overlay(_layers[layer])
		_layer = layer

	func _overlay(values: _Values) -> void:
		for feature in range(0, FEATURE_COUNT):
			if values.given[feature]:
				_rules.symbols[feature] = values.symbols[feature]
				for column in range(FIRST_COLUMN[feature], FIRST_COLUMN[feature + 1]):
					_rules.numbers[column] = values.numbers[column]

	# Keeps the highest score or, when yielding, the lowest that the budget pays for. Ties are drawn.
	func _consider(plan: int, option: int) -> void:
		if not _rules.applies(plan):
			return
		var score: int = ADVANTAGES[FIRST_ENTRY[_rule] + plan - FIRST_PLAN[_goal]]
		if _adapting > 0:
			var context: int = CONTEXTS[_rule]
			score += _correction.mean(_goal, context, plan)
			score += int(float((_draws[plan] * _correction.uncertainty(_goal, context, plan))) / ONE)
		if _yielding:
			if score < _lowest:
				return
			score = -score
		if _ties == 0 or score > _best_score:
			_ties = 1
		elif score == _best_score:
			_ties += 1
			if _draw(_ties) > 0:
				return
		else:
			return
		_best_score = score
		_best_plan = plan
		_best_option = option
		_best_rule = _rule

	func _commit() -> void:
		var first: int = FIRST_PLAN[_goal]
		chosen_plan = _best_plan
		chosen_option = _best_option
		_stage = 1
		_last_goal = _goal
		_last_context = CONTEXTS[_best_rule]
		_last_reward = REWARDS[FIRST_ENTRY[_best_rule] + _best_plan - first]
		for plan in range(first, FIRST_PLAN[_goal + 1]):
			if plan == _best_plan:
				_waits[plan] = COOLDOWNS[plan]
				_repeats[plan] = mini(_repeats[plan] + 1, MAX_REPEATS[plan])
			else:
				_waits[plan] = maxi(_waits[plan] - 1, 0)
				_repeats[plan] = 0


## Why the last call was refused. Empty if it was not.
var error: String:
	get:
		return _chooser.error
## The option that the last choice took. Empty if it had no options.
var option_id := ""

var _chooser := _Chooser.new()
var _situation := _Values.new()


func _init(random_seed: int = 0, win_rate: float = 1.0) -> void:
	_chooser.start(random_seed)
	set_win_rate(win_rate)


## The share of matches to win. 1: as many as possible.
func set_win_rate(win_rate: float) -> void:
	_chooser.aim(win_rate)
	_check()


## The chosen plan's id, or "" if the call is refused. An option has an "id", a "plan" and "features".
func choose(goal: String, situation: Dictionary = {}, plan_ids = null, options = null) -> String:
	_chooser.begin(goal, plan_ids != null)
	for plan_id in [] if plan_ids == null else plan_ids:
		_chooser.allow(plan_id)
	var offered: Array[_Option] = []
	for given in [] if options == null else options:
		var option := _Option.new()
		option.id = str(given.id)
		option.plan = given.get("plan", "")
		_read(option.features, given.get("features", {}))
		offered.append(option)
	_chooser.choose(_read(_situation, situation), options != null, offered)
	if not _check():
		return ""
	option_id = offered[_chooser.chosen_option].id if offered else ""
	return PLAN_IDS[_chooser.chosen_plan]


## Pays the last choice. The opponent adapts to its player from the choices that are reported.
func report(reward: float = 0.0) -> void:
	_chooser.report(reward)
	_check()


## Ends the match, which is won if the reward is positive. Cooldowns start afresh.
func end(final_reward: float = 0.0) -> void:
	_chooser.end(final_reward)
	_check()


func save() -> String:
	return _chooser.save()


## Null if the text is refused.
static func load(saved: String) -> RefCounted:
	var opponent := new()
	opponent._chooser.restore(saved)
	return opponent if opponent._check() else null


static func steps(plan_id: String) -> Array:
	if not PLANS.has(plan_id):
		push_error(str("unknown plan '", plan_id, "'"))
		return []
	return STEPS[PLANS[plan_id]].duplicate(true)


func _read(values: _Values, features: Dictionary) -> _Values:
	values.clear()
	for key in features:
		var value = features[key]
		if value == null:
			values.unset(str(key))
			continue
		var is_point: bool = value is Dictionary and value.has_all(["x", "y"])
		if value is Vector3 or value is Vector3i or (is_point and value.has("z")):
			value = [value.x, value.y, value.z]
		elif value is Vector2 or value is Vector2i or is_point:
			value = [value.x, value.y]
		var is_list := typeof(value) >= TYPE_ARRAY
		values.open(str(key), is_list)
		for item in value if is_list else [value]:
			if item is String or item is StringName:
				values.add_text(item)
			elif item is bool:
				values.add_flag(item)
			elif item is int or item is float:
				values.add_number(item)
			else:
				values.refuse(str(item))
		values.close()
	return values


func _check() -> bool:
	if error != "":
		push_error(error)
	return error == ""
