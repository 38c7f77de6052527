#if UNITY_WEBGL && !UNITY_EDITOR
#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading.Tasks;
using UnityEngine.Networking;

namespace Casemate
{
    /// <summary>A web build has no sockets and no timers, so this one looks again each frame.</summary>
    sealed class WebGLTransport : ITransport
    {
        public async Task<(int Status, byte[] Body)> PostAsync(
            Uri url, IReadOnlyDictionary<string, string> headers, byte[] body, TimeSpan timeout)
        {
            using var request = new UnityWebRequest(url, "POST", new DownloadHandlerBuffer(), new UploadHandlerRaw(body));
            request.SetRequestHeader("content-type", "application/json");
            foreach (var (name, value) in headers) request.SetRequestHeader(name, value);
            var sending = request.SendWebRequest();
            for (var clock = Stopwatch.StartNew(); !sending.isDone; await Task.Yield())
            {
                if (clock.Elapsed < timeout) continue;
                request.Abort();
                throw new CasemateException("DEADLINE_EXCEEDED", $"no answer from {url.Authority} in time");
            }
            if (request.result == UnityWebRequest.Result.ConnectionError)
                throw new CasemateException("UNAVAILABLE", $"{url.Authority}: {request.error}");
            return ((int)request.responseCode, request.downloadHandler.data ?? Array.Empty<byte>());
        }

        public async Task DelayAsync(TimeSpan pause)
        {
            for (var clock = Stopwatch.StartNew(); clock.Elapsed < pause;) await Task.Yield();
        }

        public void Dispose() { }
    }
}
#endif
