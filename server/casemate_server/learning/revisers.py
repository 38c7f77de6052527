"""The update rules of the source papers."""

from casemate_server.learning.step import Step


class Sarsa:
    """Sarsa(λ) over cases: Fathy et al., Figure 2, with the paper's own error term."""

    def revise(self, step: Step) -> None:
        certainty, eligibility = step.certainty, step.eligibility
        # Cases that ran in parallel each learn their own error. Earlier cases learn the mean of
        # those, and the final reward in full.
        passed_back = 0.0
        for used in step.used:
            error = used.reward + used.future - certainty[used.case]
            certainty[used.case] += step.settings.learning_rate * error
            passed_back += (error - used.final_reward) / len(step.used) + used.final_reward
        for case, trace in eligibility.items():
            certainty[case] += step.settings.learning_rate * passed_back * trace
        for case in dict.fromkeys(used.case for used in step.used):
            eligibility[case] = eligibility.get(case, 0.0) + 1
        for case in eligibility:
            eligibility[case] *= step.settings.discount * step.settings.trace_decay


class Paper:
    """Fathy et al., Figure 6, as printed and as read with their section V. It can diverge."""

    every_retrieval = True
    pays_power_level = True

    def revise(self, step: Step) -> None:
        certainty, eligibility, retrieved = step.certainty, step.eligibility, step.retrieved
        error = step.used[-1].global_reward if step.used else 0.0
        for used in step.used:
            error += used.case_reward + used.final_reward + used.future - certainty[used.case]
        if retrieved is not None:
            eligibility[retrieved] = eligibility.get(retrieved, 0.0) + 1
        for case, trace in eligibility.items():
            certainty[case] += step.settings.learning_rate * error * trace
        for case in eligibility:
            if retrieved is not None and case != retrieved and step.are_similar(case, retrieved):
                eligibility[case] *= step.settings.discount * step.settings.trace_decay


class QLearning:
    """One-step Q-learning, as in RETALIATE and Sim-TD."""

    def revise(self, step: Step) -> None:
        for used in step.used:
            error = used.reward + used.best_future - step.certainty[used.case]
            step.certainty[used.case] += step.settings.learning_rate * error
