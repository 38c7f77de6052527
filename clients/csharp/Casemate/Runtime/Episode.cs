#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>Feature values by name: numbers, strings, enums, booleans, or arrays such as a position.</summary>
    public sealed class Situation : Dictionary<string, object?> { }

    /// <summary>One match.</summary>
    public sealed class Episode
    {
        readonly CallQueue queue;
        readonly string profile;
        readonly bool frozen;
        readonly object gate = new();
        long requests;
        int asking;
        bool started;
        // The server may hold a decision that the game never saw, which must get no credit.
        bool unanswered;
        // Set by the end, and done when no call is under way.
        volatile TaskCompletionSource<bool>? ending;

        internal Episode(CallQueue queue, string profile, bool frozen) =>
            (this.queue, this.profile, this.frozen) = (queue, profile, frozen);

        public string Id { get; } = Guid.NewGuid().ToString("N");

        /// <summary>Asks which plan to use for a goal.</summary>
        /// <param name="goal">As in the case base file.</param>
        /// <param name="situation">What the game sees.</param>
        /// <param name="fallback">The plan to run if the server is away. Null: that is an exception.</param>
        /// <param name="planIds">Choose among these only.</param>
        /// <param name="agentId">A squad or unit with its own line of decisions.</param>
        /// <param name="power">Both sides' strength as the plan starts.</param>
        /// <param name="explain">Adds "explanation" to the response.</param>
        public Task<Decision> RetrieveAsync(
            string goal, Situation? situation = null, string? fallback = null, IEnumerable<string>? planIds = null,
            string agentId = "", Power? power = null, bool explain = false) => TrackAsync(async () =>
        {
            var request = Request(goal, situation, agentId, power);
            request["planIds"] = new JArray(planIds ?? new string[0]);
            request["explain"] = explain;
            try
            {
                var decision = new Decision(queue, await queue.CallAsync("retrieveCase", Identify(request)));
                started = true;
                if (ending != null) await decision.CancelledAsync();
                return decision;
            }
            catch (CasemateException error) when (error.IsAway)
            {
                unanswered = true;
                if (fallback is null) throw;
                return new Decision(queue, null, fallback);
            }
        });

        /// <summary>Ends the match. Null if the server was away. A plan that arrives after this is cancelled.</summary>
        /// <param name="finalReward">Such as 1 for a win.</param>
        /// <param name="truncated">The match was cut short.</param>
        public async Task<JObject?> EndAsync(double? finalReward = null, bool truncated = false)
        {
            var reward = Wire.Encode(nameof(finalReward), finalReward);
            lock (gate)
            {
                if (ending != null) return new JObject();
                ending = new(TaskCreationOptions.RunContinuationsAsynchronously);
                if (asking == 0) ending.SetResult(true);
            }
            await ending.Task;
            if (frozen || !(started || unanswered)) return new JObject();
            var request = new JObject { ["finalReward"] = unanswered ? null : reward, ["truncated"] = truncated || unanswered };
            try
            {
                return await queue.CallAsync("endEpisode", Identify(request));
            }
            catch (CasemateException error)
            {
                if (error.IsAway) return null;
                if (error.Code == "NOT_FOUND" && unanswered) return new JObject();
                // A refused call changed nothing, so the match can still be ended.
                ending = null;
                throw;
            }
        }

        JObject Request(string goal, Situation? situation, string agentId, Power? power) => new()
        {
            ["goal"] = goal,
            ["situation"] = Wire.Encode(situation),
            ["profile"] = profile,
            ["frozen"] = frozen,
            ["agentId"] = agentId,
            ["power"] = Wire.Encode(power),
        };

        JObject Identify(JObject request)
        {
            request["episodeId"] = Id;
            request["requestId"] = Interlocked.Increment(ref requests).ToString();
            return request;
        }

        // For a call that opens decisions, and that the end must therefore wait for.
        async Task<T> TrackAsync<T>(Func<Task<T>> ask)
        {
            lock (gate)
            {
                if (ending != null) throw new CasemateException("FAILED_PRECONDITION", "the episode has ended");
                asking++;
            }
            try
            {
                return await ask();
            }
            finally
            {
                lock (gate)
                    if (--asking == 0) ending?.SetResult(true);
            }
        }
    }
}
