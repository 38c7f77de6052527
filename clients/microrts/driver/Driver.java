import static java.nio.charset.StandardCharsets.UTF_8;

import casemate.Decision;
import casemate.Episode;
import casemate.EpisodeOptions;
import casemate.Option;
import casemate.Planner;
import casemate.Retrieval;
import casemate.Reward;
import casemate.Tick;
import casemate.Tree;
import casemate.Values;
import casemate.v1.AdvanceResponse;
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
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/** Plays the shared scenarios through the client's public API. clients/README.md has the format. */
public final class Driver {
    static final class Scenario {
        String name;
        Client client;
        Match episode;
        List<List<Call>> frames;
        @SerializedName("end_and_close") boolean endAndClose;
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
        @SerializedName("win_rate") Double winRate;
        String variant = "";
    }

    static final class Offered {
        String id;
        String plan;
        Map<String, Object> features = Map.of();
    }

    static final class Call {
        String call;
        String goal;
        Map<String, Object> situation;
        @SerializedName("plan_ids") List<String> planIds;
        List<Offered> options;
        String baseline = "";
        boolean opponent;
        String choice;
        Double probability;
        @SerializedName("opponent_action") String opponentAction = "";
        String profile;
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
        Map<String, Object> deep = Map.of();
        Map<String, Object> args = Map.of();
        Map<String, Object> objects = Map.of();
        Map<String, String> finished = Map.of();
        boolean interrupt;
        Double time;
    }

    private final Planner planner;
    private final Episode episode;
    private final Map<String, CompletableFuture<Decision>> decisions = new HashMap<>();
    private final Map<String, Tree> trees = new HashMap<>();
    private final Map<String, String> actionIds = new ConcurrentHashMap<>();
    private final Map<String, String> actionNames = new ConcurrentHashMap<>();
    private final List<String> computed = new CopyOnWriteArrayList<>();

    private volatile String exported;

    private Driver(Planner planner, Episode episode) {
        this.planner = planner;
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
        if (client.url.startsWith("https://")) {
            options.rootCertificates(Path.of(System.getenv("SSL_CERT_FILE")));
        }
        try (Planner planner = options.connect()) {
            Match match = scenario.episode;
            EpisodeOptions how = new EpisodeOptions().profile(match.profile).frozen(match.frozen).variant(match.variant);
            Driver driver = new Driver(planner, planner.episode(match.winRate == null ? how : how.winRate(match.winRate)));
            List<CompletableFuture<Map<String, ?>>> results = new ArrayList<>();
            int ticks = 0;
            for (List<Call> frame : scenario.frames) {
                planner.frame(() -> frame.forEach(call -> results.add(driver.make(call).exceptionally(Driver::failure))));
                for (; !results.stream().allMatch(CompletableFuture::isDone); ticks++) {
                    Thread.sleep(5);
                }
            }
            if (scenario.endAndClose) {
                driver.episode.end(1);
            }
            return Map.of("name", scenario.name, "ticks", ticks, "computed", driver.computed,
                    "results", results.stream().map(CompletableFuture::join).toList());
        }
    }

    private static Map<String, ?> failure(Throwable error) {
        Status status = Status.fromThrowable(error);
        return Map.of("error", status.getCode().name(), "message", String.valueOf(status.getDescription()));
    }

    private CompletableFuture<Map<String, ?>> make(Call call) {
        return switch (call.call) {
            case "retrieve", "observe" -> retrieve(call);
            case "export_profile" -> planner.exportProfile(call.profile).thenApply(data -> {
                exported = data;
                return Map.of();
            });
            case "import_profile" -> planner.importProfile(exported, call.profile).thenApply(it -> Map.of("profile", it.getName()));
            case "report" -> report(call);
            case "advance" -> advance(call);
            case "end" -> (call.truncated ? episode.truncate() : episode.end(call.finalReward)).thenApply(end -> Map.of());
            default -> throw new IllegalArgumentException("unknown call " + call.call);
        };
    }

