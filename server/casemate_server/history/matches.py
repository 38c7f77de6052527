"""ListMatches, and finding a match."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from casemate.errors import NotFound
from casemate_server.history.curves import EPISODES
from casemate_server.history.recorder import History
from casemate_server.history.scope import Flags, Positions, Rows, Scope
from casemate_server.history.slices import Reading
from casemate_server.log.log import name_code
from casemate_server.messages import GetMatchRequest, ListMatchesRequest
from casemate_server.names import quoted
from casemate_server.planner.planner import Planner
from casemate_server.planner.requests import Message, decode, position_of

_OPEN, _ENDED = 20, 100
# Looking through all open episodes for one profile's would hold up play.
_OPEN_SEARCHED = 5_000
# Comparing text holds up play too, so ids are searched so many at a time.
_IDS_AT_ONCE = 8_192
# A page token is a serial plus this or, among the matches from before the log, an ordinal.
_IN_LOG = 1 << 40
_AS_LOGGED = "truncated", "reward", "decisions", "explored", "final_reward", "time"


class Found(NamedTuple):
    """A match's summary, and what else is needed to list its events."""

    match: Message
    private: bool = False
    # The serial of its last row in the log, or 0.
    last_row: int = 0


def _has_result(result: str, final_reward: Rows, truncated: Rows) -> Flags:
    results = {
        "RESULT_WON": final_reward > 0,
        "RESULT_LOST": final_reward < 0,
        "RESULT_DRAWN": (final_reward == 0) & ~truncated,
        "RESULT_TRUNCATED": truncated,
    }
    flags: Flags = results.get(result, np.ones_like(truncated))
    return flags


class Matches:
    """Those that one reader sees: the open ones, the log's, and those from before the log."""

    def __init__(self, planner: Planner, profile: str) -> None:
        self._planner, self._earlier = planner, planner.layer(History).earlier
        self.scope = Scope(planner, profile)
        self._reconstructed = self._earlier.marks.get("match", 0)

    def open(self, names: Iterator[str]) -> Iterator[Found]:
        episodes, profile = self._planner.episodes, self.scope.profile
        for name in names:
            episode = episodes.episodes.get(name)
            if (
                episode
                and episode.branches
                and (episode.profile == profile if profile else not episode.private)
            ):
                waiting = [
                    episodes.open[each].decision for _, one in episodes.branches(name) for each in one.open
                ]
                match = {
                    "episode_id": name,
                    "first_decision": episode.match,
                    "profile": episode.profile,
                    "ended": 0,
                    "reward": episode.reward,
                    "decisions": episode.ran + len(waiting),
                    "explored": episode.explored + sum(each.explored for each in waiting),
                    "variant": episode.variant,
                }
                yield Found(match, episode.private, episode.last_row)

    def search(
        self, request: ListMatchesRequest, before: int, most: int, exact: bool = False
    ) -> Reading[list[int]]:
        """The positions of the log's matches that pass a request's filters, from the serial `before` back."""
        scope, text = self.scope, request.episode_contains

        def keep(rows: Rows) -> Flags:
            kept = (rows["serial"] < before) & (rows["serial"] > self._reconstructed)
            kept &= _has_result(request.result, rows["final_reward"], rows["truncated"])
            return kept & (rows["variant"] == name_code(request.variant)) if request.variant else kept

        found, stop = list[int](), len(scope.matches)
        while stop and len(found) < most:
            count = _IDS_AT_ONCE if text else most
            some: Positions = yield partial(scope.latest, scope.matches[:stop], count, keep)
            ids = scope.episode_ids[some]
            # A match that was played here and has no id was a deleted profile's.
            kept = (ids != "") | (scope.matches["uid"][some] != 0)
            kept &= ids == text if exact else np.strings.find(ids, text) >= 0
            found, stop = found + some[kept][::-1].tolist(), some.item(0) if len(some) else 0
        return found[:most]

    def ended(self, positions: list[int]) -> Reading[list[Found]]:
        scope, log = self.scope, self._planner.log
        rows = [
            dict(zip(scope.matches.dtype.names or (), scope.matches.item(at), strict=True))
            for at in positions
        ]
        names = yield from self._names({row["profile"] for row in rows} - {0})
        if any(row["private"] for row in rows):
            # Everybody's count leaves them out, so a profile's private matches are added to it here.
            own = yield lambda: np.flatnonzero(scope.sees(scope.matches) & scope.matches["private"])
            for row, position in zip(rows, positions, strict=True):
                row["ordinal"] += int(np.searchsorted(own, position, "right"))
        found = []
        for row, position in zip(rows, positions, strict=True):
            match = {name: row[name] for name in _AS_LOGGED} | {
                "episode_id": scope.episode_ids.item(position),
                "first_decision": row["match"],
                "profile": names.get(row["profile"], ""),
                "ended": row["ordinal"],
                "variant": log.name(row["variant"]),
            }
            found.append(Found(match, row["private"], row["last_decision"]))
        return found

    def _names(self, numbers: set[int]) -> Reading[dict[int, str]]:
        if self.scope.profile:
            return dict.fromkeys(numbers, self.scope.profile)
        return (yield from profile_names(self._planner, numbers))

    def earlier(self) -> list[Message]:
        """The latest first."""
        ended = (each.match for each in self._earlier.matches.values() if each.match["ended"])
        own = (match for match in ended if self.scope.profile in ("", match["profile"]))
        return sorted(own, key=lambda match: -match["ended"])

    def any_dropped(self) -> bool:
        curve = self._earlier.curve(self.scope.profile)
        played = sum(point[EPISODES] for point in curve.points)
        return curve.through > self._reconstructed or played > len(self.earlier())

    def find(self, request: GetMatchRequest) -> Reading[Found]:
        name, number, scope = request.episode_id, request.first_decision, self.scope
        found = list(self.open(iter([name])))
        if not any(number in (0, each.match["first_decision"]) for each in found):
            if number:
                kept = yield lambda: scope.latest(scope.matches, 1, lambda rows: rows["match"] == number)
                positions = [
                    each for each in kept.tolist() if scope.matches["serial"][each] > self._reconstructed
                ]
                positions = [
                    each for each in positions if scope.episode_ids[each] or scope.matches["uid"][each]
                ]
            else:
                positions = yield from self.search(
                    ListMatchesRequest(episode_contains=name), _IN_LOG, 1, True
                )
            found = [*(yield from self.ended(positions)), *map(Found, self.earlier())]
        for each in found:
            if each.match["episode_id"] == name and number in (0, each.match["first_decision"]):
                return each
        raise NotFound(f"episode {quoted(name)} is unknown, or ended too long ago to be kept")


