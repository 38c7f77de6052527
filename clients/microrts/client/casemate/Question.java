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

/** A retrieval or an advance. It is sent again, under the same id and deadline, with each deep feature asked for. */
final class Question {
    final Operation.Builder operation;
    private final Outbox outbox;
    private final Executor computing;
    private final Map<String, Supplier<?>> deep;

    Question(Outbox outbox, Executor computing, Map<String, Supplier<?>> deep, Operation.Builder operation) {
        this.outbox = outbox;
        this.computing = computing;
        this.deep = Map.copyOf(deep);
        this.operation = operation;
    }

    /** The deep features that the situation leaves out. */
    static List<String> deferred(Map<String, Supplier<?>> deep, Struct situation) {
        return deep.keySet().stream().filter(name -> !situation.containsFields(name)).toList();
    }

    boolean hasDeepFeatures() {
        return !deep.isEmpty();
    }

    CompletableFuture<Result> ask(Deadline deadline) {
        return outbox.send(operation, deadline).thenCompose(result -> {
            List<String> needs =
                    result.hasAdvance() ? result.getAdvance().getNeedsList() : result.getRetrieveCase().getNeedsList();
            if (needs.isEmpty()) {
                return CompletableFuture.completedFuture(result);
            }
            return compute(needs, deadline).thenCompose(values -> {
                if (operation.hasAdvance()) {
                    operation.getAdvanceBuilder().mergeComputed(values);
                } else {
                    operation.getRetrieveCaseBuilder().mergeComputed(values);
                }
                return ask(deadline);
            });
        });
    }

    private CompletableFuture<Struct> compute(List<String> needs, Deadline deadline) {
        CompletableFuture<Struct> values = CompletableFuture.supplyAsync(() -> {
            Struct.Builder computed = Struct.newBuilder();
            needs.forEach(name -> computed.putFields(name, Values.toValue(name, deep.get(name).get())));
            return computed.build();
        }, computing);
        // The game's own thread may be the one that computes, and it may have stopped.
        CompletableFuture.delayedExecutor(deadline.timeRemaining(NANOSECONDS), NANOSECONDS, Runnable::run)
                .execute(() -> values.completeExceptionally(Status.DEADLINE_EXCEEDED
                        .withDescription("the deep features " + needs + " were not computed in time")
                        .asRuntimeException()));
        return values;
    }
}
