package casemate;

import casemate.v1.Power;
import casemate.v1.ReportOutcomeRequest;

/** What a plan earned. Immutable: start from {@link #NONE}, as in {@code Reward.NONE.global(0.25)}. */
public final class Reward {
    public static final Reward NONE = new Reward(ReportOutcomeRequest.newBuilder());

    final ReportOutcomeRequest fields;

    private Reward(ReportOutcomeRequest.Builder fields) {
        this.fields = fields.build();
    }

    /** R: how the whole game moved. */
    public Reward global(double reward) {
        return new Reward(fields.toBuilder().setGlobalReward(reward));
    }

    /** Both sides' strength now, from which the server works out R. Instead of {@link #global}. */
    public Reward power(double own, double enemy) {
        return new Reward(fields.toBuilder().setPower(Power.newBuilder().setOwn(own).setEnemy(enemy)));
    }

    /** What the opponent did meanwhile. */
    public Reward opponentAction(String action) {
        return new Reward(fields.toBuilder().setOpponentAction(action));
    }

    /** r: how well this plan did its job. */
    public Reward forCase(double reward) {
        return new Reward(fields.toBuilder().setCaseReward(reward));
    }
}
