# What can be seen and done in microRTS, with no plans: `casemate learn` adds those from recorded games.
name: microrts-learned

features:
  cycle: {type: number, range: [0, 5000]}
  map_size: {type: number, range: [8, 32]}
  seat: {type: number, range: [0, 1]}
  resources: {type: number, range: [0, 20]}
  bases: {type: number, range: [0, 2]}
  barracks: {type: number, range: [0, 2]}
  workers: {type: number, range: [0, 10]}
  light: {type: number, range: [0, 8]}
  heavy: {type: number, range: [0, 8]}
  ranged: {type: number, range: [0, 8]}
  harvesters: {type: number, range: [0, 5], description: Workers that have been told to gather.}
  trained: {type: number, range: [0, 30], description: "Units trained so far, not counting replaced harvesters."}
  enemy_units: {type: number, range: [0, 20]}
  enemy_barracks: {type: number, range: [0, 2]}
  enemy_workers: {type: number, range: [0, 10]}
  enemy_light: {type: number, range: [0, 8]}
  enemy_heavy: {type: number, range: [0, 8]}
  enemy_ranged: {type: number, range: [0, 8]}
  enemy_distance: {type: number, range: [0, 40]}
  count: {type: number, range: [0, 60], description: The parameter of TrainUnits.}

goals:
  WinMatch: {success: {enemy_units: 0}}
  TrainUnits: {params: [count], success: {trained: {min: $count}}}
  HaveBarracks: {success: {barracks: {min: 1}}}

actions:
  harvest:
    achieves: {harvesters: {min: $workers}}
  build:
    achieves: {barracks: {min: $barracks}}
  train:
    requires: {barracks: {min: 1}, harvesters: {min: 1}}
    achieves: {trained: {min: $until}}
  train_workers:
    requires: {bases: {min: 1}, harvesters: {min: 1}}
    achieves: {trained: {min: $until}}
  attack:
    requires: {trained: {min: $with}}
    achieves: {enemy_units: 0}
  guard:
    requires: {trained: {min: $with}}
    achieves: {enemy_units: 0}
