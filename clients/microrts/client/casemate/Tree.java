package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.AdvanceRequest.Finished;
import casemate.v1.AdvanceResponse;
import casemate.v1.BatchRequest.Operation;
import casemate.v1.BatchResponse.Result;
import casemate.v1.Outcome;
import io.grpc.Status;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** A goal that the server pursues. Each tick it says which actions to stop, and then which to start. */
public final class Tree {
    private final Episode episode;
    private final AdvanceRequest.Builder settings;
    private final Map<String, Supplier<?>> deep = new LinkedHashMap<>();
    /** By action id. Each is kept until an advance that carries it is acknowledged. */
    private final Map<String, Finished> finished = new LinkedHashMap<>();
    /** An advance whose answer never came. It may hold actions to start, so it is sent again. */
    private Question lost;
    /** The rewards of ticks that repeated a lost one. The next new tick carries them. */
    private double unsentReward;
    private volatile boolean busy;

    Tree(Episode episode, AdvanceRequest.Builder settings) {
        this.episode = episode;
        this.settings = settings;
    }

    /** The goal's arguments. */
    public Tree args(Map<String, ?> args) {
        return change(() -> settings.setArgs(Values.toStruct(args)));
    }

    /** A squad or unit with its own tree. Set it before the first advance. */
    public Tree agent(String id) {
        return change(() -> settings.setAgentId(id));
    }

    /** As {@link Retrieval#deep}. */
    public Tree deep(String feature, Supplier<?> compute) {
        return change(() -> deep.put(feature, compute));
    }

    /** Notes how an action went, for the next advance. */
    public Tree finish(String actionId, Outcome outcome) {
        return finish(actionId, outcome, 0);
    }

    /** The same, adding to the r of the action's plan. */
    public Tree finish(String actionId, Outcome outcome, double caseReward) {
        return finish(actionId, outcome, caseReward, "");
    }

    /** The same, with what the opponent did meanwhile. */
    public Tree finish(String actionId, Outcome outcome, double caseReward, String opponentAction) {
        Finished report = Finished.newBuilder()
                .setActionId(actionId)
                .setOutcome(outcome)
                .setCaseReward(caseReward)
                .setOpponentAction(opponentAction)
                .build();
        return change(() -> finished.put(actionId, report));
    }

    /** Makes the next advance give the goal up, without blame. */
    public Tree interrupt() {
        return change(() -> settings.setInterrupt(true));
    }

    /** True while an advance is under way. Another is refused until then. */
    public boolean isBusy() {
        return busy;
    }

    /** One tick. After one that got no answer, this repeats that tick and gives its answer. */
    public CompletableFuture<AdvanceResponse> advance(Tick tick) {
        synchronized (episode) {
            episode.checkOpen();
            if (busy) {
                throw new IllegalStateException("an advance is under way; check isBusy() first");
            }
            Question question = lost != null ? lost : episode.question(deep, Operation.newBuilder().setAdvance(request(tick)));
            unsentReward = lost != null ? unsentReward + tick.request.getGlobalReward() : 0;
            busy = true;
            return episode.awaited(episode.ask(question, settings.getAgentId(), true)
                    .whenComplete((result, error) -> change(() -> settle(question, error)))
                    .thenApply(Result::getAdvance));
        }
    }

    private AdvanceRequest.Builder request(Tick tick) {
        AdvanceRequest.Builder request = settings.clone()
                .mergeFrom(tick.request.build())
                .setRequestId(episode.nextRequestId())
                .addAllFinished(finished.values())
                .addAllDeferred(Question.deferred(deep, tick.request.getSituation()));
        return unsentReward == 0 || request.hasPower() ? request : request.setGlobalReward(request.getGlobalReward() + unsentReward);
    }

    private void settle(Question question, Throwable error) {
        AdvanceRequest sent = question.operation.getAdvance();
        lost = error != null && Outbox.unanswered(error) ? question : null;
        // After these two refusals the server will never take the reports.
        if (error == null || Outbox.code(error) == Status.Code.NOT_FOUND || Outbox.code(error) == Status.Code.ALREADY_EXISTS) {
            finished.values().removeAll(sent.getFinishedList());
        }
        if (error == null && sent.getInterrupt()) {
            settings.clearInterrupt();
        }
        busy = false;
    }

    // A tree shares its episode's lock: with one of its own, the two could be taken in either order.
    private Tree change(Runnable edit) {
        synchronized (episode) {
            edit.run();
        }
        return this;
    }
}
