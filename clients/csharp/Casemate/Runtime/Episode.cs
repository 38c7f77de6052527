#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>Feature values by name: numbers, strings, enums, booleans, or arrays such as a position.</summary>
    public sealed class Situation : Dictionary<string, object?> { }

    /// <summary>A callback for each deep feature. It runs only if the feature could change the choice.</summary>
    public sealed class DeepFeatures : Dictionary<string, Func<object?>> { }

    /// <summary>One match.</summary>
    public sealed class Episode
    {
        readonly CallQueue queue;
        readonly string profile;
        readonly bool frozen;
        readonly object gate = new();
        long requests;
        int asking;
        // The server holds something of the episode.
        internal bool Started;
        // Calls that may have opened decisions which the game never saw, and which must get no credit.
        internal int Unanswered;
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
        /// <param name="deep">For features that are costly to compute.</param>
        public Task<Decision> RetrieveAsync(
            string goal, Situation? situation = null, string? fallback = null, IEnumerable<string>? planIds = null,
            string agentId = "", Power? power = null, bool explain = false, DeepFeatures? deep = null) => TrackAsync(async () =>
        {
            var request = Request(goal, situation, agentId, power, deep);
            request["planIds"] = new JArray(planIds ?? new string[0]);
            request["explain"] = explain;
            try
            {
                var decision = new Decision(queue, await AskAsync("retrieveCase", request, deep));
                if (!frozen) Started = true;
                if (ending != null) await decision.CancelledAsync();
                return decision;
            }
            catch (CasemateException error) when (error.IsAway)
            {
                if (!frozen) Interlocked.Increment(ref Unanswered);
                if (fallback is null) throw;
                return new Decision(queue, null, fallback);
            }
        });

        /// <summary>Hands a goal to the server, which runs its plans. Nothing is sent until the first advance.</summary>
        /// <param name="goal">As in the case base file.</param>
        /// <param name="args">The goal's arguments.</param>
        /// <param name="agentId">A squad or unit with its own tree.</param>
        /// <param name="deep">For features that are costly to compute.</param>
        public PlanTree Pursue(string goal, Situation? args = null, string agentId = "", DeepFeatures? deep = null) =>
            new(this, goal, args, agentId, deep);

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
            var unanswered = Unanswered > 0;
            if (!Started && !unanswered) return new JObject();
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

        // The fields that a retrieval and an advance share.
        internal JObject Request(string goal, Situation? situation, string agentId, Power? power, DeepFeatures? deep) =>
            Identify(new()
            {
                ["goal"] = goal,
                ["situation"] = Wire.Encode(situation),
                ["profile"] = profile,
                ["frozen"] = frozen,
                ["agentId"] = agentId,
                ["power"] = Wire.Encode(power),
                ["deferred"] = new JArray(deep?.Keys.Where(name => situation?.ContainsKey(name) != true) ?? new string[0]),
            });

        // Makes a call, and makes it again with the deep features that the server asks for.
        internal async Task<JObject> AskAsync(string method, JObject request, DeepFeatures? deep)
        {
            while (true)
            {
                var response = await queue.CallAsync(method, request);
                if (response["needs"] is not JArray { Count: > 0 } needs) return response;
                request["computed"] ??= new JObject();
                foreach (var name in needs.Select(need => (string)need!))
                    request["computed"]![name] = Wire.Encode(name, deep![name]());
            }
        }

        JObject Identify(JObject request)
        {
            request["episodeId"] = Id;
            request["requestId"] = Interlocked.Increment(ref requests).ToString();
            return request;
        }

        // For a call that opens decisions, and that the end must therefore wait for.
        internal async Task<T> TrackAsync<T>(Func<Task<T>> ask)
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
