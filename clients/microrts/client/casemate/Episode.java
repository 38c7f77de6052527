package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.BatchRequest.Operation;
import casemate.v1.BatchResponse.Result;
import casemate.v1.EndEpisodeRequest;
import casemate.v1.EndEpisodeResponse;
import casemate.v1.Plan;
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
    private final AtomicLong requests = new AtomicLong();
    /** By agent, a question that may go round again for deep features. Later ones must not overtake it. */
    private final Map<String, CompletableFuture<?>> turns = new HashMap<>();
    /** For each of these the server may hold a decision that the game never heard of, and so never ran. */
    private final Set<Question> unanswered = ConcurrentHashMap.newKeySet();

    /** Completes when every question so far has its answer, or has failed. */
    private CompletableFuture<?> settled = CompletableFuture.completedFuture(null);
    private CompletableFuture<EndEpisodeResponse> ending;
    private volatile boolean ended;
    private volatile boolean started;

    Episode(Outbox outbox, Executor computing, String profile, boolean frozen) {
        this.outbox = outbox;
        this.computing = computing;
        this.profile = profile;
        this.frozen = frozen;
    }

    public String id() {
        return id;
    }

    public CompletableFuture<Decision> retrieve(String goal, Map<String, ?> situation) {
        return retrieve(new Retrieval(goal, situation));
    }

    public synchronized CompletableFuture<Decision> retrieve(Retrieval retrieval) {
        checkOpen();
        RetrieveCaseRequest.Builder request = retrieval.request.clone()
                .setEpisodeId(id)
                .setRequestId(nextRequestId())
                .setProfile(profile)
                .setFrozen(frozen)
                .addAllDeferred(Question.deferred(retrieval.deep, retrieval.request.getSituation()));
        Question question = question(retrieval.deep, Operation.newBuilder().setRetrieveCase(request));
        Plan fallback = retrieval.fallback;
        return awaited(ask(question, request.getAgentId(), !frozen)
                .handle((result, error) -> error == null ? decided(result.getRetrieveCase()) : fallBack(fallback, error)));
    }

    /** A plan tree for this goal. Nothing is sent until it advances. */
    public Tree tree(String goal) {
        return new Tree(this, AdvanceRequest.newBuilder().setGoal(goal).setEpisodeId(id).setProfile(profile).setFrozen(frozen));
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

    private Decision decided(RetrieveCaseResponse response) {
        Decision decision = new Decision(outbox, response, false);
        if (ended) {
            decision.cancelled(); // It came too late to run, and must not get the final reward.
        }
        return decision;
    }

    private Decision fallBack(Plan fallback, Throwable error) {
        if (fallback == null || !Outbox.unanswered(error)) {
            throw Outbox.rethrown(error);
        }
        return new Decision(outbox, RetrieveCaseResponse.newBuilder().setPlan(fallback).build(), true);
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