    private CompletableFuture<Map<String, ?>> retrieve(Call call) {
        call.situation.replaceAll((name, value) -> "NaN".equals(value) ? Double.NaN : value);
        call.situation.computeIfPresent("at", (name, axes) -> ((List<?>) axes).stream().mapToDouble(axis -> (Double) axis).toArray());
        Retrieval retrieval = new Retrieval(call.goal, call.situation).agent(call.agentId).baseline(call.baseline);
        if (call.planIds != null) {
            retrieval.among(call.planIds);
        }
        if (call.options != null) {
            retrieval.options(call.options.stream().map(it -> new Option(it.id, it.plan, it.features)).toList());
        }
        if (call.power != null) {
            retrieval.power(call.power.get("own"), call.power.get("enemy"));
        }
        if (call.fallback != null) {
            retrieval.fallback(call.fallback);
        }
        if (call.opponent) {
            retrieval.fallback(Driver::standIn);
        }
        call.deep.forEach((name, value) -> retrieval.deep(name, callback(name, value)));
        CompletableFuture<Decision> answer = call.choice == null ? episode.retrieve(retrieval)
                : call.probability == null ? episode.observe(retrieval, call.choice)
                : episode.observe(retrieval, call.choice, call.probability);
        decisions.put(call.as, answer);
        return answer.thenApply(decision -> {
            Map<String, Object> result = new HashMap<>(Map.of("plan_id", decision.planId(), "option_id", decision.optionId(),
                    "steps", decision.steps(), "fallback", decision.isFallback()));
            decision.probability().ifPresent(probability -> result.put("probability", probability));
            return result;
        });
    }

    private static String standIn(String goal, Map<String, Object> situation, List<String> planIds) {
        return planIds == null ? goal + ":" + situation.get("enemy_defense") : planIds.get(planIds.size() - 1);
    }

    private CompletableFuture<Map<String, ?>> advance(Call call) {
        Tree tree = trees.computeIfAbsent(call.agentId, agent -> episode.tree(call.goal).agent(agent).args(call.args));
        call.deep.forEach((name, value) -> tree.deep(name, callback(name, value)));
        call.finished.forEach((action, outcome) -> tree.finish(actionIds.get(action), outcome(outcome), 0, call.opponentAction));
        if (call.interrupt) {
            tree.interrupt();
        }
        Tick tick = new Tick(call.situation).objects(call.objects).baseline(call.baseline);
        if (call.planIds != null) {
            tick.among(call.planIds);
        }
        if (call.time != null) {
            tick.time(call.time);
        }
        if (call.globalReward != null) {
            tick.globalReward(call.globalReward);
        }
        if (call.power != null) {
            tick.power(call.power.get("own"), call.power.get("enemy"));
        }
        return tree.advance(tick).thenApply(orders -> Map.of(
                "start", orders.getStartList().stream().map(this::started).toList(),
                "stop", orders.getStopList().stream().map(actionNames::get).toList(),
                "outcome", orders.getOutcome().name().substring("OUTCOME_".length()).toLowerCase(Locale.ROOT)));
    }

    private Map<String, ?> started(AdvanceResponse.Action action) {
        actionIds.put(action.getAction(), action.getId());
        actionNames.put(action.getId(), action.getAction());
        return Map.of("action", action.getAction(), "args", Values.toMap(action.getArgs()));
    }

    private Supplier<Object> callback(String name, Object value) {
        return () -> {
            computed.add(name);
            return value;
        };
    }

    private static Outcome outcome(String word) {
        return Outcome.valueOf("OUTCOME_" + word.toUpperCase(Locale.ROOT));
    }

    private CompletableFuture<Map<String, ?>> report(Call call) {
        Reward reward = Reward.NONE.opponentAction(call.opponentAction);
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
                .report(outcome(call.outcome), reward)
                .thenApply(response -> Map.of("duplicate", response.getDuplicate()));
    }
}
