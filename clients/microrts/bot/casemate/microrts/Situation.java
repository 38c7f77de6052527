package casemate.microrts;

import java.util.LinkedHashMap;
import java.util.Map;
import rts.GameState;
import rts.units.Unit;

/** What the bot tells the planner about a game: the features of casebases/microrts.yaml, and power. */
public final class Situation {
    private static final Map<String, String> COUNTED = Map.of(
            "Worker", "workers", "Light", "light", "Heavy", "heavy", "Ranged", "ranged", "Barracks", "barracks");

    private Situation() {}

    public static Map<String, Object> features(GameState game, int player) {
        Map<String, Object> features = new LinkedHashMap<>();
        features.put("cycle", game.getTime());
        features.put("map_size", game.getPhysicalGameState().getWidth());
        features.put("seat", player);
        features.put("resources", game.getPlayer(player).getResources());
        COUNTED.forEach((type, name) -> {
            features.put(name, count(game, player, type));
            features.put("enemy_" + name, count(game, 1 - player, type));
        });
        features.put("enemy_distance", enemyDistance(game, player));
        return features;
    }

    /** What a side's units cost, less their damage, plus what it has in store. Nothing once it has lost. */
    public static double power(GameState game, int player) {
        double power = 0;
        for (Unit unit : game.getUnits()) {
            if (unit.getPlayer() == player) {
                power += unit.getResources() + (double) unit.getCost() * unit.getHitPoints() / unit.getMaxHitPoints();
            }
        }
        return power == 0 ? 0 : power + game.getPlayer(player).getResources();
    }

    private static long count(GameState game, int player, String type) {
        return game.getUnits().stream()
                .filter(unit -> unit.getPlayer() == player && unit.getType().name.equals(type))
                .count();
    }

    /** From our buildings to the nearest enemy. Zero once we have none. */
    private static int enemyDistance(GameState game, int player) {
        return game.getUnits().stream()
                .filter(building -> building.getPlayer() == player && !building.getType().canMove)
                .flatMapToInt(building -> game.getUnits().stream()
                        .filter(enemy -> enemy.getPlayer() == 1 - player)
                        .mapToInt(enemy -> Board.distance(building, enemy)))
                .min()
                .orElse(0);
    }
}
