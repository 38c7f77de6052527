# A Casemate case base. Edit it at any time: a restart applies the edit and keeps what was learned.
# What was learned is kept under this name.
name: starter

# What the game tells the planner about the moment of a decision. A call may leave any of them out.
features:
  enemy_style: {type: symbol, values: [rush, turtle, boom]}  # without `values`, any text will do
  army_size: {type: number, range: [0, 50]}                  # the range says what counts as near
  under_attack: {type: boolean, default: false}

# The ways to reach each goal. The game asks for a goal, and gets one of its plans.
plans:
  early_raid:
    goal: WinBattle
    requires: {army_size: {min: 5}}  # optional: on offer only while this holds
    steps:                           # optional: handed to the game as written
      - {action: attack, args: {target: workers}}
  build_up:
    goal: WinBattle
    steps:
      - {action: train, args: {unit: knight, count: 10}}
      - {action: attack, args: {target: base}}
  hold_the_line:
    goal: WinBattle

# Optional advice: plans to try first in situations like these. Play adds cases by itself.
cases:
  - {id: raid_a_boom, plan: early_raid, situation: {enemy_style: boom, army_size: 8}}

# The default learner needs no settings. Rewards lie between -1 and 1 unless you say otherwise:
# learning:
#   reward_range: [-100, 100]
