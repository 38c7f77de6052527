package casemate.microrts;

import ai.core.AI;
import java.nio.file.Path;
import java.util.function.Consumer;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/** Plays one game between two bots, as fast as they can think. */
public final class Match {
    private Match() {}

    public static GameState load(Path map, UnitTypeTable types) throws Exception {
        // Units hash by id, so the ids must not depend on the games played before.
        Unit.next_ID = 0;
        return new GameState(PhysicalGameState.load(map.toString(), types), types);
    }

    /** The cycles after which a game is a draw. Larger maps get more. */
    public static int cycleLimit(GameState game) {
        int width = game.getPhysicalGameState().getWidth();
        return width <= 8 ? 3000 : width <= 16 ? 4000 : width <= 24 ? 5000 : width <= 32 ? 6000 : 8000;
    }

    /**
     * Plays until one side has no units or the cycles run out. The watcher sees every cycle, after
     * its orders are given. Returns the winner's seat, or -1 for a draw.
     */
    public static int play(GameState game, AI first, AI second, int cycles, Consumer<GameState> watcher)
            throws Exception {
        for (boolean over = false; !over && game.getTime() < cycles; over = game.cycle()) {
            PlayerAction firstOrders = first.getAction(0, game);
            PlayerAction secondOrders = second.getAction(1, game);
            game.issueSafe(firstOrders);
            game.issueSafe(secondOrders);
            watcher.accept(game);
        }
        first.gameOver(game.winner());
        second.gameOver(game.winner());
        return game.winner();
    }
}
