"""The constants of a compiled opponent. `compiling.layout` gives their values.

Plans are numbered goal after goal. In a list called FIRST_..., each item's range ends where the next begins.
Rewards are whole numbers of their goal's unit.
"""

from casemate_server.compiling.runtime.primitives import Index

# The lowest finite number. It stands for a missing feature, since fast-math compilers mishandle NaN.
MISSING: float
FEATURE_COUNT: int
COLUMN_COUNT: int
GOAL_COUNT: int
PLAN_COUNT: int
LAYER_COUNT: int
CELL_COUNT: int
LONGEST_LIST: int
FINGERPRINT: int
LOWEST_REWARD: float
HIGHEST_REWARD: float
REWARD_RANGE: str

NUMBER_KIND: int
BOOLEAN_KIND: int
SET_KIND: int
POSITION_KIND: int
VECTOR_KIND: int

# By feature. A set's first column says that it is given, and the others mark the first of its SYMBOLS.
# A vector's first column does the same, and the others are its cosines with its DIRECTIONS.
FEATURES: Index
FEATURE_NAMES: list[str]
KINDS: list[int]
FIRST_COLUMN: list[int]
SYMBOLS: list[Index]
ANY_SYMBOL: list[bool]
SIZES: list[int]
EXPECTED: list[str]
FIRST_DIRECTION: list[int]
DIRECTIONS: list[int]
KNOWN_FEATURES: str
# The symbols that a number can stand for.
NUMERAL_COUNT: int
NUMERALS: list[float]
NUMERAL_SYMBOLS: list[str]

# By goal.
GOALS: Index
GOAL_NAMES: list[str]
KNOWN_GOALS: str
KNOWN_PLANS: list[str]
FIRST_PLAN: list[int]
FIRST_CELL: list[int]
UNITS_PER_REWARD: list[float]
RANDOM_LOSS: list[int]
PLAYER_SPREAD: list[int]
PRIOR_COUNT: list[int]

# By plan. Layer 0 holds the defaults, and each of the others a plan's fixed features.
PLANS: Index
PLAN_IDS: list[str]
COOLDOWNS: list[int]
MAX_REPEATS: list[int]
LAYERS: list[int]

# By rule, which is a leaf of a tree. ADVANTAGES and REWARDS have an entry for each plan of the rule's goal.
CONTEXTS: list[int]
FIRST_ENTRY: list[int]
ADVANTAGES: list[int]
REWARDS: list[int]
