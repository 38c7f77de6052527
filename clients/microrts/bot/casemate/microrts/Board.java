package casemate.microrts;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitType;

/** One cycle as one player sees it, and the orders given so far. A cell is {@code y * width + x}. */
final class Board {
    static final int NOWHERE = -1;
    private static final int DIRECTIONS = 4;

    final List<Unit> own = new ArrayList<>();
    final List<Unit> enemies = new ArrayList<>();
    final List<Unit> mines = new ArrayList<>();
    final PlayerAction orders = new PlayerAction();

    private final GameState game;
    private final int player;
    private final int width;
    private final int height;
    /** Walls, mines and buildings. */
    private final boolean[] solid;
    /** Those, units, and the cells that moves and production have reserved. */
    private final boolean[] taken;
    private int funds;

    Board(GameState game, int player) {
        this.game = game;
        this.player = player;
        PhysicalGameState map = game.getPhysicalGameState();
        width = map.getWidth();
        height = map.getHeight();
        solid = new boolean[width * height];
        for (int cell = 0; cell < solid.length; cell++) {
            solid[cell] = map.getTerrain(x(cell), y(cell)) != PhysicalGameState.TERRAIN_NONE;
        }
        taken = solid.clone();
        funds = game.getPlayer(player).getResources();
        for (Unit unit : game.getUnits()) {
            (unit.getPlayer() < 0 ? mines : unit.getPlayer() == player ? own : enemies).add(unit);
            taken[cell(unit)] = true;
            solid[cell(unit)] = !unit.getType().canMove;
            reserve(unit, game.getUnitAction(unit));
        }
    }

    static int distance(Unit a, Unit b) {
        return Math.abs(a.getX() - b.getX()) + Math.abs(a.getY() - b.getY());
    }

    int distance(int a, int b) {
        return Math.abs(x(a) - x(b)) + Math.abs(y(a) - y(b));
    }

    /** The distance to the nearest of some units; a very large one if there are none. */
    int distance(int cell, List<Unit> units) {
        int nearest = solid.length;
        for (Unit unit : units) {
            nearest = Math.min(nearest, distance(cell, cell(unit)));
        }
        return nearest;
    }

    boolean inRange(int from, int to, int range) {
        int dx = x(from) - x(to);
        int dy = y(from) - y(to);
        return dx * dx + dy * dy <= range * range;
    }

    int cells() {
        return solid.length;
    }

    int cell(Unit unit) {
        return unit.getY() * width + unit.getX();
    }

    int x(int cell) {
        return cell % width;
    }

    int y(int cell) {
        return cell / width;
    }

    boolean free(int cell) {
        return !taken[cell];
    }

    int funds() {
        return funds;
    }

    /** The adjacent cells, in an order that makes the two seats mirror images. */
    int[] around(int cell) {
        int[] cells = new int[DIRECTIONS];
        int count = 0;
        for (int turn = 0; turn < DIRECTIONS; turn++) {
            int next = neighbour(cell, (turn + 2 * player) % DIRECTIONS);
            if (next != NOWHERE) {
                cells[count++] = next;
            }
        }
        return count == DIRECTIONS ? cells : Arrays.copyOf(cells, count);
    }

    /** What the unit is doing, or was ordered to do in this cycle. Null if nothing. */
    UnitAction action(Unit unit) {
        UnitAction action = game.getUnitAction(unit);
        return action != null ? action : orders.getAction(unit);
    }

    boolean idle(Unit unit) {
        return action(unit) == null;
    }

    /** The cycles until the unit can take another order. */
    int busyFor(Unit unit) {
        UnitActionAssignment assignment = game.getActionAssignment(unit);
        return assignment == null ? 0 : assignment.time + assignment.action.ETA(unit) - game.getTime();
    }

    /** Where the unit will be once its action ends. Until then it stays where it is. */
    int destination(Unit unit) {
        UnitAction action = action(unit);
        return action != null && action.getType() == UnitAction.TYPE_MOVE
                ? neighbour(cell(unit), action.getDirection())
                : cell(unit);
    }

    /** What the unit is making, or null. */
    UnitType product(Unit unit) {
        UnitAction action = action(unit);
        return action != null && action.getType() == UnitAction.TYPE_PRODUCE ? action.getUnitType() : null;
    }

    /**
     * The first cell of a shortest walk to a goal cell: the start if it is one, and NOWHERE if there is
     * no way. Units more than a few steps off will have moved by then, so they do not block.
     */
    int firstStep(int start, IntPredicate goal) {
        int[] first = new int[solid.length];
        int[] queue = new int[solid.length];
        Arrays.fill(first, NOWHERE);
        first[start] = start;
        queue[0] = start;
        for (int head = 0, tail = 1; head < tail; head++) {
            int cell = queue[head];
            if (goal.test(cell)) {
                return first[cell];
            }
            for (int next : around(cell)) {
                if (first[next] == NOWHERE && !solid[next] && !(taken[next] && distance(start, next) <= 2)) {
                    first[next] = cell == start ? next : first[cell];
                    queue[tail++] = next;
                }
            }
        }
        return NOWHERE;
    }

    /** Orders a move, a harvest or a return towards an adjacent cell. */
    void order(Unit unit, int type, int cell) {
        order(unit, new UnitAction(type, direction(unit, cell)));
    }

    void produce(Unit unit, UnitType product, int cell) {
        order(unit, new UnitAction(UnitAction.TYPE_PRODUCE, direction(unit, cell), product));
    }

    void order(Unit unit, UnitAction action) {
        orders.addUnitAction(unit, action);
        reserve(unit, action);
    }

    void pause(Unit unit, int cycles) {
        order(unit, new UnitAction(UnitAction.TYPE_NONE, cycles));
    }

    private void reserve(Unit unit, UnitAction action) {
        int type = action == null ? UnitAction.TYPE_NONE : action.getType();
        if (type == UnitAction.TYPE_MOVE || type == UnitAction.TYPE_PRODUCE) {
            taken[neighbour(cell(unit), action.getDirection())] = true;
        }
        // The engine takes the price only when the unit is finished.
        if (type == UnitAction.TYPE_PRODUCE && unit.getPlayer() == player) {
            funds -= action.getUnitType().cost;
        }
    }

    private int direction(Unit unit, int cell) {
        int direction = 0;
        while (neighbour(cell(unit), direction) != cell) {
            direction++;
        }
        return direction;
    }

    private int neighbour(int cell, int direction) {
        int x = x(cell) + UnitAction.DIRECTION_OFFSET_X[direction];
        int y = y(cell) + UnitAction.DIRECTION_OFFSET_Y[direction];
        return x < 0 || y < 0 || x >= width || y >= height ? NOWHERE : y * width + x;
    }
}
