package casemate.microrts;

import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitType;
import rts.units.UnitTypeTable;

/** Gathers, builds and trains for one cycle of a build order. */
final class Economy {
    private final Board board;
    private final BuildOrder order;
    private final UnitType worker;
    private final UnitType barracks;
    private final List<Unit> bases;
    /** The mines that are nearer to our bases than to the enemy's. */
    private final List<Unit> mines;

    Economy(Board board, BuildOrder order, UnitTypeTable types) {
        this.board = board;
        this.order = order;
        worker = types.getUnitType("Worker");
        barracks = types.getUnitType("Barracks");
        bases = board.own.stream().filter(unit -> unit.getType().isStockpile).toList();
        List<Unit> enemyBases = board.enemies.stream().filter(unit -> unit.getType().isStockpile).toList();
        mines = board.mines.stream()
                .filter(mine -> board.distance(board.cell(mine), bases) <= board.distance(board.cell(mine), enemyBases))
                .toList();
    }

    /** The workers that gather: those with a load, then those nearest the mines. */
    List<Unit> harvesters() {
        return own(worker).stream()
                .filter(unit -> !bases.isEmpty() && (!mines.isEmpty() || unit.getResources() > 0))
                .filter(unit -> board.product(unit) == null)
                .sorted(Comparator.comparingInt(
                        unit -> unit.getResources() > 0 ? 0 : board.distance(board.cell(unit), mines)))
                .limit(order.harvesters())
                .toList();
    }

    /** True once the army can grow no more. */
    boolean exhausted() {
        return bases.isEmpty() || mines.isEmpty();
    }

    void work(List<Unit> harvesters) {
        int workers = count(worker);
        boolean needsHarvester = !exhausted() && workers < order.harvesters();
        if (!needsHarvester || workers > 0) {
            build(harvesters);
        }
        if (!needsHarvester || workers > 1 || bases.stream().noneMatch(board::idle)) {
            own(barracks).stream().filter(board::idle).forEach(this::trainSoldier);
        }
        for (Unit base : bases) {
            if (count(worker) < order.harvesters()) {
                train(base, worker, cell -> board.distance(cell, mines));
            } else if (count(worker) < order.harvesters() + order.guards()) {
                train(base, worker, cell -> board.distance(cell, board.enemies));
            }
        }
        harvesters.stream().filter(board::idle).forEach(this::gather);
    }

    private void build(List<Unit> harvesters) {
        if (count(barracks) >= order.barracks() || board.funds() < barracks.cost) {
            return;
        }
        harvesters.stream()
                .max(Comparator.comparingInt(unit -> board.distance(board.cell(unit), mines)))
                .filter(board::idle)
                .ifPresent(builder -> {
                    int here = board.cell(builder);
                    int step = board.firstStep(here, cell -> Arrays.stream(board.around(cell)).anyMatch(this::isSite));
                    if (step == here) {
                        int site = Arrays.stream(board.around(here)).filter(this::isSite).findFirst().orElseThrow();
                        board.produce(builder, barracks, site);
                    } else if (step != Board.NOWHERE) {
                        board.order(builder, UnitAction.TYPE_MOVE, step);
                    }
                });
    }

    /** Off the harvesters' way, and with room for soldiers to come out. */
    private boolean isSite(int cell) {
        return board.free(cell)
                && board.distance(cell, mines) >= 2
                && board.distance(cell, bases) >= 2
                && board.distance(cell, own(barracks)) >= 2;
    }

    private void trainSoldier(Unit building) {
        order.army().stream()
                .min(Comparator.comparingDouble(type -> (count(type) + 0.5) / Collections.frequency(order.army(), type)))
                .ifPresent(type -> train(building, type, cell -> board.distance(cell, board.enemies)));
    }

    private void train(Unit building, UnitType type, IntUnaryOperator cost) {
        if (board.idle(building) && board.funds() >= type.cost) {
            Arrays.stream(board.around(board.cell(building)))
                    .filter(board::free)
                    .boxed()
                    .min(Comparator.comparingInt(cost::applyAsInt))
                    .ifPresent(cell -> board.produce(building, type, cell));
        }
    }

    private void gather(Unit unit) {
        boolean loaded = unit.getResources() > 0;
        List<Unit> targets = loaded ? bases : mines;
        for (Unit target : targets) {
            if (Board.distance(unit, target) == 1) {
                board.order(unit, loaded ? UnitAction.TYPE_RETURN : UnitAction.TYPE_HARVEST, board.cell(target));
                return;
            }
        }
        int step = board.firstStep(board.cell(unit), cell -> board.distance(cell, targets) == 1);
        if (step != Board.NOWHERE) {
            board.order(unit, UnitAction.TYPE_MOVE, step);
        }
    }

    private List<Unit> own(UnitType type) {
        return board.own.stream().filter(unit -> unit.getType() == type).toList();
    }

    /** Those that exist and those being made. */
    private int count(UnitType type) {
        return (int) board.own.stream().filter(unit -> unit.getType() == type || board.product(unit) == type).count();
    }
}
