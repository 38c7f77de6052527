package casemate.microrts;

import java.util.Comparator;
import java.util.List;
import rts.UnitAction;
import rts.units.Unit;

/**
 * Fights for one cycle. It is all timing: a unit stays on its cell until its move ends, and a blow
 * lands on a cell, five cycles after it starts. So a unit caught in mid-move is hit for free.
 */
final class Combat {
    /** Fighters that stay at home meet enemies within this distance of a building. */
    private static final int HOME_RADIUS = 6;
    /** And wait this far from the buildings and mines, out of the harvesters' way. */
    private static final int POST_DISTANCE = 2;

    private final Board board;
    private final List<Unit> buildings;

    Combat(Board board) {
        this.board = board;
        buildings = board.own.stream().filter(unit -> !unit.getType().canMove).toList();
    }

    /** A harvester strikes what it can, and stands ready for what is about to reach it. */
    void defendSelf(Unit unit) {
        if (!strike(unit) && awaitsEnemy(unit)) {
            board.pause(unit, 1);
        }
    }

    void fight(Unit unit, boolean attack) {
        if (strike(unit) || awaitsEnemy(unit)) {
            return;
        }
        int here = board.cell(unit);
        int[] targets = board.enemies.stream()
                .filter(enemy -> attack
                        || board.distance(board.cell(enemy), buildings) <= HOME_RADIUS
                        || Board.distance(unit, enemy) <= enemy.getAttackRange() + 1)
                .mapToInt(board::destination)
                .toArray();
        int step = targets.length == 0
                ? board.firstStep(here, this::isPost)
                : board.firstStep(here, cell -> reaches(unit, cell, targets));
        if (step != here && step != Board.NOWHERE && !walksIntoBlow(unit, step)) {
            board.order(unit, UnitAction.TYPE_MOVE, step);
        }
    }

    private boolean reaches(Unit unit, int from, int[] targets) {
        for (int target : targets) {
            if (board.inRange(from, target, unit.getAttackRange())) {
                return true;
            }
        }
        return false;
    }

    private boolean isPost(int cell) {
        return board.distance(cell, buildings) >= POST_DISTANCE && board.distance(cell, board.mines) > 2 * POST_DISTANCE;
    }

    /** Attacks an enemy that will still be there, and still alive, when the blow lands. */
    private boolean strike(Unit unit) {
        return board.enemies.stream()
                .filter(enemy -> board.inRange(board.cell(unit), board.cell(enemy), unit.getAttackRange()))
                .filter(enemy -> board.destination(enemy) == board.cell(enemy) || board.busyFor(enemy) > unit.getAttackTime())
                .filter(enemy -> healthLeft(enemy) > 0)
                .max(Comparator.comparingDouble(enemy -> worth(enemy) / blowsToKill(unit, enemy)))
                .map(enemy -> {
                    board.order(unit, new UnitAction(UnitAction.TYPE_ATTACK_LOCATION, enemy.getX(), enemy.getY()));
                    return true;
                })
                .orElse(false);
    }

    private static double worth(Unit enemy) {
        return enemy.getType().canAttack ? enemy.getCost() * (enemy.getMaxDamage() + enemy.getAttackRange()) : 0.1;
    }

    private int blowsToKill(Unit unit, Unit enemy) {
        return (healthLeft(enemy) + unit.getMinDamage() - 1) / unit.getMinDamage();
    }

    /** After the blows that are on their way. */
    private int healthLeft(Unit enemy) {
        int health = enemy.getHitPoints();
        for (Unit unit : board.own) {
            UnitAction action = board.action(unit);
            if (action != null
                    && action.getType() == UnitAction.TYPE_ATTACK_LOCATION
                    && action.getLocationX() == enemy.getX()
                    && action.getLocationY() == enemy.getY()) {
                health -= unit.getMinDamage();
            }
        }
        return health;
    }

    /** True if an enemy is stepping into range. */
    private boolean awaitsEnemy(Unit unit) {
        return board.enemies.stream()
                .anyMatch(enemy -> board.destination(enemy) != board.cell(enemy)
                        && board.inRange(board.cell(unit), board.destination(enemy), unit.getAttackRange()));
    }

    /** True if a shooter would step next to an enemy who is better left to walk into its range. */
    private boolean walksIntoBlow(Unit unit, int step) {
        return unit.getAttackRange() > 1
                && board.enemies.stream()
                        .anyMatch(enemy -> enemy.getType().canAttack
                                && enemy.getAttackRange() == 1
                                && board.destination(enemy) != board.cell(enemy)
                                && board.distance(step, board.destination(enemy)) < board.distance(step, board.cell(enemy))
                                && board.inRange(step, board.destination(enemy), unit.getAttackRange()));
    }
}
