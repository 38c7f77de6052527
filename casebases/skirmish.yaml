# A plan tree: raise an army while scouting, then attack. docs/plan-trees.md walks through it.
name: skirmish

features:
  gold: {type: number, range: [0, 1000]}
  barracks: {type: number, range: [0, 2]}
  footman: {type: number, range: [0, 10]}
  archer: {type: number, range: [0, 10]}
  enemy_bases: {type: number, range: [0, 2]}
  path_open: {type: boolean, deep: true}
  # The parameters of HaveUnits.
  unit: {type: symbol, values: [footman, archer]}
  count: {type: number, range: [0, 10]}

goals:
  Win: {success: {enemy_bases: 0}}
  HaveBarracks: {success: {barracks: {min: 1}}}
  HaveUnits:
    params: [unit, count]
    success: {$unit: {min: $count}}

actions:
  mine: {achieves: {gold: {min: $until}}}
  build_barracks: {requires: {gold: {min: 200}}, achieves: {barracks: {min: 1}}}
  train: {requires: {barracks: {min: 1}}, timeout: 600}

plans:
  rush:
    goal: Win
    requires: {path_open: true}
    steps:
      - {id: army, goal: HaveUnits, args: {unit: footman, count: 4}}
      - {id: look, action: scout, after: []}
      - {action: attack, args: {target: base}, after: [army, look]}
  siege:
    goal: Win
    steps:
      - {goal: HaveUnits, args: {unit: archer, count: 6}}
      - {action: attack, args: {target: walls}}
  train_missing:
    goal: HaveUnits
    steps:
      - action: train
        bind: {unit: $unit, count: {missing: $unit, of: $count}}
  mine_and_build:
    goal: HaveBarracks
    alive: {enemy_bases: {min: 1}}
    steps:
      - {action: mine, args: {until: 200}}
      - action: build_barracks
        bind: {worker: {among: units, where: {type: worker}, like: {at: [3, 4]}, take: id}}
