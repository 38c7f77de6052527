#nullable enable
using System.Collections.Generic;
using System.Linq;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>Something to choose that exists only at run time, such as a card in hand or a target.</summary>
    public sealed class PlanOption
    {
        /// <param name="id">Unique among one retrieval's options.</param>
        /// <param name="plan">May be empty if the goal has only one.</param>
        /// <param name="features">Laid over the situation.</param>
        public PlanOption(string id, string plan = "", Situation? features = null) => (Id, Plan, Features) = (id, plan, features);

        public string Id { get; }
        public string Plan { get; }
        public Situation? Features { get; }
    }

    /// <summary>Chooses a plan without a server, as the file that `casemate compile` writes does. Null planIds: any.</summary>
    public delegate string? Chooser(string goal, Situation situation, IReadOnlyList<string>? planIds);

    /// <summary>What may be chosen. Null: anything. If a list is empty, no plan applies.</summary>
    sealed class Offer
    {
        readonly string[]? planIds;
        readonly PlanOption[]? options;
        readonly string baseline;

        public Offer(IEnumerable<string>? planIds, IEnumerable<PlanOption>? options, string? baseline) =>
            (this.planIds, this.options, this.baseline) = (planIds?.ToArray(), options?.ToArray(), baseline ?? "");

        bool IsEmpty => planIds?.Length == 0 || options?.Length == 0;

        public void AddTo(JObject request)
        {
            if (planIds != null) request["planIds"] = new JArray(planIds);
            if (options != null)
                request["options"] = new JArray(options.Select(option =>
                    new JObject { ["id"] = option.Id, ["plan"] = option.Plan, ["features"] = Wire.Encode(option.Features) }));
            // An empty field cannot tell the server that the game's list was empty.
            if (IsEmpty) request["noPlans"] = true;
            if (baseline != "") request["baseline"] = baseline;
        }

        /// <summary>What to play while the server is away. Null if the game has offered nothing.</summary>
        public (string PlanId, string OptionId)? ChooseLocally(string goal, Situation situation, string? fallback, Chooser? opponent)
        {
            if (IsEmpty) return null;
            var offered = options?.Where(option => option.Plan == "" || planIds?.Contains(option.Plan) != false).ToArray();
            var plans = offered?.Select(option => option.Plan).Where(plan => plan != "").Distinct().ToArray();
            var onOffer = (offered?.Select(option => option.Id) ?? planIds)?.Contains(baseline) != false;
            var choice = opponent != null ? opponent(goal, situation, plans?.Length > 0 ? plans : planIds)
                : fallback ?? (onOffer && baseline != "" ? baseline : null);
            if (choice is null) return null;
            // An option that is named, or else the baseline if it has that plan, or else the first that has.
            var chosen = options?.FirstOrDefault(option => option.Id == choice)
                ?? offered?.Where(option => option.Plan == choice).OrderBy(option => option.Id != baseline).FirstOrDefault();
            return chosen is null ? (choice, "") : (chosen.Plan, chosen.Id);
        }
    }
}
