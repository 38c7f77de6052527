#nullable enable
using System.Collections.Generic;
using System.Linq;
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
    /// A plan to run. Report once how it went, with R (globalReward, or power) and r (caseReward). A report
    /// gives the server's answer, or null if it was away: a lost report must not stop a game.
    /// </summary>
    public sealed class Decision
    {
        readonly CallQueue queue;
        string id;

        internal Decision(CallQueue queue, JObject? response, string fallback = "")
        {
            (this.queue, Response) = (queue, response);
            id = (string?)response?["decisionId"] ?? "";
            PlanId = (string?)response?["plan"]?["id"] ?? fallback;
            Steps = response?["plan"]?["steps"]?.Cast<JObject>().ToArray() ?? new JObject[0];
        }

        public string PlanId { get; }

        public IReadOnlyList<JObject> Steps { get; }

        /// <summary>The whole answer, with the case and its similarity. Null for a fallback.</summary>
        public JObject? Response { get; }

        /// <summary>True if the server was away, and this is the plan that the game named.</summary>
        public bool IsFallback => Response is null;

        public Task<JObject?> SucceededAsync(double? globalReward = null, double? caseReward = null, Power? power = null) =>
            ReportAsync("OUTCOME_SUCCEEDED", globalReward, caseReward, power);

        public Task<JObject?> FailedAsync(double? globalReward = null, Power? power = null) =>
            ReportAsync("OUTCOME_FAILED", globalReward, null, power);

        /// <summary>It ran and was set aside.</summary>
        public Task<JObject?> InterruptedAsync(double? globalReward = null, double? caseReward = null, Power? power = null) =>
            ReportAsync("OUTCOME_INTERRUPTED", globalReward, caseReward, power);

        /// <summary>It never ran. Later reports are dropped.</summary>
        public Task<JObject?> CancelledAsync()
        {
            var receipt = ReportAsync("OUTCOME_CANCELLED", null, null, null);
            id = "";
            return receipt;
        }

        async Task<JObject?> ReportAsync(string outcome, double? globalReward, double? caseReward, Power? power)
        {
            if (id == "") return new JObject();
            try
            {
                return await queue.CallAsync("reportOutcome", new JObject
                {
                    ["decisionId"] = id,
                    ["outcome"] = outcome,
                    ["globalReward"] = Wire.Encode(nameof(globalReward), globalReward),
                    ["caseReward"] = Wire.Encode(nameof(caseReward), caseReward),
                    ["power"] = Wire.Encode(power),
                });
            }
            catch (CasemateException error) when (error.IsAway)
            {
                return null;
            }
        }
    }
}
