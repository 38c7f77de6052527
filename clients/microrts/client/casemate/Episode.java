package casemate;

import casemate.v1.BatchRequest.Operation;
import casemate.v1.EndEpisodeRequest;
import casemate.v1.EndEpisodeResponse;
import casemate.v1.Plan;
import casemate.v1.RetrieveCaseRequest;
import casemate.v1.RetrieveCaseResponse;
import io.grpc.Status;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** One match. Closing it without {@link #end} truncates it, so a crash teaches nothing false. */
public final class Episode implements AutoCloseable {
    private final Outbox outbox;
    private final String id = UUID.randomUUID().toString();
    private final String profile;
    private final boolean frozen;
    private final AtomicLong requests = new AtomicLong();

    /** Completes when every question so far has its answer, or has failed. */
    private CompletableFuture<?> settled = CompletableFuture.completedFuture(null);
    private CompletableFuture<EndEpisodeResponse> ending;
    private volatile boolean ended;
    private volatile boolean started;
    /** The server may hold a decision that the game never heard of, and so never ran. */
    private volatile boolean inDoubt;

    Episode(Outbox outbox, String profile, boolean frozen) {
        this.outbox = outbox;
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
        if (ended) {
            throw new IllegalStateException("the episode has ended; start another");
        }
        RetrieveCaseRequest.Builder request = retrieval.request.clone()
                .setEpisodeId(id)
                .setRequestId(nextRequestId())
                .setProfile(profile)
                .setFrozen(frozen);
        Plan fallback = retrieval.fallback;
        CompletableFuture<Decision> decision = outbox.send(Operation.newBuilder().setRetrieveCase(request))
                .handle((result, error) -> error == null ? decided(result.getRetrieveCase()) : fallBack(fallback, error));
        settled = CompletableFuture.allOf(settled, decision).exceptionally(error -> null);
        return outbox.handOver(decision);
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

    private Decision decided(RetrieveCaseResponse response) {
        started = true;
        Decision decision = new Decision(outbox, response, false);
        if (ended) {
            decision.cancelled(); // It came too late to run, and must not get the final reward.
        }
        return decision;
    }

    private Decision fallBack(Plan fallback, Throwable error) {
        inDoubt |= Outbox.unanswered(error);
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
        if (frozen || !(started || inDoubt)) {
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

    private String nextRequestId() {
        return Long.toString(requests.incrementAndGet());
    }
}