def profile_names(planner: Planner, numbers: set[int]) -> Reading[dict[int, str]]:
    """By number, those that have a name."""
    profiles, found = planner.log.profiles, dict[int, str]()
    names = list(profiles) if numbers else []
    # From the newest back, since those are the likeliest to have played lately.
    while names and len(found) < len(numbers):
        some, names[-2_000:] = names[-2_000:], []
        found |= {own.number: name for name in some if (own := profiles.get(name)) and own.number in numbers}
        yield None
    return found


def list_matches(planner: Planner, message: Message) -> Reading[Message]:
    request = decode(message, ListMatchesRequest)
    matches, listed = Matches(planner, request.profile), list[Message]()
    before = position_of(request.page_token, "ListMatches") if request.page_token else 2 * _IN_LOG

    def passes(match: Message) -> bool:
        result = _has_result(request.result, *map(np.array, (match["final_reward"], match["truncated"])))
        return bool(result) and not request.variant and request.episode_contains in match["episode_id"]

    if not request.page_token and request.result == "RESULT_UNSPECIFIED":
        names = islice(reversed(planner.episodes.episodes), _OPEN_SEARCHED)
        still_open = matches.open(name for name in names if request.episode_contains in name)
        listed += islice(
            (each.match for each in still_open if request.variant in ("", each.match["variant"])), _OPEN
        )
    positions = yield from matches.search(request, before - _IN_LOG, _ENDED + 1)
    ended = yield from matches.ended(positions)
    tokens = [_IN_LOG + matches.scope.matches["serial"].item(each) for each in positions]
    pairs = [(token, each.match) for token, each in zip(tokens, ended, strict=True)]
    if len(pairs) <= _ENDED:
        older = (each for each in matches.earlier() if each["ended"] < before and passes(each))
        pairs += [(each["ended"], each) for each in islice(older, _ENDED + 1)]
    more = len(pairs) > _ENDED
    return {
        "matches": listed + [match for _, match in pairs[:_ENDED]],
        "next_page_token": str(pairs[_ENDED - 1][0]) if more else "",
        "earlier_dropped": not more and matches.any_dropped(),
    }
