package casemate.microrts;

import ai.abstraction.AbstractAction;
import ai.abstraction.AbstractionLayerAI;
import ai.abstraction.Attack;
import ai.abstraction.Harvest;
import ai.core.AI;
import ai.core.ParameterSpecification;
import casemate.TraceRecorder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import rts.GameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.units.Unit;
import util.Pair;

/** Lets one of the engine's scripts play, and records its orders as the actions that {@link Foreman} carries out. */
final class Demonstration extends AI {
    private final AbstractionLayerAI script;
    private final TraceRecorder trace;
    /** The defence scripts give attack orders too, but call their fighters back: that is what guard means. */
    private final String fight;

    private Census census;
    private Map<String, Object> seen = Map.of();
    private GameState game;
    private int seat;
    private boolean fighting;

    Demonstration(AI script, TraceRecorder trace) {
        if (!(script instanceof AbstractionLayerAI layered)) {
            throw new IllegalArgumentException(script + " does not give the engine's high-level orders");
        }
        this.script = layered;
        this.trace = trace;
        fight = script.getClass().getSimpleName().endsWith("Defense") ? "guard" : "attack";
    }

    @Override
    public PlayerAction getAction(int player, GameState game) throws Exception {
        if (census == null) {
            census = new Census(player);
            this.game = game;
            seat = player;
        }
        census.update(game);
        Map<String, Object> now = census.features();
        // These two change all the time, and no goal or action depends on them.
        now.keySet().removeAll(List.of("cycle", "enemy_distance"));
        if (!now.equals(seen)) {
            seen = now;
            observe();
        }
        PlayerAction orders = script.getAction(player, game);
        recordStandingOrders();
        orders.getActions().forEach(this::recordProduction);
        return orders;
    }

    private void recordStandingOrders() {
        int gathering = 0;
        boolean attacking = false;
        for (Unit unit : census.own()) {
            AbstractAction order = script.getAbstractAction(unit);
            gathering += order instanceof Harvest ? 1 : 0;
            attacking |= order instanceof Attack;
        }
        if (gathering > census.harvesters) {
            act("harvest", Map.of("workers", gathering));
            census.harvesters = gathering;
            observe();
        }
        if (attacking && !fighting) {
            act(fight, Map.of("with", census.trained()));
            fighting = true;
        }
    }

    private void recordProduction(Pair<Unit, UnitAction> given) {
        UnitAction order = given.m_b;
        if (order.getType() != UnitAction.TYPE_PRODUCE) {
            return;
        }
        String product = order.getUnitType().name;
        if (product.equals("Barracks")) {
            act("build", Map.of("barracks", census.own(product).size() + 1));
        } else if (census.note(given.m_a, order)) {
            if (product.equals("Worker")) {
                act("train_workers", Map.of("until", census.ordered()));
            } else {
                act("train", Map.of("unit", product, "until", census.ordered()));
            }
        }
    }

    private void act(String action, Map<String, ?> args) {
        observe();
        trace.act(action, args);
    }

    private void observe() {
        trace.observe(game.getTime(), census.features());
    }

    @Override
    public void gameOver(int winner) {
        observe();
        try {
            trace.end(winner < 0 ? 0 : winner == seat ? 1 : -1);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public void reset() {
        script.reset();
    }

    @Override
    public AI clone() {
        throw new UnsupportedOperationException("a demonstration is one game");
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return List.of();
    }
}
