package casemate;

import casemate.v1.Option;
import casemate.v1.RetrieveCaseRequest;
import casemate.v1.RetrieveCaseResponse;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** What to play while the server is away. */
final class Choices {
    private Choices() {}

    /** Stands in for the server's answer. Empty if the game has offered nothing to play. */
    static Optional<RetrieveCaseResponse> answer(RetrieveCaseRequest request, Opponent fallback) {
        if (request.getNoPlans()) {
            return Optional.empty();
        }
        List<String> planIds = request.getPlanIdsList();
        List<Option> offered = request.getOptionsList().stream()
                .filter(option -> planIds.isEmpty() || option.getPlan().isEmpty() || planIds.contains(option.getPlan()))
                .toList();
        String choice = choice(request, offered, fallback);
        if (choice == null || choice.isEmpty()) {
            return Optional.empty();
        }
        // An option that is named, or else the baseline if it has that plan, or else the first that has.
        Option chosen = request.getOptionsList().stream().filter(option -> option.getId().equals(choice)).findFirst()
                .or(() -> offered.stream().filter(option -> option.getPlan().equals(choice))
                        .min(Comparator.comparing(option -> !option.getId().equals(request.getBaseline()))))
                .orElse(Option.newBuilder().setPlan(choice).build());
        RetrieveCaseResponse.Builder response = RetrieveCaseResponse.newBuilder().setOptionId(chosen.getId());
        response.getPlanBuilder().setId(chosen.getPlan()).setGoal(request.getGoal());
        return Optional.of(response.build());
    }

    private static String choice(RetrieveCaseRequest request, List<Option> offered, Opponent fallback) {
        if (request.hasObserved()) {
            return request.getObserved().getChoice();
        }
        List<String> planIds = request.getPlanIdsCount() == 0 ? null : request.getPlanIdsList();
        if (fallback != null) {
            List<String> plans = offered.stream().map(Option::getPlan).filter(plan -> !plan.isEmpty()).distinct().toList();
            return fallback.choose(request.getGoal(), Values.toMap(request.getSituation()), plans.isEmpty() ? planIds : plans);
        }
        List<String> ids = request.getOptionsCount() == 0 ? planIds : offered.stream().map(Option::getId).toList();
        return ids == null || ids.contains(request.getBaseline()) ? request.getBaseline() : null;
    }
}
