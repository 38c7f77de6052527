#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Net.Http;
using System.Threading;
using System.Threading.Tasks;

namespace Casemate
{
    /// <summary>What the client needs from its platform.</summary>
    public interface ITransport : IDisposable
    {
        /// <summary>Posts JSON. With no reply, throws UNAVAILABLE or DEADLINE_EXCEEDED.</summary>
        Task<(int Status, byte[] Body)> PostAsync(
            Uri url, IReadOnlyDictionary<string, string> headers, byte[] body, TimeSpan timeout);

        Task DelayAsync(TimeSpan pause);
    }

    /// <summary>The default. Give it a handler to choose a proxy or the certificates to trust.</summary>
    public sealed class HttpTransport : ITransport
    {
        readonly HttpClient remote, local;

        public HttpTransport(HttpMessageHandler? handler = null)
        {
            remote = Client(handler ?? new HttpClientHandler());
            local = handler is null ? Client(new HttpClientHandler { UseProxy = false }) : remote;
        }

        static HttpClient Client(HttpMessageHandler handler) => new(handler) { Timeout = Timeout.InfiniteTimeSpan };

        public async Task<(int Status, byte[] Body)> PostAsync(
            Uri url, IReadOnlyDictionary<string, string> headers, byte[] body, TimeSpan timeout)
        {
            using var request = new HttpRequestMessage(HttpMethod.Post, url) { Content = new ByteArrayContent(body) };
            request.Content.Headers.Add("content-type", "application/json");
            foreach (var (name, value) in headers) request.Headers.Add(name, value);
            using var deadline = new CancellationTokenSource(timeout);
            var client = url.IsLoopback ? local : remote;
            try
            {
                using var response = await client.SendAsync(request, deadline.Token).ConfigureAwait(false);
                return ((int)response.StatusCode, await response.Content.ReadAsByteArrayAsync().ConfigureAwait(false));
            }
            catch (Exception cause) when (deadline.IsCancellationRequested)
            {
                throw new CasemateException("DEADLINE_EXCEEDED", $"no answer from {url.Authority} in time", cause);
            }
            catch (Exception cause) when (cause is HttpRequestException or IOException or System.Net.WebException
                                          or ObjectDisposedException or OperationCanceledException)
            {
                throw new CasemateException("UNAVAILABLE", $"{url.Authority}: {cause.GetBaseException().Message}", cause);
            }
        }

        public Task DelayAsync(TimeSpan pause) => Task.Delay(pause);

        public void Dispose()
        {
            remote.Dispose();
            local.Dispose();
        }
    }
}
