"""The benchmark's games. best.py works out the best known scores that are marked as computed."""

from benchmarks.learning.outside import environments, tabletop
from benchmarks.learning.outside.entry import Entry

_SOLVED = "computed: optimal play against this opponent"
_ALWAYS_WINS = "solved: the first player can force a win"
_SEARCHED = "computed: about what tree search scores"
_SCRIPTED = "computed: a hand-written rule on the same features"
_LONG_RUN = "computed: the best stretch of a long run"
_ZOO = "published: about what the trained agents of RL Baselines3 Zoo score"

# The games on which release 0.1.0 was first measured.
FIRST_EIGHT = [
    Entry("blackjack", "card", environments.blackjack, 4000, -0.043, _SOLVED),
    Entry("pig", "dice", tabletop.pig, 600, 0.287, _SOLVED),
    Entry("leduc", "card", tabletop.leduc, 4000, 2.09, _SOLVED),
    Entry("connect-four", "board", tabletop.connect_four, 400, 0.99, _SEARCHED),
    Entry(
        "breakout",
        "arcade",
        environments.breakout,
        300,
        25,
        "estimated: good matches pass it, and long runs average 17",
    ),
    Entry("lander", "control", environments.lander, 100, 250, _ZOO),
    Entry("acrobot", "control", environments.acrobot, 60, -75, _ZOO),
    Entry("digits", "bandit", environments.digits, 1500, 1, "solved: every label right"),
]
# A learner may be tuned on these.
DEVELOPMENT = [
    *FIRST_EIGHT,
    Entry("tic-tac-toe", "board", tabletop.tic_tac_toe, 1200, 0.995, _SOLVED),
    Entry("dots-and-boxes", "board", tabletop.dots_and_boxes, 700, 1, _SOLVED),
    Entry("mancala", "board", tabletop.mancala, 250, 1, _SEARCHED),
    Entry("kuhn", "card", tabletop.kuhn, 2500, 0.5, _SOLVED),
    Entry("catch", "arcade", tabletop.catch, 400, 1, "solved: every ball can be caught"),
    Entry("soccer", "arcade", tabletop.soccer, 250, 1, "the most that a match pays"),
    Entry("asterix", "arcade", environments.asterix, 120, 5.9, _SCRIPTED),
    Entry("cart-pole", "control", environments.cart_pole, 60, 200, "solved: the pole stays up"),
]
# Casemate's default learner plays these only once it is frozen.
SET_ASIDE = [
    Entry("hex", "board", tabletop.small_hex, 700, 1, _ALWAYS_WINS),
    Entry("goofspiel", "card", tabletop.goofspiel, 1200, 0.8015, _SOLVED),
    Entry("liars-dice", "dice", tabletop.liars_dice, 2500, 0.7955, _SOLVED),
    Entry("oshi-zumo", "board", tabletop.oshi_zumo, 1000, 0.9695, _SOLVED),
    Entry("space-invaders", "arcade", environments.space_invaders, 120, 20.2, _LONG_RUN),
    Entry("pendulum", "control", environments.pendulum, 50, -140, "computed: value iteration on a grid"),
]
GAMES = {entry.name: entry for entry in (*DEVELOPMENT, *SET_ASIDE)}
