# For the scenarios that need a plan tree or a deep feature. No choice in it is left to chance.
name: camp

features:
  target: {type: symbol}
  at: {type: position, range: [[0, 10], [0, 10]]}
  wall: {type: symbol, values: [wood, stone], deep: true}
  weather: {type: symbol, deep: true}

goals:
  Raid: {params: [target]}

actions:
  chop: {timeout: 100}

plans:
  raid:
    goal: Raid
    steps:
      - {id: scout, action: scout, bind: {at: $target}}
      - {id: gather, action: chop, after: [], bind: {by: {among: workers, where: {idle: true}, take: id}}}
      - {action: attack, args: {waves: 2}, after: [scout, gather]}
  burn: {goal: Breach, requires: {wall: wood}}
  ram: {goal: Breach, requires: {wall: stone}}

cases:
  - {id: Raid1, plan: raid, situation: {target: mill}}
