package casemate.microrts;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import rts.GameState;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitType;

/** Follows one side through a game, for the features of casebases/domains/microrts.yaml. */
final class Census {
    /** How many workers have been told to gather. One that is trained to keep up that number is no new unit. */
    int harvesters;

    private final int player;
    /** By building, the new unit that it is making. */
    private final Map<Unit, UnitActionAssignment> training = new HashMap<>();
    private GameState game;
    private int trained;

    Census(int player) {
        this.player = player;
    }

    /** Call it every cycle, before any orders. */
    void update(GameState game) {
        this.game = game;
        training.entrySet().removeIf(entry -> {
            UnitActionAssignment work = entry.getValue();
            boolean alive = game.getUnit(entry.getKey().getID()) != null;
            boolean done = game.getTime() >= work.time + work.action.ETA(entry.getKey());
            trained += alive && done ? 1 : 0;
            return done || !alive;
        });
    }

    /** Notes an order that was just given. True if it starts a new unit. */
    boolean note(Unit unit, UnitAction order) {
        boolean trains = order.getType() == UnitAction.TYPE_PRODUCE && order.getUnitType().canMove;
        if (!trains || replacesHarvester(order.getUnitType())) {
            return false;
        }
        training.put(unit, new UnitActionAssignment(unit, order, game.getTime()));
        return true;
    }

    boolean replacesHarvester(UnitType type) {
        return type.canHarvest && own(type.name).size() < harvesters;
    }

    int trained() {
        return trained;
    }

    /** The units trained so far, and those on the way. */
    int ordered() {
        return trained + training.size();
    }

    List<Unit> own() {
        return game.getUnits().stream().filter(unit -> unit.getPlayer() == player).toList();
    }

    List<Unit> own(String type) {
        return own().stream().filter(unit -> unit.getType().name.equals(type)).toList();
    }

    List<Unit> enemies() {
        return game.getUnits().stream().filter(unit -> unit.getPlayer() == 1 - player).toList();
    }

    Map<String, Object> features() {
        Map<String, Object> features = Situation.features(game, player);
        features.put("bases", own("Base").size());
        features.put("harvesters", harvesters);
        features.put("trained", trained);
        features.put("enemy_units", enemies().size());
        return features;
    }
}
