package casemate;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import casemate.v1.BatchRequest;
import casemate.v1.BatchRequest.Operation;
import casemate.v1.BatchResponse.Result;
import casemate.v1.ManagementServiceGrpc;
import casemate.v1.ManagementServiceGrpc.ManagementServiceBlockingStub;
import casemate.v1.PlannerServiceGrpc;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;

/** Keeps calls in order: one queue, and one request in flight, which is a batch of what is queued. */
final class Outbox {
    private static final int BATCH_OPERATIONS = 256;
    private static final int BATCH_BYTES = 1 << 20;
    private static final long FIRST_PAUSE_MS = 20;
    private static final long LONGEST_PAUSE_MS = 1000;

    /** For a method that a batch cannot hold, {@code alone} makes the call. Otherwise it is null. */
    private record Call(
            Operation operation, Consumer<ManagementServiceBlockingStub> alone, Deadline deadline, CompletableFuture<Result> answer) {}

    /** True from a call that found the server away until the next answer. Calls then get one try. */
    volatile boolean away;

    private final ManagedChannel channel;
    private final PlannerServiceGrpc.PlannerServiceBlockingStub stub;
    private final ManagementServiceBlockingStub management;
    private final String caseBase;
    private final Duration timeout;
    private final Deque<Call> queue = new ArrayDeque<>();
    private final Set<CompletableFuture<?>> unfinished = ConcurrentHashMap.newKeySet();
    private int openFrames;
    private boolean closed;

    Outbox(ManagedChannel channel, Metadata headers, String caseBase, Duration timeout) {
        this.channel = channel;
        this.stub = PlannerServiceGrpc.newBlockingStub(channel)
                .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
        this.management = ManagementServiceGrpc.newBlockingStub(channel)
                .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
        this.caseBase = caseBase;
        this.timeout = timeout;
        Thread sender = new Thread(this::run, "casemate-sender");
        sender.setDaemon(true);
        sender.start();
    }

    /** The deadline of a call that starts now. */
    Deadline deadline() {
        return Deadline.after(timeout.toNanos(), NANOSECONDS);
    }

    CompletableFuture<Result> send(Operation.Builder operation) {
        return send(operation, deadline());
    }

    /** The future completes on the sender's thread: give it to the game through {@link #handOver}. */
    CompletableFuture<Result> send(Operation.Builder operation, Deadline deadline) {
        return add(new Call(operation.build(), null, deadline, new CompletableFuture<>()));
    }

    /** It keeps its place among the calls, and is resent like them. */
    <T> CompletableFuture<T> sendAlone(Function<ManagementServiceBlockingStub, T> method) {
        AtomicReference<T> response = new AtomicReference<>();
        Consumer<ManagementServiceBlockingStub> alone = stub -> response.set(method.apply(stub));
        Call call = new Call(Operation.getDefaultInstance(), alone, deadline(), new CompletableFuture<>());
        return handOver(add(call).thenApply(done -> response.get()));
    }

    private synchronized CompletableFuture<Result> add(Call call) {
        if (closed) {
            return CompletableFuture.failedFuture(
                    Status.CANCELLED.withDescription("the planner is closed").asRuntimeException());
        }
        queue.add(call);
        notifyAll();
        return call.answer;
    }

    /** Moves a result off the sender's thread, so that a slow callback holds up no other call. */
    <T> CompletableFuture<T> handOver(CompletableFuture<T> result) {
        unfinished.add(result);
        return result.whenComplete((value, error) -> unfinished.remove(result))
                .whenCompleteAsync((value, error) -> {});
    }

    synchronized void hold() {
        openFrames++;
    }

    synchronized void release() {
        openFrames--;
        notifyAll();
    }

    void close() {
        CompletableFuture.allOf(unfinished.toArray(CompletableFuture[]::new)).exceptionally(error -> null).join();
        synchronized (this) {
            closed = true;
            notifyAll();
        }
    }

    static Status.Code code(Throwable error) {
        return Status.fromThrowable(error).getCode();
    }

    /** True if the server may or may not have acted. */
    static boolean unanswered(Throwable error) {
        return code(error) == Status.Code.UNAVAILABLE || code(error) == Status.Code.DEADLINE_EXCEEDED;
    }

    static CompletionException rethrown(Throwable error) {
        return error instanceof CompletionException wrapped ? wrapped : new CompletionException(error);
    }

