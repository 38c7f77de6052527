"""OpenSpiel's games, with hand-made features. The opponent is random unless stated."""

import re
from typing import Any

import numpy as np

from casemate_games.adapters import Situation, View
from casemate_games.adapters.game import number, symbol
from casemate_games.adapters.spiel import SpielGame


def _integers(state: Any) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", str(state))]


def _game(name: str, features: dict[str, Any], read: Any, **options: Any) -> SpielGame:
    """`read` gives a state's values, in the order of the features."""

    def see(state: Any) -> Situation:
        return dict(zip(features, read(state), strict=True))

    return SpielGame(name, view=View(features, see), **options)


def _cells(count: int, values: str) -> dict[str, Any]:
    return {f"c{cell}": symbol(values) for cell in range(count)}


def connect_four() -> SpielGame:
    def read(state: Any) -> list[str]:
        return ["abc"[plane] for plane in np.reshape(state.observation_tensor(0), (3, 42)).argmax(axis=0)]

    return _game("connect_four", _cells(42, "abc"), read)


def tic_tac_toe() -> SpielGame:
    return _game("tic_tac_toe", _cells(9, ".xo"), lambda state: str(state).replace("\n", ""))


def small_hex() -> SpielGame:
    return _game("hex(board_size=4)", _cells(16, ".xo"), lambda state: str(state).split())


def dots_and_boxes() -> SpielGame:
    """Two boxes by two: which lines are drawn, and the lead in boxes."""
    features = {f"line{line}": symbol("ny") for line in range(12)} | {"lead": number(-3, 3)}

    def read(state: Any) -> list[Any]:
        free, board = state.legal_actions(), str(state)
        return [*("yn"[line in free] for line in range(12)), board.count("1") - board.count("2")]

    return _game("dots_and_boxes", features, read)


def mancala() -> SpielGame:
    """Pits 0 and 7 are the stores."""
    features = {f"pit{pit}": number(0, 12 if pit % 7 else 30) for pit in range(14)}
    return _game("mancala", features, lambda state: state.observation_tensor(0)[:14])


def pig() -> SpielGame:
    """To 50, against a player who holds at 20."""

    def hold_at_20(state: Any, seat: int, chance: Any) -> int:
        _, banked, turn = _integers(state)[:3]
        return int(turn >= 20 or banked + turn >= 50)

    features = {name: number(0, 50) for name in ("own", "enemy", "turn")}
    return _game("pig(winscore=50)", features, lambda state: _integers(state)[:3], opponents=[hold_at_20])


def liars_dice() -> SpielGame:
    """One die each. Sixes are wild."""
    features = {"die": symbol("123456"), "quantity": number(0, 2), "face": number(0, 6), "held": symbol("ny")}

    def read(state: Any) -> list[Any]:
        die, _, *bids = _integers(state)
        quantity, face = bids[-2:] or (0, 0)
        return [str(die), quantity, face, "ny"[bool(face) and die in (face, 6)]]

    return _game("liars_dice", features, read)


def kuhn() -> SpielGame:
    def read(state: Any) -> list[Any]:
        seen = state.observation_tensor(0)
        return [seen[2:5].index(1), "ny"[seen[6] > seen[5]]]

    return _game("kuhn_poker", {"card": number(0, 2), "facing_bet": symbol("ny")}, read)


def leduc() -> SpielGame:
    features = {"card": number(0, 2), "board": symbol("-012"), "pair": symbol("ny")}
    features |= {"own": number(1, 13), "enemy": number(1, 13)}

    def read(state: Any) -> list[Any]:
        seen = state.observation_tensor(0)
        card, board = seen[2:8].index(1) // 2, seen[8:14].index(1) // 2 if any(seen[8:14]) else "-"
        return [card, str(board), "ny"[card == board], seen[14], seen[15]]

    return _game("leduc_poker", features, read)


def goofspiel() -> SpielGame:
    """Five cards each, and the prizes in a random order."""
    features = {"prize": number(1, 5), "lead": number(-12, 12)}
    features |= {f"{whose}{card}": symbol("ny") for whose in ("own", "enemy", "left") for card in range(1, 6)}

    def read(state: Any) -> list[Any]:
        own, enemy, prizes, points = (line.partition(":")[2].split() for line in str(state).splitlines()[:4])
        cards = ["ny"[card in hand] for hand in (own, enemy) for card in "12345"]
        left = ["ny"[card not in prizes] for card in "12345"]
        return [int(prizes[-1]), int(points[0]) - int(points[1]), *cards, *left]

    return _game("goofspiel(num_cards=5,points_order=random)", features, read)


def oshi_zumo() -> SpielGame:
    """Both bid coins, and the higher bid pushes the wrestler."""
    features = {"own": number(0, 15), "enemy": number(0, 15), "wrestler": number(1, 5)}

    def read(state: Any) -> list[int]:
        return [*_integers(state), str(state).partition("Field: ")[2].index("W")]

    return _game("oshi_zumo(coins=15,size=2,min_bid=1)", features, read)


def catch() -> SpielGame:
    def read(state: Any) -> list[int]:
        field = str(state).replace("\n", "")
        return [*divmod(field.index("o"), 5), field.index("x") % 5]

    return _game("catch", {"row": number(0, 9), "column": number(0, 4), "paddle": number(0, 4)}, read)


def soccer() -> SpielGame:
    """Littman's grid soccer, drawn after 50 moves."""
    features = {
        f"{who}_{axis}": number(0, most)
        for who in ("own", "enemy", "ball")
        for axis, most in [("y", 3), ("x", 4)]
    }

    def read(state: Any) -> list[Any]:
        field = str(state).replace("\n", "")[:20]
        ball = next(mark for mark in "ABO" if mark in field)
        places = (field.lower().index("a"), field.lower().index("b"), field.index(ball))
        return [*(axis for place in places for axis in divmod(place, 5)), ball]

    return _game("markov_soccer(horizon=50)", features | {"holder": symbol("ABO")}, read)
