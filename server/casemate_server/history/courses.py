"""How play has gone, for everybody and for each recent profile: rewards, and which plan followed which."""

from collections import defaultdict

from casemate_server import limits
from casemate_server.history.series import Point, Series
from casemate_server.state.state import Records, State

EVERYBODY = ""
# In place of a plan's code: the start of an episode as a source, and its end as a target.
EDGE = -1


class Episodes(Point, frozen=True):
    """Totals over some episodes in a row."""

    count: int
    reward: float
    decisions: int
    explored: int


def _added(span: list[Episodes]) -> Episodes:
    columns = zip(*[(each.count, each.reward, each.decisions, each.explored) for each in span], strict=True)
    return Episodes(span[-1].at, *map(sum, columns))


class Courses:
    def __init__(self, state: State) -> None:
        self._state = state
        self.curves = Series(state, "history/curves", Episodes, _added)
        # By "source target profile": how often it was seen, and the sum of those decisions' numbers.
        self._transitions: Records[tuple[int, int]] = state.records("history/transitions", tuple[int, int])
        # By profile, its keys above. Some may have been dropped since.
        self._keys: defaultdict[str, set[str]] = defaultdict(set)
        for key in self._transitions:
            self._keys[key.split(" ", 2)[2]].add(key)
        # By profile, how many decisions there had been when it last played. The longest idle is first.
        self.profiles: Records[int] = state.records("history/profiles", int)
        for name in sorted(self.profiles, key=self.profiles.__getitem__):
            self.profiles[name] = self.profiles.pop(name)

    def played(self, profile: str) -> None:
        if profile in self.profiles:
            self.profiles.drop(profile)
        elif len(self.profiles) >= limits.HISTORY_PROFILES:
            self.forget(next(iter(self.profiles)))
        self.profiles.put(profile, self._state.decisions)

    def add_episode(self, profile: str, reward: float, decisions: int, explored: int) -> int:
        """Returns how many have ended, with this one."""
        if profile:
            self.played(profile)
        at = self.curves.latest(profile) + 1
        limit = limits.PROFILE_CURVE_POINTS if profile else limits.CURVE_POINTS
        self.curves.add(profile, Episodes(at, 1, reward, decisions, explored), limit)
        return at

    def add_transition(self, profile: str, source: int, target: int, weight: int) -> None:
        """Counts it for the profile and for everybody."""
        key = f"{source} {target} {profile}"
        seen = self._transitions.get(key)
        if seen is None:
            seen = 0, 0
            self._make_room(profile, key)
        self._transitions.put(key, (seen[0] + 1, seen[1] + weight))
        if profile:
            self.add_transition(EVERYBODY, source, target, weight)

    def _make_room(self, profile: str, new: str) -> None:
        if profile and profile not in self.profiles:
            self.played(profile)
        limit = limits.PROFILE_TRANSITIONS if profile else limits.TRANSITIONS
        if len(self._keys[profile]) >= limit:
            keys = sorted(self._stored(profile), key=lambda key: (-self._transitions[key][1], key))
            self._keep(profile, keys[: limit * 3 // 4])
        self._keys[profile].add(new)

    def _stored(self, profile: str) -> list[str]:
        return [key for key in self._keys.get(profile, ()) if key in self._transitions]

    def _keep(self, profile: str, keys: list[str]) -> None:
        for key in set(self._stored(profile)).difference(keys):
            self._transitions.drop(key)
        self._state.undo.append((self._keys.__setitem__, profile, self._keys.pop(profile, set())))
        if keys:
            self._keys[profile] = set(keys)

    def transitions(self, profile: str) -> dict[str, tuple[int, int]]:
        return {key: self._transitions[key] for key in self._stored(profile)}

    def forget(self, profile: str) -> None:
        if profile in self.profiles:
            self.profiles.drop(profile)
            self.curves.drop(profile)
            self._keep(profile, [])
