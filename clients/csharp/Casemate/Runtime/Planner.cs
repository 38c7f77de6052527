#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>One case base on one server. Any thread may use it.</summary>
    public sealed class Planner : IDisposable
    {
        readonly ITransport transport;
        readonly CallQueue queue;

        /// <param name="url">The server's --http-port.</param>
        /// <param name="caseBase">Empty: the server's default.</param>
        /// <param name="token">Empty: none.</param>
        /// <param name="timeout">How long one call may take, resends included. Null: two seconds.</param>
        /// <param name="transport">Null: the one that suits the platform.</param>
        public Planner(string url = "http://127.0.0.1:8050", string caseBase = "", string token = "",
                       TimeSpan? timeout = null, ITransport? transport = null)
        {
#if UNITY_WEBGL && !UNITY_EDITOR
            this.transport = transport ?? new WebGLTransport();
#else
            this.transport = transport ?? new HttpTransport();
#endif
            queue = new CallQueue(new Wire(url, caseBase, token, this.transport), timeout ?? TimeSpan.FromSeconds(2));
        }

        /// <summary>True from a call that found the server away until the next answer.</summary>
        public bool IsAway => queue.Away;

        /// <summary>Starts a match. Nothing is sent until its first call.</summary>
        /// <param name="profile">A player or opponent to adapt to.</param>
        /// <param name="frozen">Play the best known plans, and learn nothing.</param>
        /// <param name="winRate">The share of matches to win against this player. Null: as many as possible.</param>
        /// <param name="variant">A label for one arm of an A/B test.</param>
        public Episode StartEpisode(string profile = "", bool frozen = false, double? winRate = null, string variant = "") =>
            new(queue, profile, frozen, winRate, variant);

        /// <summary>All that has been learned about one player, as text to keep.</summary>
        public async Task<string> ExportProfileAsync(string profile) =>
            (string?)(await queue.CallAsync("ExportProfile", new JObject { ["profile"] = profile }))["data"] ?? "";

        /// <summary>Carries an exported player here, in place of what is known of them. Gives their name.</summary>
        /// <param name="data">From <see cref="ExportProfileAsync"/>.</param>
        /// <param name="profile">Empty: the name that it was exported under.</param>
        public async Task<string> ImportProfileAsync(string data, string profile = "")
        {
            var response = await queue.CallAsync("ImportProfile", new JObject { ["data"] = data, ["profile"] = profile });
            return (string?)response["profile"]?["name"] ?? profile;
        }

        /// <summary>
        /// Holds calls back until it is disposed, and then sends them as one batch: await them after that.
        /// On an engine's main thread a frame's calls are batched without it.
        /// </summary>
        public IDisposable Batch() => new Hold(queue);

        /// <summary>First sends any report or end that is waiting, which blocks for at most the timeout.</summary>
        public void Dispose()
        {
            // A web build cannot block, and has no connection to close: its calls go on by themselves.
#if !UNITY_WEBGL || UNITY_EDITOR
            queue.Close();
            transport.Dispose();
#endif
        }

        sealed class Hold : IDisposable
        {
            CallQueue? queue;

            public Hold(CallQueue queue) => (this.queue = queue).Hold(1);

            public void Dispose() => Interlocked.Exchange(ref queue, null)?.Hold(-1);
        }
    }
}
