#nullable enable
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>The strength of both sides, in any unit.</summary>
    public readonly struct Power
    {
        public readonly double Own, Enemy;

        public Power(double own, double enemy) => (Own, Enemy) = (own, enemy);
    }

    /// <summary>
    /// A plan to run. Report once how it went, with R (globalReward, or power), r (caseReward) and what the
    /// opponent did. A report gives the server's answer, or null if it was away: that must not stop a game.
    /// </summary>
    public sealed class Decision
    {
        readonly Episode episode;
        string id;

        internal Decision(Episode episode, JObject? response, (string PlanId, string OptionId) fallback = default)
        {
            (this.episode, Response) = (episode, response);
            id = (string?)response?["decisionId"] ?? "";
            PlanId = (string?)response?["plan"]?["id"] ?? fallback.PlanId ?? "";
            OptionId = (string?)response?["optionId"] ?? fallback.OptionId ?? "";
            Steps = response?["plan"]?["steps"]?.Cast<JObject>().ToArray() ?? new JObject[0];
        }

        public string PlanId { get; }

        /// <summary>Empty unless the retrieval had options.</summary>
        public string OptionId { get; }

        /// <summary>With which this choice was made, if that is known.</summary>
        public double? Probability => (double?)Response?["probability"];

        public IReadOnlyList<JObject> Steps { get; }

        /// <summary>The whole answer, with the case and its similarity. Null for a fallback.</summary>
        public JObject? Response { get; }

        /// <summary>True if the server was away, and this is the plan that the game named.</summary>
        public bool IsFallback => Response is null;

        public Task<JObject?> SucceededAsync(
            double? globalReward = null, double? caseReward = null, Power? power = null, string? opponentAction = null) =>
            ReportAsync("OUTCOME_SUCCEEDED", globalReward, caseReward, power, opponentAction);

        public Task<JObject?> FailedAsync(double? globalReward = null, Power? power = null, string? opponentAction = null) =>
            ReportAsync("OUTCOME_FAILED", globalReward, null, power, opponentAction);

        /// <summary>It ran and was set aside.</summary>
        public Task<JObject?> InterruptedAsync(
            double? globalReward = null, double? caseReward = null, Power? power = null, string? opponentAction = null) =>
            ReportAsync("OUTCOME_INTERRUPTED", globalReward, caseReward, power, opponentAction);

        /// <summary>It never ran. Later reports are dropped.</summary>
        public Task<JObject?> CancelledAsync()
        {
            var receipt = ReportAsync("OUTCOME_CANCELLED", null, null, null, null);
            id = "";
            return receipt;
        }

        async Task<JObject?> ReportAsync(string outcome, double? globalReward, double? caseReward, Power? power, string? opponentAction)
        {
            if (id == "") return new JObject();
            try
            {
                return await episode.Queue.CallAsync("reportOutcome", new JObject
                {
                    ["decisionId"] = id,
                    ["outcome"] = outcome,
                    ["globalReward"] = Wire.Encode(nameof(globalReward), globalReward),
                    ["caseReward"] = Wire.Encode(nameof(caseReward), caseReward),
                    ["power"] = Wire.Encode(power),
                    ["opponentAction"] = opponentAction,
                });
            }
            catch (CasemateException error) when (error.IsAway)
            {
                Interlocked.Increment(ref episode.Unanswered);
                return null;
            }
        }
    }
}
