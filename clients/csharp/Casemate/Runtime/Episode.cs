#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>Feature values by name: numbers, strings, enums, booleans, arrays, or an engine's vectors.</summary>
    public sealed class Situation : Dictionary<string, object?> { }

    /// <summary>A callback for each deep feature. It runs only if the feature could change the choice.</summary>
    public sealed class DeepFeatures : Dictionary<string, Func<object?>> { }

    /// <summary>One match.</summary>
    public sealed class Episode
    {
        internal readonly CallQueue Queue;
        readonly string profile, variant;
        readonly double? winRate;
        readonly bool frozen;
        readonly object gate = new();
        long requests;
        int asking;
        // The server holds something of the episode.
        internal bool Started;
        // Calls after which the server's record of the match may differ from what was played.
        internal int Unanswered;
        // Set by the end, and done when no call is under way.
        volatile TaskCompletionSource<bool>? ending;

        internal Episode(CallQueue queue, string profile, bool frozen, double? winRate, string variant) =>
            (Queue, this.profile, this.frozen, this.winRate, this.variant) = (queue, profile, frozen, winRate, variant);

        public string Id { get; } = Guid.NewGuid().ToString("N");

        /// <summary>Asks which plan to use for a goal.</summary>
        /// <param name="goal">As in the case base file.</param>
        /// <param name="situation">What the game sees.</param>
        /// <param name="fallback">What to play if the server is away. Null: the baseline or, with none, an exception.</param>
        /// <param name="planIds">Choose among these only. If there are none, no plan applies.</param>
        /// <param name="agentId">A squad or unit with its own line of decisions.</param>
        /// <param name="power">Both sides' strength as the plan starts.</param>
        /// <param name="explain">Adds "explanation" to the response.</param>
        /// <param name="deep">For features that are costly to compute.</param>
        /// <param name="options">Choose among these, in place of the goal's plans.</param>
        /// <param name="baseline">What the game's own AI would do: a plan's id or, with options, an option's.</param>
        /// <param name="opponent">In place of fallback, such as a compiled opponent.</param>
        public Task<Decision> RetrieveAsync(
            string goal, Situation? situation = null, string? fallback = null, IEnumerable<string>? planIds = null,
            string agentId = "", Power? power = null, bool explain = false, DeepFeatures? deep = null,
            IEnumerable<PlanOption>? options = null, string? baseline = null, Chooser? opponent = null) => TrackAsync(() =>
        {
            var offer = new Offer(planIds, options, baseline);
            var request = Request(goal, situation, offer, agentId, power, deep);
            request["explain"] = explain;
            // As the server would see it: a compiled opponent knows no engine's types, and the game may change its own.
            var seen = new Situation();
            if (opponent != null && request["situation"] is JObject sent)
                foreach (var field in sent.Properties()) seen[field.Name] = Wire.Decode(field.Value);
            return DecideAsync(request, deep, () => offer.ChooseLocally(goal, seen, fallback, opponent));
        });

        /// <summary>Records a choice that the game made itself. Report it like any other decision.</summary>
        /// <param name="goal">As in the case base file.</param>
        /// <param name="situation">What the game saw.</param>
        /// <param name="choice">A plan's id or, with options, an option's.</param>
        /// <param name="planIds">The plans that the game chose among.</param>
        /// <param name="options">The options that it chose among.</param>
        /// <param name="probability">With which it made this choice, if that is known.</param>
        /// <param name="agentId">A squad or unit with its own line of decisions.</param>
        /// <param name="power">Both sides' strength as the plan starts.</param>
        public Task<Decision> ObserveAsync(
            string goal, Situation? situation, string choice, IEnumerable<string>? planIds = null,
            IEnumerable<PlanOption>? options = null, double? probability = null, string agentId = "", Power? power = null) => TrackAsync(() =>
        {
            var offer = new Offer(planIds, options, null);
            var request = Request(goal, situation, offer, agentId, power, null);
            request["observed"] = new JObject { ["choice"] = choice, ["probability"] = Wire.Encode(nameof(probability), probability) };
            return DecideAsync(request, null, () => offer.ChooseLocally(goal, new Situation(), choice, null));
        });

        async Task<Decision> DecideAsync(JObject request, DeepFeatures? deep, Func<(string, string)?> chooseLocally)
        {
            try
            {
                var decision = new Decision(this, await AskAsync("retrieveCase", request, deep));
                if (!frozen) Started = true;
                if (ending != null && !request.ContainsKey("observed")) await decision.CancelledAsync();
                return decision;
            }
            catch (CasemateException error) when (error.IsAway)
            {
                if (!frozen) Interlocked.Increment(ref Unanswered);
                if (chooseLocally() is not { } choice) throw;
                return new Decision(this, null, choice);
            }
        }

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
                return await Queue.CallAsync("endEpisode", Identify(request));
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
        internal JObject Request(string goal, Situation? situation, Offer offer, string agentId, Power? power, DeepFeatures? deep)
        {
            var request = new JObject
            {
                ["goal"] = goal,
                ["situation"] = Wire.Encode(situation),
                ["profile"] = profile,
                ["frozen"] = frozen,
                ["winRate"] = Wire.Encode(nameof(winRate), winRate),
                ["variant"] = variant,
                ["agentId"] = agentId,
                ["power"] = Wire.Encode(power),
                ["deferred"] = new JArray(deep?.Keys.Where(name => situation?.ContainsKey(name) != true) ?? new string[0]),
            };
            offer.AddTo(request);
            return Identify(request);
        }

        // Makes a call, and makes it again with the deep features that the server asks for.
        internal async Task<JObject> AskAsync(string method, JObject request, DeepFeatures? deep)
        {
            while (true)
            {
                var response = await Queue.CallAsync(method, request);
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
