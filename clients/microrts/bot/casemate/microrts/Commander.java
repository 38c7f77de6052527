package casemate.microrts;

import ai.core.AI;
import ai.core.ParameterSpecification;
import java.util.Comparator;
import java.util.List;
import rts.GameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/** Our own script: follows a build order. It remembers nothing, so it can take over a game at any cycle. */
final class Commander extends AI {
    private final BuildOrder order;
    private final UnitTypeTable types;

    Commander(BuildOrder order, UnitTypeTable types) {
        this.order = order;
        this.types = types;
    }

    @Override
    public PlayerAction getAction(int player, GameState game) {
        if (!game.canExecuteAnyAction(player)) {
            return new PlayerAction();
        }
        Board board = new Board(game, player);
        Economy economy = new Economy(board, order, types);
        Combat combat = new Combat(board);
        List<Unit> harvesters = economy.harvesters();
        List<Unit> fighters = board.own.stream()
                .filter(unit -> unit.getType().canAttack && !harvesters.contains(unit))
                .sorted(Comparator.comparingInt(unit -> board.distance(board.cell(unit), board.enemies)))
                .toList();
        boolean attack = fighters.size() >= order.attackAt() || economy.exhausted();

        harvesters.stream().filter(board::idle).forEach(combat::defendSelf);
        economy.work(harvesters);
        fighters.stream().filter(board::idle).forEach(unit -> combat.fight(unit, attack));
        board.own.stream().filter(board::idle).forEach(unit -> board.pause(unit, 1));
        return board.orders;
    }

    @Override
    public void reset() {}

    @Override
    public AI clone() {
        return new Commander(order, types);
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return List.of();
    }
}
