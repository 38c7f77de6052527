"""The columns of the default learner's tables. Every table holds float64."""

# How many stored situations a decision draws on, and how many of its candidates it remembers.
NEIGHBOURS = 8
RIVALS = 8

# An experience is a decision that ran. Up to NOTED it is written when the decision is made.
# SITUATION and OWN_SITUATION are hashes of the exact situation; OWNER is one of the profile, or 0.
# VALUE and BEST are the chosen and the highest value then, and BASE is the trend's part of VALUE.
GOAL, SHARED, OWNER, SITUATION, OWN_SITUATION, VALUE, BEST, BASE = range(8)
# The nearest stored situations, -1 past the last, and their distances.
NEAR = 8
APART = NEAR + NEIGHBOURS
# The plans on offer, the chosen one first and -1 past the last; what seeded cases say that each is
# worth; and how many visits that advice counts as.
PLAN = APART + NEIGHBOURS
START = PLAN + RIVALS
TRUST = START + RIVALS
NOTED = TRUST + RIVALS
# NEXT is the number of the decision that followed. TARGET is the return as last taught.
# ROOT is the number of the first decision in an unbroken line to this one, and DEPTH that line's length.
NUMBER, CASE, ROOT, REWARD, DISCOUNT, NEXT, PREVIOUS, DEPTH, WEIGHT, TARGET = range(NOTED, NOTED + 10)
# Where the experience of the PREVIOUS decision was last seen.
PREVIOUS_ROW = NOTED + 10
EXPERIENCE = NOTED + 11
# In place of a next decision: the episode ended, was truncated, or is still going on.
ENDED, TRUNCATED, WAITING = -1, -2, -3

# A value is the trend plus one correction from each layer, learned from what the layers before it miss:
# play since the trend was fitted, nearby situations, this very situation, and then the profile's own
# corrections for the whole goal and for this very situation.
RECENT, NEARBY, SAME, PLAYER, PLAYER_SAME = range(5)
LAYERS = 5
# A decision has a cell in each layer, and one for each neighbour. A layer's places start at its edge.
EDGES = (0, 1, NEIGHBOURS + 1, NEIGHBOURS + 2, NEIGHBOURS + 3, NEIGHBOURS + 4)
PLACES = NEIGHBOURS + 4
# A profile's cell never rests on more outcomes than this, so it follows a player who changes. Any
# other counts outcomes that are no longer among the experiences only up to this total.
CELL_MEMORY = 32.0

# A cell is one plan's correction in one place. PAST is the part of COUNT that is no longer in the
# experiences, and PAST_SHIFT what that part taught.
KEY, SHIFT, COUNT, PAST, PAST_SHIFT, CELL_LAYER, CELL_OWNER, CELL_CASE, CELL_PLAN = range(9)
CELL = 9

# How a goal is learned: by regression, or, where play wanders at length through situations that recur,
# by dynamic programming over exact situations or by temporal differences over nearby ones.
REGRESSION, EXACT, SMOOTH = range(3)
# A goal's row. HOPE is what an untried plan is taken to be worth outside REGRESSION, and CAUTION what a
# frozen retrieval takes it to be worth. DECAY is λ. For each layer, PRIOR is how many outcomes its
# prior of no correction counts as, and SPREAD is the variance of its corrections.
# KEPT counts its experiences, and FRESH those since its last fit.
METHOD, KEPT, FRESH, HOPE, CAUTION, DECAY = range(6)
PRIOR = 6
SPREAD = PRIOR + LAYERS
# By an experience's DEPTH, how much more its return is than the goal's usual. The last stands for all deeper.
STAGE = SPREAD + LAYERS
STAGES = 64
GOAL_WIDTH = STAGE + STAGES

# The one row of totals. LARGEST is the size of the largest reward so far, and HIGHEST the highest.
# UNSWEPT and UNFITTED count new experiences. ALARM adds up disappointments and MOVED changes of value.
CURSOR, OWN_CURSOR, LARGEST, HIGHEST, WEIGHED, UNSWEPT, UNFITTED, SURPRISE, ALARM, MOVED, PRUNED = range(11)
# Early looks in a row that found no change, and whether any goal's method is EXACT.
FALSE_ALARMS, ANY_EXACT = range(11, 13)
# How many decisions had been made at the last rehearsal.
REHEARSED = 13
TOTALS_WIDTH = 14

# The tables that kernels write to, as in `Memory.taught`.
CELLS, CASES, GOALS, TOTALS, SHARED_RING, OWN_RING = range(6)
