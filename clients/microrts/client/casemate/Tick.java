package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.Power;
import java.util.Collection;
import java.util.Map;

/** All that the game sees at one tick of a {@link Tree}. */
public final class Tick {
    final AdvanceRequest.Builder request = AdvanceRequest.newBuilder();

    public Tick(Map<String, ?> situation) {
        request.setSituation(Values.toStruct(situation));
    }

    /** Lists of things that a step may choose from, by name. */
    public Tick objects(Map<String, ?> objects) {
        request.setObjects(Values.toStruct(objects));
        return this;
    }

    /** The goals that this tick expands choose among these plans only. If there are none, no plan applies. */
    public Tick among(Collection<String> planIds) {
        request.clearPlanIds().addAllPlanIds(planIds).setNoPlans(planIds.isEmpty());
        return this;
    }

    /** The plan that the game's own AI would use. */
    public Tick baseline(String planId) {
        request.setBaseline(planId);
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
}
