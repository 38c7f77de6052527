package casemate.microrts;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rts.GameState;
import rts.PhysicalGameState;

/** A moment of a game, for a viewer to draw. The terrain is a line of text a row, with # for a wall. */
record Frame(int cycle, String plan, String terrain, List<Piece> units) {
    /** The side is 1 for ours, -1 for theirs and 0 for a mine. */
    record Piece(int x, int y, String type, int side) {}

    static Frame of(GameState game, int seat, String plan) {
        PhysicalGameState map = game.getPhysicalGameState();
        String terrain = IntStream.range(0, map.getHeight())
                .mapToObj(y -> IntStream.range(0, map.getWidth())
                        .mapToObj(x -> map.getTerrain(x, y) == PhysicalGameState.TERRAIN_WALL ? "#" : ".")
                        .collect(Collectors.joining()))
                .collect(Collectors.joining("\n"));
        List<Piece> units = game.getUnits().stream()
                .map(unit -> new Piece(
                        unit.getX(), unit.getY(), unit.getType().name,
                        unit.getPlayer() < 0 ? 0 : unit.getPlayer() == seat ? 1 : -1))
                .toList();
        return new Frame(game.getTime(), plan, terrain, units);
    }
}
