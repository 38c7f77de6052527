package casemate.microrts;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.core.AI;
import casemate.Planner;
import casemate.TraceRecorder;
import com.google.gson.Gson;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import rts.GameState;
import rts.units.UnitTypeTable;

/**
 * Plays games for another program, all in one JVM: a line of JSON in for each game, and a line out.
 * The arguments are the server's address and the case base. CASEMATE_TOKEN and
 * CASEMATE_ROOT_CERTIFICATES are read from the environment.
 */
public final class Arena {
    private static final int CYCLES_PER_FRAME = 15;

    /** One game. With {@code steps} our side follows that plan throughout; without, it asks the server. */
    private static final class Game {
        String map;
        String opponent;
        int seat;
        List<Map<String, Object>> steps;
        boolean frozen;
        List<String> plans = List.of();
        boolean watch;
        /** A file to record the game in, when it follows one of the engine's scripts. */
        String trace;
        /** Play through Advance, and not by asking for strategies. */
        boolean tree;
    }

    private final Gson json = new Gson();
    private final PrintStream out = new PrintStream(System.out, true, UTF_8);
    private final String address;
    private final String caseBase;
    private Planner planner;

    private Arena(String address, String caseBase) {
        this.address = address;
        this.caseBase = caseBase;
    }

    public static void main(String[] args) throws IOException {
        Arena arena = new Arena(args[0], args[1]);
        System.setOut(new PrintStream(OutputStream.nullOutputStream())); // Some bots chatter.
        new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(arena::answer);
        if (arena.planner != null) {
            arena.planner.close();
        }
    }

    private void answer(String request) {
        try {
            print(play(json.fromJson(request, Game.class)));
        } catch (CompletionException | StatusRuntimeException refused) {
            Status status = Status.fromThrowable(refused);
            print(Map.of("error", status.getCode() + ": " + status.getDescription()));
        } catch (IllegalArgumentException mistake) {
            print(Map.of("error", String.valueOf(mistake.getMessage())));
        } catch (Exception error) {
            print(Map.of("error", error + " at " + Arrays.stream(error.getStackTrace()).limit(3).toList()));
        }
    }

    private void print(Map<String, ?> line) {
        out.println(json.toJson(line));
    }

    private Map<String, Object> play(Game game) throws Exception {
        UnitTypeTable types = new UnitTypeTable();
        GameState state = Match.load(Path.of(game.map), types);
        AI theirs = Scripts.opponent(game.opponent, types);
        AI ours = player(game, types);
        Consumer<GameState> watcher = now -> watch(game, now, choices(ours));
        try {
            int winner = game.seat == 0
                    ? Match.play(state, ours, theirs, Match.cycleLimit(state), watcher)
                    : Match.play(state, theirs, ours, Match.cycleLimit(state), watcher);
            if (ours instanceof CasemateBot bot) {
                bot.reported().join();
            }
            double score = winner < 0 ? 0.5 : winner == game.seat ? 1 : 0;
            return Map.of("score", score, "cycles", state.getTime(), "choices", choices(ours));
        } finally {
            ours.reset();
        }
    }

    private AI player(Game game, UnitTypeTable types) throws Exception {
        if (game.steps != null) {
            AI script = Scripts.forPlan(game.steps, types);
            return game.trace == null ? script : new Demonstration(script, new TraceRecorder(Path.of(game.trace)));
        }
        if (game.tree) {
            return new TreeBot(types, game.frozen ? planner().frozenEpisode(game.opponent) : planner().episode(game.opponent));
        }
        return new CasemateBot(types, planner(), new CasemateBot.Options(game.opponent, game.frozen, game.plans, true));
    }

    private static List<CasemateBot.Choice> choices(AI ours) {
        return ours instanceof CasemateBot bot ? bot.choices() : List.of();
    }

    private void watch(Game game, GameState state, List<CasemateBot.Choice> choices) {
        CasemateBot.Choice latest = choices.isEmpty() ? null : choices.get(choices.size() - 1);
        // A game played by the fallback would pass for the server's.
        if (latest != null && latest.fallback()) {
            throw Status.UNAVAILABLE.withDescription("no answer from " + address).asRuntimeException();
        }
        if (game.watch && state.getTime() % CYCLES_PER_FRAME == 0) {
            print(Map.of("frame", Frame.of(state, game.seat, latest == null ? "one plan" : latest.plan())));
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
