package casemate;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import casemate.v1.BatchRequest.Operation;
import casemate.v1.BatchResponse.Result;
import com.google.protobuf.Struct;
import io.grpc.Deadline;
import io.grpc.Status;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** A retrieval or a tick. It is sent again, under the same id and deadline, with each deep feature asked for. */
final class Question {
    private final Outbox outbox;
    private final Executor computing;
    private final Deadline deadline;
    private final Map<String, Supplier<?>> deep;
    private final Operation.Builder operation;

    Question(Outbox outbox, Executor computing, Map<String, Supplier<?>> deep, Operation.Builder operation) {
        this.outbox = outbox;
        this.computing = computing;
        this.deadline = outbox.deadline();
        this.deep = Map.copyOf(deep);
        this.operation = operation;
    }

    boolean hasDeepFeatures() {
        return !deep.isEmpty();
    }

    CompletableFuture<Result> ask() {
        return outbox.send(operation, deadline).thenCompose(result -> {
            List<String> needs = result.hasAdvance() ? result.getAdvance().getNeedsList() : result.getRetrieveCase().getNeedsList();
            return needs.isEmpty() ? CompletableFuture.completedFuture(result) : compute(needs).thenCompose(done -> ask());
        });
    }

    private CompletableFuture<Void> compute(List<String> needs) {
        CompletableFuture<Void> done = CompletableFuture.runAsync(() -> {
            Struct.Builder computed = operation.hasAdvance()
                    ? operation.getAdvanceBuilder().getComputedBuilder()
                    : operation.getRetrieveCaseBuilder().getComputedBuilder();
            needs.forEach(name -> computed.putFields(name, Values.toValue(name, deep.get(name).get())));
        }, computing);
        // The game's own thread may be the one that computes, and it may have stopped.
        CompletableFuture.delayedExecutor(deadline.timeRemaining(NANOSECONDS), NANOSECONDS).execute(
                () -> done.completeExceptionally(Status.DEADLINE_EXCEEDED
                        .withDescription("the deep features " + needs + " were not computed in time")
                        .asRuntimeException()));
        return done;
    }
}
