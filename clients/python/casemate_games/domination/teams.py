"""Scripted teams. Each second, a team names the point that each of its bots runs to."""

from casemate_games.domination.rules import SCORING_SECONDS, Domination


class Team:
    """The possessive team: each bot has one point, to take and hold for the whole game."""

    def __init__(self, game: Domination, side: int) -> None:
        self.game, self.side = game, side
        self.bots = game.teams[side]
        self.points = sorted(range(len(game.points)), key=lambda point: game.distance(self.bots[0], point))
        self.targets = self.spread(self.points)

    def orders(self) -> list[int]:
        return self.targets

    def spread(self, points: list[int]) -> list[int]:
        return [points[index % len(points)] for index in range(len(self.bots))]

    def not_held(self) -> list[int]:
        return [point for point in self.points if self.game.owners[point] != self.side]


class Opportunistic(Team):
    """Each bot goes from one point to the next, and takes any that is not its team's."""

    def orders(self) -> list[int]:
        for index, (bot, point) in enumerate(zip(self.bots, self.targets, strict=True)):
            if self.game.distance(bot, point) == 0 and self.game.owners[point] == self.side:
                self.targets[index] = (point + 1) % len(self.points)
        return self.targets


class Greedy(Team):
    """Each bot runs to the nearest point that its team has lost, or has yet to take."""

    def orders(self) -> list[int]:
        if wanted := self.not_held():
            self.targets = [min(wanted, key=lambda p: self.game.distance(bot, p)) for bot in self.bots]
        return self.targets


class Hierarchical(Team):
    """A hierarchical task network: the first method that applies splits "win" into a task per bot."""

    def orders(self) -> list[int]:
        if self.game.seconds % SCORING_SECONDS == 0:
            self.targets = self._assign(self._win())
        return self.targets

    def _win(self) -> list[int]:
        wanted = self.not_held()
        behind = self.game.scores[self.side] < self.game.scores[1 - self.side]
        if behind and 2 * len(wanted) > len(self.points):
            # Raid: everyone attacks what the team lacks, most of them where it is least guarded.
            return self.spread(sorted(wanted, key=self._guards))
        # Guard: a bot to each point.
        return self.spread(self.points)

    def _guards(self, point: int) -> int:
        return sum(self.game.distance(bot, point) <= 1 for bot in self.game.teams[1 - self.side])

    def _assign(self, tasks: list[int]) -> list[int]:
        free = list(range(len(self.bots)))
        targets = list(self.targets)
        for point in tasks:
            _, nearest = min((self.game.distance(self.bots[index], point), index) for index in free)
            free.remove(nearest)
            targets[nearest] = point
        return targets


class Random(Team):
    """New orders by chance, as often as the learner gives them."""

    def orders(self) -> list[int]:
        if self.game.seconds % SCORING_SECONDS == 0:
            self.targets = [self.game.chance.choice(self.points) for _ in self.bots]
        return self.targets


TEAMS: dict[str, type[Team]] = {
    "opportunistic": Opportunistic,
    "possessive": Team,
    "greedy": Greedy,
    "htn": Hierarchical,
    "random": Random,
}
