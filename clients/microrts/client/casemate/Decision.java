package casemate;

import casemate.v1.Outcome;
import casemate.v1.ReportOutcomeResponse;
import casemate.v1.RetrieveCaseResponse;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.concurrent.CompletableFuture;

/** A chosen plan. Run it, then say how it went. Reports on a fallback or frozen decision are not sent. */
public final class Decision {
    private final Episode episode;
    private final RetrieveCaseResponse response;
    private final boolean fallback;

    Decision(Episode episode, RetrieveCaseResponse response, boolean fallback) {
        this.episode = episode;
        this.response = response;
        this.fallback = fallback;
    }

    public String planId() {
        return response.getPlan().getId();
    }

    /** Empty unless the retrieval had options. */
    public String optionId() {
        return response.getOptionId();
    }

    /** With which this choice was made, if that is known. */
    public OptionalDouble probability() {
        return response.hasProbability() ? OptionalDouble.of(response.getProbability()) : OptionalDouble.empty();
    }

    /** As written in the case base file. A fallback has none. */
    public List<Map<String, Object>> steps() {
        return response.getPlan().getStepsList().stream().map(Values::toMap).toList();
    }

    /** True if the server did not answer, and this is the retrieval's fallback plan. */
    public boolean isFallback() {
        return fallback;
    }

    /** The whole answer: the case, its similarity, the expected reward and any explanation. */
    public RetrieveCaseResponse response() {
        return response;
    }

    public CompletableFuture<ReportOutcomeResponse> succeeded(Reward reward) {
        return report(Outcome.OUTCOME_SUCCEEDED, reward);
    }

    public CompletableFuture<ReportOutcomeResponse> failed(Reward reward) {
        return report(Outcome.OUTCOME_FAILED, reward);
    }

    /** It ran and was set aside. */
    public CompletableFuture<ReportOutcomeResponse> interrupted(Reward reward) {
        return report(Outcome.OUTCOME_INTERRUPTED, reward);
    }

    /** It never ran. */
    public CompletableFuture<ReportOutcomeResponse> cancelled() {
        return report(Outcome.OUTCOME_CANCELLED, Reward.NONE);
    }

    public CompletableFuture<ReportOutcomeResponse> report(Outcome outcome, Reward reward) {
        if (response.getDecisionId().isEmpty()) {
            return CompletableFuture.completedFuture(ReportOutcomeResponse.getDefaultInstance());
        }
        return episode.report(reward.fields.toBuilder().setDecisionId(response.getDecisionId()).setOutcome(outcome));
    }
}
