#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using Newtonsoft.Json;
using Newtonsoft.Json.Converters;
using Newtonsoft.Json.Linq;

namespace Casemate
{
    /// <summary>One call at a time, in the Connect protocol.</summary>
    sealed class Wire
    {
        // Its own serializer, since a game may have changed Json.NET's default settings.
        static readonly JsonSerializer Serializer = new() { Converters = { new StringEnumConverter(), new PositionConverter() } };

        public readonly ITransport Transport;
        readonly Uri root;
        readonly string caseBase;
        readonly Dictionary<string, string> headers = new() { ["connect-protocol-version"] = "1" };

        public Wire(string address, string caseBase, string token, ITransport transport)
        {
            if (!address.StartsWith("http://") && !address.StartsWith("https://"))
                throw new ArgumentException($"the URL must start with http:// or https://, unlike {address}");
            root = new Uri(address.TrimEnd('/') + "/");
            (this.caseBase, Transport) = (caseBase, transport);
            if (caseBase != "") headers["casemate-case-base"] = Uri.EscapeDataString(caseBase);
            if (token != "") headers["authorization"] = "Bearer " + token.Trim();
        }

        /// <summary>Checks a value by itself, so that a bad one cannot spoil its batch.</summary>
        public static JToken Encode(string name, object? value)
        {
            JToken token;
            try
            {
                token = value is null ? JValue.CreateNull() : JToken.FromObject(value, Serializer);
            }
            catch (JsonException cause)
            {
                var expected = "a number, string, enum, boolean, vector, list or dictionary";
                throw new CasemateException("INVALID_ARGUMENT", $"{name} is a {value!.GetType().Name}; use {expected}", cause);
            }
            var leaves = token is JContainer container ? container.Descendants() : new[] { token };
            if (leaves.Any(leaf => leaf.Type == JTokenType.Float && !double.IsFinite((double)leaf)))
                throw new CasemateException("INVALID_ARGUMENT", $"{name} is not a finite number");
            return token;
        }

        public static JObject Encode(IEnumerable<KeyValuePair<string, object?>>? fields) =>
            new(fields?.Select(field => new JProperty(field.Key, Encode(field.Key, field.Value))) ?? new JProperty[0]);

        public static JToken Encode(Power? power) => power is { } sides
            ? new JObject { ["own"] = Encode("power", sides.Own), ["enemy"] = Encode("power", sides.Enemy) }
            : JValue.CreateNull();

        /// <summary>A number, string or boolean, or an array of those.</summary>
        public static object? Decode(JToken token) => token switch
        {
            JValue value => value.Value,
            JArray items => items.Select(Decode).ToArray(),
            _ => token,
        };

        /// <summary>True for the methods that a batch cannot hold.</summary>
        public static bool GoesAlone(string method) => method is "ExportProfile" or "ImportProfile";

        /// <summary>Gives a result for each operation: its method's name, or "error", with the content.</summary>
        public async Task<JArray> SendAsync(JObject[] operations, TimeSpan timeout)
        {
            var first = operations[0].Properties().First();
            if (GoesAlone(first.Name))
            {
                var answer = await PostAsync("ManagementService/" + first.Name, (JObject)first.Value.DeepClone(), timeout);
                return new JArray(new JObject { [first.Name] = answer });
            }
            var reply = await PostAsync("PlannerService/Batch", new JObject { ["operations"] = new JArray(operations) }, timeout);
            return reply["results"] is JArray results && results.Count == operations.Length
                ? results : throw new CasemateException("INTERNAL", "the reply lacks a result");
        }

        async Task<JObject> PostAsync(string method, JObject request, TimeSpan timeout)
        {
            var url = new Uri(root, "casemate.v1." + method);
            request["caseBase"] = caseBase;
            var body = Encoding.UTF8.GetBytes(request.ToString(Formatting.None));
            var (status, bytes) = await Transport.PostAsync(url, headers, body, timeout);
            var reply = Parse(bytes);
            if (status == 200 && reply != null) return reply;
            if (reply?["code"]?.Type == JTokenType.String)
            {
                // A server that is too busy for a whole batch has applied none of it, and one that stops cancels its calls.
                if (status is 429 or 499) reply["code"] = "unavailable";
                throw Fault(reply);
            }
            // A proxy answers in its own words when the server behind it is away.
            throw new CasemateException(
                status is 429 or 502 or 503 or 504 ? "UNAVAILABLE" : "UNKNOWN",
                $"{url.Authority} answered HTTP {status}, but not as Casemate's --http-port does");
        }

        public static CasemateException Fault(JToken error) =>
            new(((string)error["code"]!).ToUpperInvariant(), (string?)error["message"] ?? "");

        static JObject? Parse(byte[] bytes)
        {
            // By default a symbol that looks like a date would become one.
            using var reader = new JsonTextReader(new StreamReader(new MemoryStream(bytes)))
            {
                DateParseHandling = DateParseHandling.None,
            };
            try { return JObject.Load(reader); }
            catch (JsonReaderException) { return null; }
        }
    }
}
