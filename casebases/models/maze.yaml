# The 4 by 4 gridworld of Sutton and Barto's example 4.1, as a model for `casemate solve`.
# Every move costs 1, a move into the outer wall stays put, and two corners are the way out.
#
#   exit  b1  c1  d1
#    a2   b2  c2  d2
#    a3   b3  c3  d3
#    a4   b4  c4  exit
name: maze
goal: Escape
discount: 1

states:
  exit: {}
  b1:
    north: {to: b1, reward: -1}
    east: {to: c1, reward: -1}
    south: {to: b2, reward: -1}
    west: {to: exit, reward: -1}
  c1:
    north: {to: c1, reward: -1}
    east: {to: d1, reward: -1}
    south: {to: c2, reward: -1}
    west: {to: b1, reward: -1}
  d1:
    north: {to: d1, reward: -1}
    east: {to: d1, reward: -1}
    south: {to: d2, reward: -1}
    west: {to: c1, reward: -1}
  a2:
    north: {to: exit, reward: -1}
    east: {to: b2, reward: -1}
    south: {to: a3, reward: -1}
    west: {to: a2, reward: -1}
  b2:
    north: {to: b1, reward: -1}
    east: {to: c2, reward: -1}
    south: {to: b3, reward: -1}
    west: {to: a2, reward: -1}
  c2:
    north: {to: c1, reward: -1}
    east: {to: d2, reward: -1}
    south: {to: c3, reward: -1}
    west: {to: b2, reward: -1}
  d2:
    north: {to: d1, reward: -1}
    east: {to: d2, reward: -1}
    south: {to: d3, reward: -1}
    west: {to: c2, reward: -1}
  a3:
    north: {to: a2, reward: -1}
    east: {to: b3, reward: -1}
    south: {to: a4, reward: -1}
    west: {to: a3, reward: -1}
  b3:
    north: {to: b2, reward: -1}
    east: {to: c3, reward: -1}
    south: {to: b4, reward: -1}
    west: {to: a3, reward: -1}
  c3:
    north: {to: c2, reward: -1}
    east: {to: d3, reward: -1}
    south: {to: c4, reward: -1}
    west: {to: b3, reward: -1}
  d3:
    north: {to: d2, reward: -1}
    east: {to: d3, reward: -1}
    south: {to: exit, reward: -1}
    west: {to: c3, reward: -1}
  a4:
    north: {to: a3, reward: -1}
    east: {to: b4, reward: -1}
    south: {to: a4, reward: -1}
    west: {to: a4, reward: -1}
  b4:
    north: {to: b3, reward: -1}
    east: {to: c4, reward: -1}
    south: {to: b4, reward: -1}
    west: {to: a4, reward: -1}
  c4:
    north: {to: c3, reward: -1}
    east: {to: exit, reward: -1}
    south: {to: c4, reward: -1}
    west: {to: b4, reward: -1}
