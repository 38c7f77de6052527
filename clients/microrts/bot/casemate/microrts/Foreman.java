package casemate.microrts;

import ai.abstraction.AbstractionLayerAI;
import ai.abstraction.Build;
import ai.abstraction.Harvest;
import ai.abstraction.pathfinding.AStarPathFinding;
import ai.core.AI;
import ai.core.ParameterSpecification;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import rts.GameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitType;
import rts.units.UnitTypeTable;

/**
 * Carries out the actions of casebases/domains/microrts.yaml, and decides nothing. It moves and fights
 * through the same layer of the engine as the scripts do, so a plan can beat them only by its choices.
 */
final class Foreman extends AbstractionLayerAI {
    private static final List<String> ACTIONS = List.of("harvest", "build", "train", "train_workers", "attack", "guard");

    private record Job(String action, Map<String, Object> args) {
        int number(String name) {
            return ((Number) args.get(name)).intValue();
        }
    }

    private final UnitTypeTable types;
    private final Census census;
    private final Map<String, Job> jobs = new LinkedHashMap<>();

    Foreman(UnitTypeTable types, Census census) {
        super(new AStarPathFinding());
        this.types = types;
        this.census = census;
    }

    void start(String id, String action, Map<String, Object> args) {
        if (!ACTIONS.contains(action)) {
            throw new IllegalArgumentException("the bot has no action " + action + "; it has " + ACTIONS);
        }
        Job job = new Job(action, args);
        jobs.put(id, job);
        if (action.equals("harvest")) {
            census.harvesters = Math.max(census.harvesters, job.number("workers"));
        }
    }

    void stop(String id) {
        jobs.remove(id);
    }

    /** Hands over the actions that have ended, each with whether it succeeded. */
    void collect(BiConsumer<String, Boolean> finished) {
        jobs.entrySet().removeIf(entry -> {
            boolean done = done(entry.getValue());
            boolean ended = done || !possible(entry.getValue());
            if (ended) {
                finished.accept(entry.getKey(), done);
            }
            return ended;
        });
    }

    private boolean done(Job job) {
        return switch (job.action) {
            case "harvest" -> true;
            case "build" -> census.own("Barracks").size() >= job.number("barracks");
            case "train", "train_workers" -> census.trained() >= job.number("until");
            default -> census.enemies().isEmpty();
        };
    }

    private boolean possible(Job job) {
        return switch (job.action) {
            case "build" -> !census.own("Worker").isEmpty() || !census.own("Base").isEmpty();
            case "train" -> !census.own("Barracks").isEmpty();
            case "train_workers" -> !census.own("Base").isEmpty();
            default -> true;
        };
    }

    @Override
    public PlayerAction getAction(int player, GameState game) {
        List<Unit> free = new ArrayList<>(census.own().stream().filter(unit -> unit.getType().canMove).toList());
        produce(game, player, free);
        gather(game, free);
        free.stream().filter(unit -> game.getActionAssignment(unit) == null).forEach(unit -> fight(game, unit));
        PlayerAction orders = translateActions(player, game);
        orders.getActions().forEach(order -> census.note(order.m_a, order.m_b));
        return orders;
    }

    private void produce(GameState game, int player, List<Unit> free) {
        UnitType worker = types.getUnitType("Worker");
        UnitType barracks = types.getUnitType("Barracks");
        int funds = game.getPlayer(player).getResources();
        if (census.replacesHarvester(worker)) {
            trainAt(game, "Base", worker, funds);
        }
        Optional<Unit> builder = census.own("Worker").stream()
                .min(Comparator.comparing(unit -> !(getAbstractAction(unit) instanceof Build)));
        if (running("build") && funds >= barracks.cost && builder.isPresent()) {
            Unit unit = builder.get();
            buildIfNotAlreadyBuilding(unit, barracks, unit.getX(), unit.getY(), new ArrayList<>(),
                    game.getPlayer(player), game.getPhysicalGameState());
            free.remove(unit);
            funds -= barracks.cost;
        }
        for (Job job : jobs.values()) {
            if (job.action.startsWith("train") && census.ordered() < job.number("until")) {
                boolean soldier = job.action.equals("train");
                UnitType type = soldier ? types.getUnitType(String.valueOf(job.args.get("unit"))) : worker;
                trainAt(game, soldier ? "Barracks" : "Base", type, funds);
            }
        }
    }

    private void trainAt(GameState game, String building, UnitType type, int funds) {
        if (funds >= type.cost) {
            census.own(building).stream()
                    .filter(unit -> game.getActionAssignment(unit) == null)
                    .forEach(unit -> train(unit, type));
        }
    }

    private void gather(GameState game, List<Unit> free) {
        List<Unit> mines = game.getUnits().stream().filter(unit -> unit.getType().isResource).toList();
        List<Unit> bases = census.own("Base");
        if (mines.isEmpty() || bases.isEmpty()) {
            return;
        }
        List<Unit> workers = census.own("Worker");
        for (Unit unit : workers.subList(0, Math.min(census.harvesters, workers.size()))) {
            Unit mine = nearest(unit, mines);
            Unit base = nearest(unit, bases);
            boolean atIt = getAbstractAction(unit) instanceof Harvest order
                    && order.getTarget() == mine
                    && order.getBase() == base;
            if (free.remove(unit) && !atIt) {
                harvest(unit, mine, base);
            }
        }
    }

    private void fight(GameState game, Unit unit) {
        Unit enemy = nearest(unit, census.enemies());
        Unit base = nearest(unit, census.own("Base"));
        int reach = game.getPhysicalGameState().getHeight() / 2;
        boolean near = enemy != null
                && (base == null || Math.min(Board.distance(unit, enemy), Board.distance(unit, base)) < reach);
        if (enemy != null && running("attack") || near && running("guard")) {
            attack(unit, enemy);
        } else {
            idle(unit);
        }
    }

    private boolean running(String action) {
        return jobs.values().stream().anyMatch(job -> job.action.equals(action));
    }

    private static Unit nearest(Unit from, List<Unit> units) {
        return units.stream().min(Comparator.comparingInt(unit -> Board.distance(from, unit))).orElse(null);
    }

    @Override
    public AI clone() {
        throw new UnsupportedOperationException("a foreman serves one game");
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return List.of();
    }
}
