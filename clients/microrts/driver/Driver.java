import static java.nio.charset.StandardCharsets.UTF_8;

import casemate.Decision;
import casemate.Episode;
import casemate.Planner;
import casemate.Retrieval;
import casemate.Reward;
import casemate.v1.Outcome;
import com.google.gson.Gson;
import com.google.gson.annotations.SerializedName;
import io.grpc.Status;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Plays the shared scenarios through the client's public API. clients/README.md has the format. */
public final class Driver {
    static final class Scenario {
        String name;
        Client client;
        Match episode;
        List<List<Call>> frames;
    }

    static final class Client {
        String url;
        @SerializedName("case_base") String caseBase;
        String token;
        double timeout;
    }

    static final class Match {
        boolean frozen;
        String profile = "";
    }

    static final class Call {
        String call;
        String goal;
        Map<String, Object> situation;
        @SerializedName("plan_ids") List<String> planIds = List.of();
        @SerializedName("agent_id") String agentId = "";
        Map<String, Double> power;
        String fallback;
        String as;
        String decision;
        String outcome;
        @SerializedName("global_reward") Double globalReward;
        @SerializedName("case_reward") Double caseReward;
        @SerializedName("final_reward") double finalReward;
        boolean truncated;
    }

    private final Episode episode;
    private final Map<String, CompletableFuture<Decision>> decisions = new HashMap<>();

    private Driver(Episode episode) {
        this.episode = episode;
    }

    public static void main(String[] args) throws Exception {
        Gson json = new Gson();
        PrintStream out = new PrintStream(System.out, true, UTF_8);
        for (Scenario scenario : json.fromJson(Files.readString(Path.of(args[args.length - 1])), Scenario[].class)) {
            out.println(json.toJson(play(scenario)));
        }
    }

    private static Map<String, Object> play(Scenario scenario) throws Exception {
        Client client = scenario.client;
        Planner.Builder options = Planner.at(client.url)
                .caseBase(client.caseBase)
                .token(client.token)
                .timeout(Duration.ofMillis(Math.round(client.timeout * 1000)));
        try (Planner planner = options.connect()) {
            Match match = scenario.episode;
            Driver driver = new Driver(match.frozen ? planner.frozenEpisode(match.profile) : planner.episode(match.profile));
            List<CompletableFuture<Map<String, ?>>> results = new ArrayList<>();
            int ticks = 0;
            for (List<Call> frame : scenario.frames) {
                planner.frame(() -> frame.forEach(call -> results.add(driver.make(call).exceptionally(Driver::failure))));
                for (; !results.stream().allMatch(CompletableFuture::isDone); ticks++) {
                    Thread.sleep(5);
                }
            }
            return Map.of("name", scenario.name, "ticks", ticks, "results", results.stream().map(CompletableFuture::join).toList());
        }
    }

    private static Map<String, ?> failure(Throwable error) {
        Status status = Status.fromThrowable(error);
        return Map.of("error", status.getCode().name(), "message", String.valueOf(status.getDescription()));
    }

    private CompletableFuture<Map<String, ?>> make(Call call) {
        return switch (call.call) {
            case "retrieve" -> retrieve(call);
            case "report" -> report(call);
            case "end" -> (call.truncated ? episode.truncate() : episode.end(call.finalReward)).thenApply(end -> Map.of());
            default -> throw new IllegalArgumentException("unknown call " + call.call);
        };
    }

    private CompletableFuture<Map<String, ?>> retrieve(Call call) {
        call.situation.replaceAll((name, value) -> "NaN".equals(value) ? Double.NaN : value);
        Retrieval retrieval = new Retrieval(call.goal, call.situation).among(call.planIds).agent(call.agentId);
        if (call.power != null) {
            retrieval.power(call.power.get("own"), call.power.get("enemy"));
        }
        if (call.fallback != null) {
            retrieval.fallback(call.fallback);
        }
        CompletableFuture<Decision> answer = episode.retrieve(retrieval);
        decisions.put(call.as, answer);
        return answer.thenApply(
                decision -> Map.of("plan_id", decision.planId(), "steps", decision.steps(), "fallback", decision.isFallback()));
    }

    private CompletableFuture<Map<String, ?>> report(Call call) {
        Reward reward = Reward.NONE;
        if (call.globalReward != null) {
            reward = reward.global(call.globalReward);
        }
        if (call.caseReward != null) {
            reward = reward.forCase(call.caseReward);
        }
        if (call.power != null) {
            reward = reward.power(call.power.get("own"), call.power.get("enemy"));
        }
        return decisions.get(call.decision).join()
                .report(Outcome.valueOf("OUTCOME_" + call.outcome.toUpperCase(Locale.ROOT)), reward)
                .thenApply(response -> Map.of("duplicate", response.getDuplicate()));
    }
}
