package casemate.microrts;

import ai.abstraction.LightRush;
import ai.core.AI;
import ai.core.ParameterSpecification;
import casemate.Decision;
import casemate.Episode;
import casemate.Planner;
import casemate.Retrieval;
import casemate.Reward;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import rts.GameState;
import rts.PlayerAction;
import rts.units.UnitTypeTable;

/** Asks Casemate which strategy to follow as the match unfolds, and reports how each one went. */
public final class CasemateBot extends AI {
    private static final String GOAL = "WinMatch";
    private static final String FALLBACK = "LightRush";
    /** About the time to build a barracks and field two soldiers: less would not show what a strategy does. */
    private static final int CYCLES_PER_DECISION = 400;

    /**
     * How the bot plays.
     *
     * @param opponent the profile to adapt to, or empty
     * @param frozen play the best known plans and learn nothing
     * @param plans the plans to choose among, or empty for all
     * @param lockstep wait for each answer, so that its delay cannot change the game; otherwise the strategy
     *     in use plays on until the answer comes, and no cycle waits
     */
    public record Options(String opponent, boolean frozen, List<String> plans, boolean lockstep) {}

    /** A plan that the bot took up, and when. */
    public record Choice(int cycle, String plan, boolean fallback) {}

    private final UnitTypeTable types;
    private final Planner planner;
    private final Options options;
    private final List<Choice> choices = new ArrayList<>();
    private final List<CompletableFuture<?>> reports = new ArrayList<>();

    private Episode episode;
    private CompletableFuture<Decision> answer;
    private Decision decision;
    private AI strategy;
    private GameState lastSeen;
    private int seat;
    private int nextQuestion;

    public CasemateBot(UnitTypeTable types, Planner planner, Options options) {
        this.types = types;
        this.planner = planner;
        this.options = options;
    }

    @Override
    public PlayerAction getAction(int player, GameState game) throws Exception {
        if (episode == null) {
            begin(player, game);
        }
        lastSeen = game;
        if (answer == null && game.getTime() >= nextQuestion) {
            planner.frame(this::ask);
        }
        if (answer != null && (options.lockstep || answer.isDone())) {
            follow(answer.join());
        }
        if (strategy == null) {
            // An opening cannot be taken back, so the units stand still for the few cycles that it takes to arrive.
            PlayerAction wait = new PlayerAction();
            wait.fillWithNones(game, player, 1);
            return wait;
        }
        return strategy.getAction(player, game);
    }

    @Override
    public void gameOver(int winner) {
        if (episode == null) {
            return;
        }
        planner.frame(() -> {
            if (answer != null) {
                answer.thenAccept(Decision::cancelled);
            }
            report();
            reports.add(episode.end(winner < 0 ? 0 : winner == seat ? 1 : -1));
        });
        episode = null;
    }

    /** Abandons a game that has not reached {@link #gameOver}. */
    @Override
    public void reset() {
        if (episode != null) {
            episode.truncate();
            episode = null;
        }
    }

    /** The plans of the latest game, in order. */
    public List<Choice> choices() {
        return List.copyOf(choices);
    }

    /** Completes when the server has learned from the latest game, and fails if a report did. */
    public CompletableFuture<Void> reported() {
        return CompletableFuture.allOf(reports.toArray(CompletableFuture[]::new));
    }

    @Override
    public AI clone() {
        return new CasemateBot(types, planner, options);
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return List.of();
    }

    private void begin(int player, GameState game) {
        episode = options.frozen ? planner.frozenEpisode(options.opponent) : planner.episode(options.opponent);
        seat = player;
        nextQuestion = game.getTime();
        answer = null;
        decision = null;
        strategy = null;
        choices.clear();
        reports.clear();
    }

    private void ask() {
        report();
        Retrieval retrieval = new Retrieval(GOAL, Situation.features(lastSeen, seat))
                .power(Situation.power(lastSeen, seat), Situation.power(lastSeen, 1 - seat))
                .fallback(choices.isEmpty() ? FALLBACK : choices.get(choices.size() - 1).plan);
        answer = episode.retrieve(options.plans.isEmpty() ? retrieval : retrieval.among(options.plans));
    }

    private void report() {
        if (decision != null) {
            // A strategy has no aim but the match, so it never fails by itself: power and the result judge it.
            reports.add(decision.succeeded(
                    Reward.NONE.power(Situation.power(lastSeen, seat), Situation.power(lastSeen, 1 - seat))));
            decision = null;
        }
    }

    private void follow(Decision chosen) {
        // The engine's scripts remember their orders, so one that is chosen again must carry on.
        if (choices.isEmpty() || !choices.get(choices.size() - 1).plan.equals(chosen.planId())) {
            strategy = chosen.isFallback() ? new LightRush(types) : Scripts.forPlan(chosen.steps(), types);
        }
        choices.add(new Choice(lastSeen.getTime(), chosen.planId(), chosen.isFallback()));
        decision = chosen;
        answer = null;
        nextQuestion = lastSeen.getTime() + CYCLES_PER_DECISION;
    }
}
