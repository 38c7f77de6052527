package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.BatchRequest.Operation;
import casemate.v1.BatchResponse.Result;
import casemate.v1.EndEpisodeRequest;
import casemate.v1.EndEpisodeResponse;
import casemate.v1.Observed;
import casemate.v1.ReportOutcomeRequest;
import casemate.v1.ReportOutcomeResponse;
import casemate.v1.RetrieveCaseRequest;
import casemate.v1.RetrieveCaseResponse;
import io.grpc.Deadline;
import io.grpc.Status;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** One match. Closing it without {@link #end} truncates it, so a crash teaches nothing false. */
public final class Episode implements AutoCloseable {
    private final Outbox outbox;
    private final Executor computing;
    private final String id = UUID.randomUUID().toString();
    private final String profile;
    private final boolean frozen;
    private final Double winRate;
    private final String variant;
    private final AtomicLong requests = new AtomicLong();
    /** By agent, a question that may go round again for deep features. Later ones must not overtake it. */
    private final Map<String, CompletableFuture<?>> turns = new HashMap<>();
    /** Questions, and the decision ids of reports, after which the server's record may differ from what was played. */
    private final Set<Object> unanswered = ConcurrentHashMap.newKeySet();

    /** Completes when every question so far has its answer, or has failed. */
    private CompletableFuture<?> settled = CompletableFuture.completedFuture(null);
    private CompletableFuture<EndEpisodeResponse> ending;
    private volatile boolean ended;
    private volatile boolean started;

    Episode(Outbox outbox, Executor computing, EpisodeOptions options) {
        this.outbox = outbox;
        this.computing = computing;
        this.profile = options.profile;
        this.frozen = options.frozen;
        this.winRate = options.winRate;
        this.variant = options.variant;
    }

    public String id() {
        return id;
    }

    public CompletableFuture<Decision> retrieve(String goal, Map<String, ?> situation) {
        return retrieve(new Retrieval(goal, situation));
    }

    public CompletableFuture<Decision> retrieve(Retrieval retrieval) {
        return decide(retrieval, retrieval.request.clone());
    }

    /** Records a choice that the game made itself: a plan's id or, with options, an option's. */
    public CompletableFuture<Decision> observe(Retrieval question, String choice) {
        return decide(question, question.request.clone().setObserved(Observed.newBuilder().setChoice(choice)));
    }

    /** The same, with the probability with which the game made that choice. */
    public CompletableFuture<Decision> observe(Retrieval question, String choice, double probability) {
        Observed.Builder observed = Observed.newBuilder().setChoice(choice).setProbability(probability);
        return decide(question, question.request.clone().setObserved(observed));
    }

    /** A plan tree for this goal. Nothing is sent until it advances. */
    public Tree tree(String goal) {
        AdvanceRequest.Builder settings = AdvanceRequest.newBuilder()
                .setGoal(goal)
                .setEpisodeId(id)
                .setProfile(profile)
                .setFrozen(frozen)
                .setVariant(variant);
        return new Tree(this, winRate == null ? settings : settings.setWinRate(winRate));
    }

    /** Ends the match with its result, such as 1 for a win. A second end gives the first one's answer. */
    public CompletableFuture<EndEpisodeResponse> end(double finalReward) {
        return finish(EndEpisodeRequest.newBuilder().setFinalReward(finalReward));
    }

    /** Ends a match that was cut short. */
    public CompletableFuture<EndEpisodeResponse> truncate() {
        return finish(EndEpisodeRequest.newBuilder().setTruncated(true));
    }

    @Override
    public void close() {
        truncate();
    }

    void checkOpen() {
        if (ended) {
            throw new IllegalStateException("the episode has ended; start another");
        }
    }

    Question question(Map<String, Supplier<?>> deep, Operation.Builder operation) {
        return new Question(outbox, computing, deep, operation);
    }

    /** The caller holds this episode's lock, as for {@link #awaited}. */
    CompletableFuture<Result> ask(Question question, String agent, boolean startsEpisode) {
        Deadline deadline = outbox.deadline();
        CompletableFuture<?> before = turns.get(agent);
        boolean waits = before != null && !before.isDone();
        CompletableFuture<Result> answer = waits
                ? before.exceptionally(error -> null).thenCompose(done -> question.ask(deadline))
                : question.ask(deadline);
        if (waits || question.hasDeepFeatures()) {
            turns.put(agent, answer);
        }
        return answer.whenComplete((result, error) -> {
            if (startsEpisode && error == null) {
                started = true;
                unanswered.remove(question);
            } else if (startsEpisode && Outbox.unanswered(error)) {
                unanswered.add(question);
            }
        });
    }

    /** Makes the episode's end wait for this answer. */
    <T> CompletableFuture<T> awaited(CompletableFuture<T> answer) {
        settled = CompletableFuture.allOf(settled, answer).exceptionally(error -> null);
        return outbox.handOver(answer);
    }

    CompletableFuture<ReportOutcomeResponse> report(ReportOutcomeRequest.Builder request) {
        return outbox.handOver(outbox.send(Operation.newBuilder().setReportOutcome(request))
                .whenComplete((result, error) -> {
                    if (error == null) {
                        unanswered.remove(request.getDecisionId());
                    } else if (Outbox.unanswered(error)) {
                        unanswered.add(request.getDecisionId());
                    }
                })
                .thenApply(Result::getReportOutcome));
    }

    private synchronized CompletableFuture<Decision> decide(Retrieval retrieval, RetrieveCaseRequest.Builder request) {
        checkOpen();
        request.setEpisodeId(id)
                .setRequestId(nextRequestId())
                .setProfile(profile)
                .setFrozen(frozen)
                .setVariant(variant)
                .addAllDeferred(Question.deferred(retrieval.deep, request.getSituation()));
        RetrieveCaseRequest asked = (winRate == null ? request : request.setWinRate(winRate)).build();
        Question question = question(retrieval.deep, Operation.newBuilder().setRetrieveCase(asked));
        Opponent fallback = retrieval.fallback;
        return awaited(ask(question, asked.getAgentId(), !frozen).handle(
                (result, error) -> error == null ? decided(asked, result.getRetrieveCase()) : fallBack(asked, fallback, error)));
    }

    private Decision decided(RetrieveCaseRequest asked, RetrieveCaseResponse response) {
        Decision decision = new Decision(this, response, false);
        if (ended && !asked.hasObserved()) {
            decision.cancelled(); // It came too late to run, and must not get the final reward.
        }
        return decision;
    }

    private Decision fallBack(RetrieveCaseRequest asked, Opponent fallback, Throwable error) {
        if (!Outbox.unanswered(error)) {
            throw Outbox.rethrown(error);
        }
        return new Decision(this, Choices.answer(asked, fallback).orElseThrow(() -> Outbox.rethrown(error)), true);
    }

    private synchronized CompletableFuture<EndEpisodeResponse> finish(EndEpisodeRequest.Builder request) {
        // An end that was refused changed nothing, so it may be made again.
        if (ending == null || ending.isCompletedExceptionally()) {
            ended = true;
            ending = outbox.handOver(settled.thenCompose(nothing -> sendEnd(request)));
        }
        return ending;
    }

    private CompletableFuture<EndEpisodeResponse> sendEnd(EndEpisodeRequest.Builder request) {
        boolean inDoubt = !unanswered.isEmpty();
        if (!started && !inDoubt) {
            return CompletableFuture.completedFuture(EndEpisodeResponse.getDefaultInstance());
        }
        if (inDoubt) {
            request.clearFinalReward().setTruncated(true);
        }
        request.setEpisodeId(id).setRequestId(nextRequestId());
        return outbox.send(Operation.newBuilder().setEndEpisode(request)).handle((result, error) -> {
            if (error == null) {
                return result.getEndEpisode();
            }
            if (inDoubt && Outbox.code(error) == Status.Code.NOT_FOUND) {
                return EndEpisodeResponse.getDefaultInstance();
            }
            throw Outbox.rethrown(error);
        });
    }

    String nextRequestId() {
        return Long.toString(requests.incrementAndGet());
    }
}
