# The strategies of the bot in clients/microrts, which asks for one every 400 cycles.
name: microrts

features:
  cycle: {type: number, range: [0, 5000]}
  map_size: {type: number, range: [8, 32]}
  seat: {type: number, range: [0, 1]}
  resources: {type: number, range: [0, 20]}
  workers: {type: number, range: [0, 10]}
  light: {type: number, range: [0, 8]}
  heavy: {type: number, range: [0, 8]}
  ranged: {type: number, range: [0, 8]}
  barracks: {type: number, range: [0, 2]}
  enemy_workers: {type: number, range: [0, 10]}
  enemy_light: {type: number, range: [0, 8]}
  enemy_heavy: {type: number, range: [0, 8]}
  enemy_ranged: {type: number, range: [0, 8]}
  enemy_barracks: {type: number, range: [0, 2]}
  enemy_distance: {type: number, range: [0, 40]}  # from our buildings to the nearest enemy

plans:
  # The engine's simple scripts.
  WorkerRush: {goal: WinMatch, steps: [{action: script, args: {name: WorkerRush}}]}
  LightRush: {goal: WinMatch, steps: [{action: script, args: {name: LightRush}}]}
  HeavyRush: {goal: WinMatch, steps: [{action: script, args: {name: HeavyRush}}]}
  RangedRush: {goal: WinMatch, steps: [{action: script, args: {name: RangedRush}}]}
  WorkerDefense: {goal: WinMatch, steps: [{action: script, args: {name: WorkerDefense}}]}
  LightDefense: {goal: WinMatch, steps: [{action: script, args: {name: LightDefense}}]}
  HeavyDefense: {goal: WinMatch, steps: [{action: script, args: {name: HeavyDefense}}]}
  RangedDefense: {goal: WinMatch, steps: [{action: script, args: {name: RangedDefense}}]}

  # Build orders for the bot's own script. A new one needs no Java.
  worker_swarm:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 2, guards: 50}}]
  light_raid:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 3, army: [Light]}}]
  heavy_push:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 2, army: [Heavy]}}]
  ranged_raid:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 2, army: [Ranged]}}]
  mixed_army:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 3, guards: 2, army: [Ranged, Heavy], attack_at: 5}}]
  guarded_ranged:
    goal: WinMatch
    steps: [{action: build, args: {harvesters: 2, guards: 3, army: [Ranged], attack_at: 6}}]
