"""A map of walls and floor, drawn as text, with shortest paths."""

from collections import deque
from collections.abc import Mapping

from rich.text import Text

Cell = tuple[int, int]
WALL = "#"


class Grid:
    def __init__(self, drawing: str) -> None:
        self._rows = drawing.split()
        self._marks = {(x, y): mark for y, row in enumerate(self._rows) for x, mark in enumerate(row)}
        self.floor = [cell for cell, mark in self._marks.items() if mark != WALL]
        self.neighbours = {
            (x, y): [
                cell
                for cell in ((x + 1, y), (x, y + 1), (x - 1, y), (x, y - 1))
                if self._marks.get(cell, WALL) != WALL
            ]
            for x, y in self.floor
        }
        self._distances: dict[Cell, dict[Cell, int]] = {}

    def find(self, mark: str) -> list[Cell]:
        return [cell for cell in self.floor if self._marks[cell] == mark]

    def distances(self, origin: Cell) -> dict[Cell, int]:
        """The number of moves from `origin` to every cell."""
        if origin not in self._distances:
            found = self._distances[origin] = {origin: 0}
            frontier = deque([origin])
            while frontier:
                cell = frontier.popleft()
                for neighbour in self.neighbours[cell]:
                    if neighbour not in found:
                        found[neighbour] = found[cell] + 1
                        frontier.append(neighbour)
        return self._distances[origin]

    def steps_toward(self, cell: Cell, target: Cell) -> list[Cell]:
        """The next cells on the shortest paths to `target`. Empty on arrival."""
        distance = self.distances(target)
        return [neighbour for neighbour in self.neighbours[cell] if distance[neighbour] < distance[cell]]

    def in_sight(self, a: Cell, b: Cell, reach: int) -> bool:
        """Within reach, with no wall to walk around."""
        direct = abs(a[0] - b[0]) + abs(a[1] - b[1])
        return direct <= reach and self.distances(a)[b] == direct

    def draw(self, pieces: Mapping[Cell, tuple[str, str]]) -> Text:
        """The map, two columns a cell, with each piece's label in its style."""
        picture = Text(no_wrap=True, overflow="crop")
        for y, row in enumerate(self._rows):
            for x, mark in enumerate(row):
                label, style = pieces.get((x, y), ("##", "bright_black") if mark == WALL else ("", ""))
                picture.append(label.ljust(2), style)
            picture.append("\n")
        return picture
