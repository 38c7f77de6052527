#nullable enable
using System;
using System.Threading;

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
        public Episode StartEpisode(string profile = "", bool frozen = false) => new(queue, profile, frozen);

        /// <summary>
        /// Holds calls back until it is disposed, and then sends them as one batch: await them after that.
        /// On an engine's main thread a frame's calls are batched without it.
        /// </summary>
        public IDisposable Batch() => new Hold(queue);

        /// <summary>Drops the calls under way. Await the last match's end first.</summary>
        public void Dispose() => transport.Dispose();

        sealed class Hold : IDisposable
        {
            CallQueue? queue;

            public Hold(CallQueue queue) => (this.queue = queue).Hold(1);

            public void Dispose() => Interlocked.Exchange(ref queue, null)?.Hold(-1);
        }
    }
}
