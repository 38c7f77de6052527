#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>Sends calls in order, one batch at a time, and resends each until its deadline.</summary>
    sealed class CallQueue
    {
        const int BatchSize = 256;
        static readonly int[] PausesMs = { 0, 50, 100, 200, 400 };

        sealed class Call
        {
            public JObject Operation = null!;
            public TimeSpan? Deadline;
            // A batch cannot hold it, or its batch was refused whole.
            public bool Alone;
            // Or the game's own code would run inside the loop that sends.
            public readonly TaskCompletionSource<JToken> Result = new(TaskCreationOptions.RunContinuationsAsynchronously);
        }

        readonly Wire wire;
        readonly TimeSpan timeout;
        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly List<Call> calls = new();
        int holds, failures;
        bool running, closed;

        /// <summary>True from a call that found the server away until the next answer. Calls then get one try.</summary>
        public volatile bool Away;

        public CallQueue(Wire wire, TimeSpan timeout) => (this.wire, this.timeout) = (wire, timeout);

        public async Task<JObject> CallAsync(string method, JObject request)
        {
            var call = new Call { Operation = new JObject { [method] = request }, Alone = Wire.GoesAlone(method) };
            lock (calls) calls.Add(closed ? throw Closed() : call);
            Hold(0);
            var result = await call.Result.Task;
            return result["error"] is { } error ? throw Wire.Fault(error) : (JObject)result[method]!;
        }

        /// <summary>Adds or takes away a hold. Calls are sent while there is none.</summary>
        public void Hold(int change)
        {
            lock (calls)
            {
                holds += change;
                if (holds > 0 || running || calls.Count == 0) return;
                running = true;
            }
            _ = DrainAsync();
        }

        /// <summary>Gives the calls that are left one try, if any of them carries something to learn.</summary>
        public void Close()
        {
            Call[] left;
            lock (calls)
            {
                (closed, left) = (true, calls.ToArray());
                calls.Clear();
            }
            var owed = left.Any(call => call.Operation.Properties().First().Name is "reportOutcome" or "endEpisode" or "ImportProfile");
            // On the pool, since an engine's main thread is the one that waits.
            if (owed) Task.Run(() => FlushAsync(left)).Wait(timeout);
            foreach (var call in left) call.Result.TrySetException(Closed());
        }

        static CasemateException Closed() => new("UNAVAILABLE", "the planner has been disposed of");

        async Task FlushAsync(Call[] left)
        {
            try
            {
                for (var batch = First(left); batch.Length > 0; batch = First(left = left.Skip(batch.Length).ToArray()))
                    await SendAsync(batch, timeout);
            }
            catch (Exception error)
            {
                foreach (var call in left) call.Result.TrySetException(error);
            }
        }

        static Call[] First(IReadOnlyList<Call> waiting) =>
            waiting.Take(BatchSize).TakeWhile((call, place) => place == 0 || !(call.Alone || waiting[0].Alone)).ToArray();

        async Task SendAsync(Call[] batch, TimeSpan left)
        {
            var results = await wire.SendAsync(batch.Select(call => call.Operation).ToArray(), left);
            (Away, failures) = (false, 0);
            Remove(batch.Length);
            for (var i = 0; i < batch.Length; i++) batch[i].Result.TrySetResult(results[i]);
        }

        // False if the calls are no longer this loop's to answer.
        bool Remove(int count)
        {
            lock (calls)
            {
                if (!closed) calls.RemoveRange(0, count);
                return !closed;
            }
        }

        async Task DrainAsync()
        {
            // An engine's main thread comes back here once the frame's scripts have made their calls.
            await Task.Yield();
            while (NextBatch() is { } batch)
            {
                var left = TimeSpan.FromTicks(Math.Max(0, (batch[0].Deadline!.Value - clock.Elapsed).Ticks));
                try
                {
                    await SendAsync(batch, left);
                }
                catch (CasemateException error) when (error.Code == "INVALID_ARGUMENT" && batch.Length > 1)
                {
                    foreach (var call in batch) call.Alone = true;
                }
                catch (Exception error)
                {
                    await FailAsync(batch, error);
                }
            }
        }

        Call[]? NextBatch()
        {
            lock (calls)
            {
                running = holds == 0 && calls.Count > 0;
                if (!running) return null;
                var deadline = clock.Elapsed + timeout;
                foreach (var call in calls) call.Deadline ??= deadline;
                return First(calls);
            }
        }

        async Task FailAsync(Call[] batch, Exception error)
        {
            var pause = TimeSpan.FromMilliseconds(PausesMs[Math.Min(failures++, PausesMs.Length - 1)]);
            var away = error is CasemateException { IsAway: true };
            var late = error is CasemateException { Code: "DEADLINE_EXCEEDED" } ? batch[0].Deadline : null;
            var lost = away && !Away
                ? batch.TakeWhile(call => call.Deadline <= clock.Elapsed + pause || call.Deadline <= late).ToArray()
                : batch;
            if (lost.Length > 0) Away = away;
            else await wire.Transport.DelayAsync(pause);
            if (!Remove(lost.Length)) return;
            foreach (var call in lost) call.Result.TrySetException(error);
        }
    }
}
