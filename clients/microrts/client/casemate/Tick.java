package casemate;

import casemate.v1.AdvanceRequest;
import casemate.v1.Power;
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