    private void run() {
        for (List<Call> batch = take(); !batch.isEmpty(); batch = take()) {
            deliver(batch);
        }
    }

    private synchronized List<Call> take() {
        while (!closed && (queue.isEmpty() || openFrames > 0)) {
            try {
                wait();
            } catch (InterruptedException stop) {
                closed = true;
            }
        }
        List<Call> batch = new ArrayList<>();
        for (int bytes = 0; !queue.isEmpty() && batch.size() < BATCH_OPERATIONS; batch.add(queue.remove())) {
            bytes += queue.element().operation.getSerializedSize();
            if (!batch.isEmpty() && (bytes > BATCH_BYTES || queue.element().alone != null || batch.get(0).alone != null)) {
                break;
            }
        }
        return batch;
    }

    /** Sends, and resends with growing pauses, until each call has an answer or has met its deadline. */
    private void deliver(List<Call> calls) {
        Status cause = Status.DEADLINE_EXCEEDED.withDescription("no answer within " + timeout.toMillis() + " ms");
        boolean lastTry = false;
        for (long pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
            for (Call call : calls) {
                if (!call.answer.isDone() && (lastTry || call.deadline.isExpired())) {
                    away = true;
                    call.answer.completeExceptionally(cause.asRuntimeException());
                }
            }
            calls.removeIf(call -> call.answer.isDone());
            if (calls.isEmpty()) {
                return;
            }
            Deadline earliest = calls.stream().map(Call::deadline).reduce(Deadline::minimum).orElseThrow();
            Status failure = attempt(calls, earliest);
            lastTry = away;
            // A resend that the deadline cuts short says less than the failure before it.
            if (failure.getCode() == Status.Code.UNAVAILABLE) {
                // gRPC's own words for any broken connection are "io exception".
                cause = failure.getCause() == null ? failure : failure.augmentDescription(failure.getCause().toString());
                long jittered = ThreadLocalRandom.current().nextLong(pause / 2, pause + 1);
                LockSupport.parkNanos(away ? 0 : Math.min(MILLISECONDS.toNanos(jittered), earliest.timeRemaining(NANOSECONDS)));
                // gRPC's own back-off grows to two minutes, which would hide a server that is back.
                channel.resetConnectBackoff();
            }
        }
    }

    /** Answers the calls that it can, and returns why it left any. */
    private Status attempt(List<Call> calls, Deadline deadline) {
        try {
            List<Result> results = results(calls, deadline);
            away = false;
            Status left = Status.OK;
            for (int i = 0; i < calls.size(); i++) {
                Status status = status(results.get(i));
                if (status.isOk()) {
                    calls.get(i).answer.complete(results.get(i));
                } else if (status.getCode() == Status.Code.UNAVAILABLE) {
                    left = status;
                } else {
                    calls.get(i).answer.completeExceptionally(status.asRuntimeException());
                }
            }
            return left;
        } catch (RuntimeException error) {
            // For a whole batch, these mean a server that is busy or is stopping.
            if (code(error) == Status.Code.RESOURCE_EXHAUSTED || code(error) == Status.Code.CANCELLED) {
                return Status.UNAVAILABLE.withDescription(Status.fromThrowable(error).getDescription());
            }
            if (code(error) == Status.Code.INVALID_ARGUMENT && calls.size() > 1) {
                // One bad call must not fail those beside it.
                calls.forEach(call -> deliver(new ArrayList<>(List.of(call))));
            } else if (!unanswered(error)) {
                away = false;
                calls.forEach(call -> call.answer.completeExceptionally(error));
            }
            return Status.fromThrowable(error);
        }
    }

    private List<Result> results(List<Call> calls, Deadline deadline) {
        if (calls.get(0).alone != null) {
            calls.get(0).alone.accept(management.withDeadline(deadline));
            return List.of(Result.getDefaultInstance());
        }
        BatchRequest.Builder request = BatchRequest.newBuilder().setCaseBase(caseBase);
        calls.forEach(call -> request.addOperations(call.operation));
        return stub.withDeadline(deadline).batch(request.build()).getResultsList();
    }

    private static Status status(Result result) {
        if (!result.hasError()) {
            return Status.OK;
        }
        return Status.Code.valueOf(result.getError().getCode())
                .toStatus()
                .withDescription(result.getError().getMessage());
    }
}
