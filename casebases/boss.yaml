# A boss with six moves, in a duel where both sides move at once.
# Fight it with `casemate play boss`.
name: boss

features:
  boss_hp: {type: number, range: [0, 100]}
  player_hp: {type: number, range: [0, 140]}
  last_action: {type: symbol, values: [attack, block, dodge, cast, none]}
  last_move: {type: symbol, values: [slam, sweep, counter, fireball, heal, guard, none]}

plans:
  slam: {goal: Move}
  sweep: {goal: Move}
  counter: {goal: Move}
  fireball: {goal: Move}
  heal: {goal: Move}
  guard: {goal: Move}
