"""The caps on everything that grows. docs/limits.md explains each."""

FILE_BYTES = 2 << 30
NESTING = 32
ARGUMENT_NESTING = 16
ALIASED_VALUES = 1_000_000
NAME_LENGTH = 256
FEATURES = 1_024
PLANS = 100_000
PLAN_BYTES = 256 << 10
SYMBOL_LENGTH = 1_024
SET_MEMBERS = 1_024
VECTOR_SIZE = 4_096
COOLDOWN = 1_000
OPTIONS = 10_000
SYMBOLS_PER_FEATURE = 100_000
MATCH_LINES = 1_000_000
MATCH_ACTIONS = 10_000

BATCH_OPERATIONS = 4_096
OPEN_EPISODES = 100_000
BRANCHES_PER_EPISODE = 100_000
OPEN_DECISIONS_PER_BRANCH = 1_024
OPEN_DECISIONS = 500_000
# What one bound player may use of the caps on open episodes, open decisions, nodes and kept answers.
PLAYER_SHARE = 0.01
TREE_DEPTH = 64
TREE_NODES = 10_000
NODES = 2_000_000

IDLE_SECONDS = 6 * 3600.0
# At a cap, what has been idle for this long makes room, so that abandoned matches block nobody.
CROWDED_IDLE_SECONDS = 60.0
ANSWER_SECONDS = 3600.0
ANSWER_BYTES = 128 << 20

# The log keeps so many shared decisions, or as many as fit in so many bytes, and a quarter more at times.
LOGGED_DECISIONS = 1_000_000
LOG_BYTES = 1 << 30
# A profile's latest decisions, which no one else's play pushes out.
PROFILE_DECISIONS = 4_096
PROFILES = 1_000_000
# Names of variants and of opponents' actions.
LOGGED_NAMES = 100_000
# The decisions whose options are all kept, and how many options such a decision may have.
LOGGED_OPTIONS = 65_536
OPTIONS_LOGGED_WHOLE = 32

# As a multiple of the largest reward.
CERTAINTY_BOUND = 1e9

PAGE_CASES = 1_000
PAGE_BYTES = 3 << 20
PINNED_SNAPSHOTS = 8
PINNED_SECONDS = 300.0

REQUEST_BYTES = 4 << 20
# With a refusal for each further operation of a batch, this is under the 4 MiB that gRPC clients accept.
REPLY_BYTES = 3584 << 10
LISTED_REVISIONS = 10_000
# Calls that are running or waiting for a thread, over both transports together.
CALLS = 2_048
# One player may have this fraction of them: 1 in 16.
PLAYERS_TO_FILL_CALLS = 16
# For each transport.
CONNECTIONS = 32_768
# Operations a second, for a token that is bound to a profile and states no rate.
PLAYER_RATE = 100.0
# Against a token's rate, a request counts as at least one operation for each of these.
OPERATION_BYTES = 16 << 10
TOKEN_LENGTH = 4_096
REMEMBERED_TOKENS = 65_536

# History. Past each of these, the oldest is thinned or dropped.
CURVE_POINTS = 1_024
HISTORY_PROFILES = 1_000
PROFILE_CURVE_POINTS = 64
FRAMES = 16_384
FRAMES_PER_GOAL = 512
HISTORY_REVISIONS = 20_000
HISTORY_MATCHES = 1_000
HISTORY_TREES = 20

MERGED_COPIES = 1_024
PIECE_BYTES = 2 << 20
UPLOAD_BYTES = 16 << 30
TRANSFERS = 8
TRANSFER_SECONDS = 300.0

# What a compiled opponent saves.
SAVE_BYTES = 10_000
