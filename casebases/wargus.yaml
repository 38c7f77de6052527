# Table 2 of Fathy et al., "Intelligent Online Case-based Planning Agent Model for Real-Time
# Strategy Games": two armies to build against a tower defense, and the attack that each allows.
name: wargus

features:
  enemy_defense: {type: symbol}
  footmen: {type: number, range: [0, 15]}
  archers: {type: number, range: [0, 5]}
  ballistas: {type: number, range: [0, 2]}
  knights: {type: number, range: [0, 6]}

plans:
  light_army:
    goal: BuildArmy
    steps:
      - {action: train, args: {unit: footman, count: 15}}
      - {action: train, args: {unit: archer, count: 5}}
  heavy_army:
    goal: BuildArmy
    steps:
      - {action: train, args: {unit: ballista, count: 2}}
      - {action: train, args: {unit: knight, count: 6}}
  light_attack:
    goal: Attack
    requires: {footmen: {min: 15}, archers: {min: 5}}
    steps:
      - {action: attack, args: {target: towers}}
  heavy_attack:
    goal: Attack
    requires: {ballistas: {min: 2}, knights: {min: 6}}
    steps:
      - {action: attack, args: {target: towers}}

cases:
  - {id: BuildArmy1, plan: light_army, situation: {enemy_defense: towers}}
  - {id: BuildArmy2, plan: heavy_army, situation: {enemy_defense: towers}}
  - {id: Attack1, plan: light_attack, situation: {enemy_defense: towers, footmen: 15, archers: 5}}
  - {id: Attack2, plan: heavy_attack, situation: {enemy_defense: towers, ballistas: 2, knights: 6}}
