# RETALIATE: a Q-table of who owns each point by where each bot goes, for 3 points and 3 bots.
# Play it with `casemate play domination`, whose --write-case-base writes the file for other sizes.
name: domination

features:
  point1: {type: symbol, values: [friend, enemy, nobody]}
  point2: {type: symbol, values: [friend, enemy, nobody]}
  point3: {type: symbol, values: [friend, enemy, nobody]}

plans:
  goto_1_1_1: {goal: Dominate, steps: [{action: goto, args: {points: [1, 1, 1]}}]}
  goto_1_1_2: {goal: Dominate, steps: [{action: goto, args: {points: [1, 1, 2]}}]}
  goto_1_1_3: {goal: Dominate, steps: [{action: goto, args: {points: [1, 1, 3]}}]}
  goto_1_2_1: {goal: Dominate, steps: [{action: goto, args: {points: [1, 2, 1]}}]}
  goto_1_2_2: {goal: Dominate, steps: [{action: goto, args: {points: [1, 2, 2]}}]}
  goto_1_2_3: {goal: Dominate, steps: [{action: goto, args: {points: [1, 2, 3]}}]}
  goto_1_3_1: {goal: Dominate, steps: [{action: goto, args: {points: [1, 3, 1]}}]}
  goto_1_3_2: {goal: Dominate, steps: [{action: goto, args: {points: [1, 3, 2]}}]}
  goto_1_3_3: {goal: Dominate, steps: [{action: goto, args: {points: [1, 3, 3]}}]}
  goto_2_1_1: {goal: Dominate, steps: [{action: goto, args: {points: [2, 1, 1]}}]}
  goto_2_1_2: {goal: Dominate, steps: [{action: goto, args: {points: [2, 1, 2]}}]}
  goto_2_1_3: {goal: Dominate, steps: [{action: goto, args: {points: [2, 1, 3]}}]}
  goto_2_2_1: {goal: Dominate, steps: [{action: goto, args: {points: [2, 2, 1]}}]}
  goto_2_2_2: {goal: Dominate, steps: [{action: goto, args: {points: [2, 2, 2]}}]}
  goto_2_2_3: {goal: Dominate, steps: [{action: goto, args: {points: [2, 2, 3]}}]}
  goto_2_3_1: {goal: Dominate, steps: [{action: goto, args: {points: [2, 3, 1]}}]}
  goto_2_3_2: {goal: Dominate, steps: [{action: goto, args: {points: [2, 3, 2]}}]}
  goto_2_3_3: {goal: Dominate, steps: [{action: goto, args: {points: [2, 3, 3]}}]}
  goto_3_1_1: {goal: Dominate, steps: [{action: goto, args: {points: [3, 1, 1]}}]}
  goto_3_1_2: {goal: Dominate, steps: [{action: goto, args: {points: [3, 1, 2]}}]}
  goto_3_1_3: {goal: Dominate, steps: [{action: goto, args: {points: [3, 1, 3]}}]}
  goto_3_2_1: {goal: Dominate, steps: [{action: goto, args: {points: [3, 2, 1]}}]}
  goto_3_2_2: {goal: Dominate, steps: [{action: goto, args: {points: [3, 2, 2]}}]}
  goto_3_2_3: {goal: Dominate, steps: [{action: goto, args: {points: [3, 2, 3]}}]}
  goto_3_3_1: {goal: Dominate, steps: [{action: goto, args: {points: [3, 3, 1]}}]}
  goto_3_3_2: {goal: Dominate, steps: [{action: goto, args: {points: [3, 3, 2]}}]}
  goto_3_3_3: {goal: Dominate, steps: [{action: goto, args: {points: [3, 3, 3]}}]}

learning:
  preset: retaliate
  reward_range: [-6, 6]  # the change in (own - enemy) points held
