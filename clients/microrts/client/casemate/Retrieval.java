package casemate;

import casemate.v1.Power;
import casemate.v1.RetrieveCaseRequest;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** A question for the planner: which plan for this goal, in this situation? */
public final class Retrieval {
    final RetrieveCaseRequest.Builder request = RetrieveCaseRequest.newBuilder();
    final Map<String, Supplier<?>> deep = new LinkedHashMap<>();
    Opponent fallback;
    private boolean noPlans;
    private boolean noOptions;

    public Retrieval(String goal, Map<String, ?> situation) {
        request.setGoal(goal).setSituation(Values.toStruct(situation));
    }

    /** Chooses among these plans only. If there are none, no plan applies. */
    public Retrieval among(Collection<String> planIds) {
        noPlans = planIds.isEmpty();
        request.clearPlanIds().addAllPlanIds(planIds).setNoPlans(noPlans || noOptions);
        return this;
    }

    /** Chooses among these, in place of the goal's plans. If there are none, no plan applies. */
    public Retrieval options(Collection<Option> options) {
        noOptions = options.isEmpty();
        request.clearOptions().setNoPlans(noPlans || noOptions);
        for (Option option : options) {
            request.addOptionsBuilder().setId(option.id()).setPlan(option.plan()).setFeatures(Values.toStruct(option.features()));
        }
        return this;
    }

    /** What the game's own AI would do: a plan's id or, with options, an option's. It is also the default fallback. */
    public Retrieval baseline(String id) {
        request.setBaseline(id);
        return this;
    }

    /** A squad or unit with its own branch of decisions. */
    public Retrieval agent(String id) {
        request.setAgentId(id);
        return this;
    }

    /** Both sides' strength as the plan starts. */
    public Retrieval power(double own, double enemy) {
        request.setPower(Power.newBuilder().setOwn(own).setEnemy(enemy));
        return this;
    }

    /** Adds the candidates and their values to {@link Decision#response}. */
    public Retrieval explain() {
        request.setExplain(true);
        return this;
    }

    /**
     * A costly feature, left out of the situation and computed only if it could change the choice.
     * {@link Planner.Builder#deepFeaturesOn} says on which thread.
     */
    public Retrieval deep(String feature, Supplier<?> compute) {
        deep.put(feature, compute);
        return this;
    }

    /** The plan to use if the server does not answer in time. It hides no other error. */
    public Retrieval fallback(String planId) {
        return fallback((goal, situation, planIds) -> planId);
    }

    /** The same, chosen only when it is needed. */
    public Retrieval fallback(Opponent opponent) {
        fallback = opponent;
        return this;
    }
}
