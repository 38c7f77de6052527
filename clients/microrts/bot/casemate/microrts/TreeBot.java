package casemate.microrts;

import ai.core.AI;
import ai.core.ParameterSpecification;
import casemate.Episode;
import casemate.Tick;
import casemate.Tree;
import casemate.Values;
import casemate.v1.AdvanceResponse;
import casemate.v1.Outcome;
import io.grpc.Status;
import java.util.List;
import java.util.concurrent.CompletionException;
import rts.GameState;
import rts.PlayerAction;
import rts.units.UnitTypeTable;

/** Plays one game through Advance: it reports what it sees, and has {@link Foreman} do what it is told. */
final class TreeBot extends AI {
    private static final String GOAL = "WinMatch";
    /** With nothing to report, the server still hears how the game stands this often. */
    private static final int QUIET_CYCLES = 400;

    private final UnitTypeTable types;
    private final Episode episode;
    private final Tree tree;

    private Census census;
    private Foreman foreman;
    private GameState game;
    private int seat;
    private int nextTick;

    TreeBot(UnitTypeTable types, Episode episode) {
        this.types = types;
        this.episode = episode;
        tree = episode.tree(GOAL);
    }

    @Override
    public PlayerAction getAction(int player, GameState game) {
        if (census == null) {
            census = new Census(player);
            foreman = new Foreman(types, census);
            this.game = game;
            seat = player;
        }
        census.update(game);
        foreman.collect((id, succeeded) -> {
            tree.finish(id, succeeded ? Outcome.OUTCOME_SUCCEEDED : Outcome.OUTCOME_FAILED);
            nextTick = 0;
        });
        if (game.getTime() >= nextTick) {
            advance();
        }
        return foreman.getAction(player, game);
    }

    private void advance() {
        nextTick = game.getTime() + QUIET_CYCLES;
        Tick tick = new Tick(census.features())
                .time(game.getTime())
                .power(Situation.power(game, seat), Situation.power(game, 1 - seat));
        try {
            AdvanceResponse answer = tree.advance(tick).join();
            answer.getStopList().forEach(foreman::stop);
            answer.getStartList()
                    .forEach(action -> foreman.start(action.getId(), action.getAction(), Values.toMap(action.getArgs())));
        } catch (CompletionException refused) {
            // No plan applies, as when the base has fallen. The units defend themselves, and it asks again later.
            if (Status.fromThrowable(refused).getCode() != Status.Code.FAILED_PRECONDITION) {
                throw refused;
            }
        }
    }

    @Override
    public void gameOver(int winner) {
        episode.end(winner < 0 ? 0 : winner == seat ? 1 : -1).join();
    }

    @Override
    public void reset() {
        episode.close();
    }

    @Override
    public AI clone() {
        throw new UnsupportedOperationException("a tree bot plays one game");
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return List.of();
    }
}
