# Sim-TD: what a hero does with a turn. The four heroes share these cases.
# Play it with `casemate play dungeon`.
name: dungeon

features:
  distance_to_monster: {type: number, range: [0, 20]}
  monsters_in_range: {type: number, range: [0, 8]}
  expected_damage: {type: number, range: [0, 6]}
  health: {type: number, range: [0, 16]}

plans:
  advance: {goal: TakeTurn, steps: [{action: advance}]}  # move closer to the nearest monster
  battle: {goal: TakeTurn, steps: [{action: battle}]}  # advance and attack
  run: {goal: TakeTurn, steps: [{action: run}]}  # retreat toward the start

learning:
  preset: sim-td
  retain_below: 0.9  # major similarity on the small map; 0.95 is minor, and 1 is none
  reward_range: [-4000, 4000]  # points of the game's score; the worst turn costs 3,575
