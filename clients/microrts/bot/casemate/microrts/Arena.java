package casemate.microrts;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.core.AI;
import casemate.Planner;
import com.google.gson.Gson;
import gui.PhysicalGameStatePanel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.awt.HeadlessException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import javax.swing.JFrame;
import rts.GameState;
import rts.units.UnitTypeTable;

/**
 * Plays games for another program, all in one JVM: a line of JSON in for each game, and a line out.
 * The arguments are the server's address and the case base. CASEMATE_TOKEN and
 * CASEMATE_ROOT_CERTIFICATES are read from the environment.
 */
public final class Arena {
    private static final Duration WATCHED_CYCLE = Duration.ofMillis(10);

    /** One game. With {@code steps} our side follows that plan throughout; without, it asks the server. */
    private static final class Game {
        String map;
        String opponent;
        int seat;
        List<Map<String, Object>> steps;
        boolean frozen;
        List<String> plans = List.of();
        boolean watch;
    }

    private final String address;
    private final String caseBase;
    private Planner planner;

    private Arena(String address, String caseBase) {
        this.address = address;
        this.caseBase = caseBase;
    }

    public static void main(String[] args) throws Exception {
        PrintStream results = new PrintStream(System.out, true, UTF_8);
        System.setOut(new PrintStream(OutputStream.nullOutputStream())); // Some bots chatter.
        Arena arena = new Arena(args[0], args[1]);
        Gson json = new Gson();
        BufferedReader games = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = games.readLine(); line != null; line = games.readLine()) {
            results.println(json.toJson(arena.answer(json.fromJson(line, Game.class))));
        }
        if (arena.planner != null) {
            arena.planner.close();
        }
        System.exit(0); // A window's threads would keep the JVM alive.
    }

    private Map<String, Object> answer(Game game) {
        try {
            return play(game);
        } catch (CompletionException | StatusRuntimeException refused) {
            Status status = Status.fromThrowable(refused);
            return Map.of("error", status.getCode() + ": " + status.getDescription());
        } catch (HeadlessException | UnsatisfiedLinkError error) {
            return Map.of("error", "Watching needs a display, and a Java that is not headless.");
        } catch (IllegalArgumentException error) {
            return Map.of("error", String.valueOf(error.getMessage()));
        } catch (Exception error) {
            return Map.of("error", error.toString());
        }
    }

    private Map<String, Object> play(Game game) throws Exception {
        UnitTypeTable types = new UnitTypeTable();
        GameState state = Match.load(Path.of(game.map), types);
        AI theirs = Scripts.opponent(game.opponent, types);
        AI ours = game.steps != null
                ? Scripts.forPlan(game.steps, types)
                : new CasemateBot(types, planner(), new CasemateBot.Options(game.opponent, game.frozen, game.plans, true));
        JFrame window = game.watch ? PhysicalGameStatePanel.newVisualizer(state, 640, 640) : null;
        Consumer<GameState> watcher = cycle -> {
            // A game played by the fallback would pass for the server's.
            if (ours instanceof CasemateBot bot && bot.choices().stream().anyMatch(CasemateBot.Choice::fallback)) {
                throw Status.UNAVAILABLE.withDescription("no answer from " + address).asRuntimeException();
            }
            if (window != null) {
                window.repaint();
                LockSupport.parkNanos(WATCHED_CYCLE.toNanos());
            }
        };
        try {
            int winner = game.seat == 0
                    ? Match.play(state, ours, theirs, Match.cycleLimit(state), watcher)
                    : Match.play(state, theirs, ours, Match.cycleLimit(state), watcher);
            List<CasemateBot.Choice> choices = List.of();
            if (ours instanceof CasemateBot bot) {
                bot.reported().join();
                choices = bot.choices();
            }
            double score = winner < 0 ? 0.5 : winner == game.seat ? 1 : 0;
            return Map.of("score", score, "cycles", state.getTime(), "choices", choices);
        } finally {
            ours.reset();
            if (window != null) {
                window.dispose();
            }
        }
    }

    private Planner planner() throws IOException {
        if (planner == null) {
            Planner.Builder options = Planner.at(address)
                    .caseBase(caseBase)
                    .token(System.getenv().getOrDefault("CASEMATE_TOKEN", ""))
                    .timeout(Duration.ofSeconds(30));
            String trusted = System.getenv().getOrDefault("CASEMATE_ROOT_CERTIFICATES", "");
            planner = (trusted.isEmpty() ? options : options.rootCertificates(Path.of(trusted))).connect();
        }
        return planner;
    }
}
