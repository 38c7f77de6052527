import casemate.Decision;
import casemate.Episode;
import casemate.Planner;
import casemate.Retrieval;
import casemate.Reward;
import java.util.HashMap;
import java.util.Map;

/** Plays against towers until the planner has learned that only a heavy army breaks them. */
public final class Wargus {
    private static final int MATCHES = 30;
    private static final Map<String, Object> TOWERS = Map.of("enemy_defense", "towers");

    public static void main(String[] args) {
        try (Planner planner = Planner.at(args.length > 0 ? args[0] : "localhost:50051").caseBase("wargus").connect()) {
            for (int i = 0; i < MATCHES; i++) {
                try (Episode match = planner.episode()) {
                    play(match);
                }
            }
            System.out.println("learned: " + planner.frozenEpisode("").retrieve("BuildArmy", TOWERS).join().planId());
        }
    }

    // This game has no frames, so it waits with join(). A real one checks isDone() once a frame.
    private static void play(Episode match) {
        Decision army = match.retrieve(new Retrieval("BuildArmy", TOWERS).fallback("light_army")).join();
        if (army.isFallback()) {
            throw new IllegalStateException("no server answered; start one with `casemate serve`");
        }
        Map<String, Object> situation = new HashMap<>(TOWERS);
        for (Map<String, Object> step : army.steps()) {
            Map<?, ?> order = (Map<?, ?>) step.get("args");
            situation.put(order.get("unit").equals("footman") ? "footmen" : order.get("unit") + "s", order.get("count"));
        }
        army.succeeded(Reward.NONE);

        Decision attack = match.retrieve("Attack", situation).join();
        boolean won = attack.planId().equals("heavy_attack");
        if (won) {
            attack.succeeded(Reward.NONE);
        } else {
            attack.failed(Reward.NONE);
        }
        match.end(won ? 1 : -1).join();
    }
}
