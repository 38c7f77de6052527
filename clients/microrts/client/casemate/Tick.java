package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.Outcome;
import casemate.v1.Power;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** One tick of a plan tree that the server runs: what the game sees, and what has finished. */
public final class Tick {
    final AdvanceRequest.Builder request = AdvanceRequest.newBuilder();
    final Map<String, Supplier<?>> deep = new LinkedHashMap<>();

    /** The goal is the tree's root. Another than before interrupts the running tree. */
    public Tick(String goal, Map<String, ?> situation) {
        request.setGoal(goal).setSituation(Values.toStruct(situation));
    }

    /** Reports an action that an earlier tick started. */
    public Tick finished(String actionId, Outcome outcome) {
        request.addFinishedBuilder().setActionId(actionId).setOutcome(outcome);
        return this;
    }

    /** The same, adding to the r of the action's plan. */
    public Tick finished(String actionId, Outcome outcome, double caseReward) {
        request.addFinishedBuilder().setActionId(actionId).setOutcome(outcome).setCaseReward(caseReward);
        return this;
    }

    /** The root goal's arguments. */
    public Tick args(Map<String, ?> args) {
        request.setArgs(Values.toStruct(args));
        return this;
    }

    /** Lists of things that a step may choose from, by name. */
    public Tick objects(Map<String, ?> objects) {
        request.setObjects(Values.toStruct(objects));
        return this;
    }

    /** The game's clock, in the unit of the case base's timeouts. */
    public Tick time(double time) {
        request.setTime(time);
        return this;
    }

    /** R: how the whole game moved since the last tick. */
    public Tick globalReward(double reward) {
        request.setGlobalReward(reward);
        return this;
    }

    /** Both sides' strength now. Instead of {@link #globalReward}. */
    public Tick power(double own, double enemy) {
        request.setPower(Power.newBuilder().setOwn(own).setEnemy(enemy));
        return this;
    }

    /** A squad or unit with its own tree. */
    public Tick agent(String id) {
        request.setAgentId(id);
        return this;
    }

    /** Gives the tree up, without blame. */
    public Tick interrupt() {
        request.setInterrupt(true);
        return this;
    }

    /** As {@link Retrieval#deep}. */
    public Tick deep(String feature, Supplier<?> compute) {
        deep.put(feature, compute);
        return this;
    }
}
