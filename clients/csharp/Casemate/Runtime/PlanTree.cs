#nullable enable
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>How an action or a goal went. The numbers are those of the API.</summary>
    public enum Outcome { Unspecified, Succeeded, Failed, Interrupted, Cancelled }

    /// <summary>Something for the game to do.</summary>
    public sealed class PlanAction
    {
        internal PlanAction(JToken action) =>
            (Id, Name, Args) = ((string)action["id"]!, (string)action["action"]!, (JObject?)action["args"] ?? new());

        public string Id { get; }
        public string Name { get; }
        public JObject Args { get; }
    }

    /// <summary>The answer to an advance. Stop actions before starting the new ones.</summary>
    public sealed class Orders
    {
        internal Orders(JObject response)
        {
            Start = response["start"]?.Select(action => new PlanAction(action)).ToArray() ?? new PlanAction[0];
            Stop = response["stop"]?.Select(id => (string)id!).ToArray() ?? new string[0];
            var outcome = (string?)response["outcome"] ?? "OUTCOME_UNSPECIFIED";
            Outcome = System.Enum.Parse<Outcome>(outcome.Substring("OUTCOME_".Length), ignoreCase: true);
            Reason = (string?)response["reason"] ?? "";
        }

        public IReadOnlyList<PlanAction> Start { get; }
        public IReadOnlyList<string> Stop { get; }
        /// <summary>Of the goal. Unspecified while it is being pursued.</summary>
        public Outcome Outcome { get; }
        public string Reason { get; }
    }

    /// <summary>A goal that the server pursues. It says which actions to start and stop.</summary>
    public sealed class PlanTree
    {
        readonly Episode episode;
        readonly string goal, agentId;
        readonly JObject args;
        readonly DeepFeatures? deep;
        readonly List<JObject> finished = new();
        volatile bool interrupting;
        int busy;
        // A request whose answer never came. It may hold actions to start, so it is sent again.
        JObject? lost;
        // The rewards of ticks that repeated a lost one. The next new tick carries them.
        double unsentReward;

        internal PlanTree(Episode episode, string goal, Situation? args, string agentId, DeepFeatures? deep) =>
            (this.episode, this.goal, this.args, this.agentId, this.deep) = (episode, goal, Wire.Encode(args), agentId, deep);

        /// <summary>True while an advance is under way. Another is refused until then.</summary>
        public bool IsBusy => Volatile.Read(ref busy) == 1;

        /// <summary>Notes how an action went, for the next advance.</summary>
        public void Finish(string actionId, Outcome outcome, double? caseReward = null, string? opponentAction = null)
        {
            var reward = Wire.Encode(nameof(caseReward), caseReward);
            var report = new JObject
            {
                ["actionId"] = actionId, ["outcome"] = (int)outcome, ["caseReward"] = reward, ["opponentAction"] = opponentAction,
            };
            lock (finished) finished.Add(report);
        }

        /// <summary>Makes the next advance give the goal up.</summary>
        public void Interrupt() => interrupting = true;

        /// <summary>One tick. After one that got no answer, this repeats that tick and gives its answer.</summary>
        /// <param name="situation">All that the game sees now.</param>
        /// <param name="globalReward">R: how the whole game moved since the last advance.</param>
        /// <param name="power">Instead of globalReward.</param>
        /// <param name="time">The game's clock, for timeouts.</param>
        /// <param name="objects">Lists of things that a step may choose from.</param>
        /// <param name="planIds">The goals that this tick expands choose among these only.</param>
        /// <param name="baseline">The plan that the game's own AI would use.</param>
        public Task<Orders> AdvanceAsync(
            Situation? situation = null, double? globalReward = null, Power? power = null, double? time = null,
            Situation? objects = null, IEnumerable<string>? planIds = null, string? baseline = null) => episode.TrackAsync(async () =>
        {
            var request = episode.Request(goal, situation, new Offer(planIds, null, baseline), agentId, power, deep);
            request["args"] = args;
            request["globalReward"] = Wire.Encode(nameof(globalReward), globalReward);
            request["time"] = Wire.Encode(nameof(time), time);
            request["objects"] = Wire.Encode(objects);
            if (Interlocked.Exchange(ref busy, 1) == 1)
                throw new CasemateException("FAILED_PRECONDITION", "an advance is under way");
            request["interrupt"] = interrupting;
            lock (finished) request["finished"] = new JArray(finished);
            var reward = unsentReward + (globalReward ?? 0);
            if (unsentReward != 0 && power is null) request["globalReward"] = reward;
            unsentReward = lost != null ? reward : 0;
            if (lost != null) Interlocked.Decrement(ref episode.Unanswered);
            (request, lost) = (lost ?? request, null);
            try
            {
                var response = await episode.AskAsync("advance", request, deep);
                episode.Started = true;
                Forget(request);
                if ((bool)request["interrupt"]!) interrupting = false;
                return new Orders(response);
            }
            catch (CasemateException error)
            {
                if (error.IsAway) Interlocked.Increment(ref episode.Unanswered);
                if (error.IsAway) lost = request;
                // The server will never take these reports.
                if (error.Code is "NOT_FOUND" or "ALREADY_EXISTS") Forget(request);
                throw;
            }
            finally
            {
                Volatile.Write(ref busy, 0);
            }
        });

        void Forget(JObject request)
        {
            lock (finished) finished.RemoveRange(0, request["finished"]!.Count());
        }
    }
}
