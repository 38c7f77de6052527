#nullable enable
using System;

namespace Casemate
{
    /// <summary>A call that was refused, or that got no answer.</summary>
    public sealed class CasemateException : Exception
    {
        public CasemateException(string code, string message, Exception? cause = null) : base(message, cause) =>
            Code = code;

        /// <summary>A gRPC code's name, such as NOT_FOUND.</summary>
        public string Code { get; }

        /// <summary>No answer came, so the call may or may not have taken effect.</summary>
        public bool IsAway => Code is "UNAVAILABLE" or "DEADLINE_EXCEEDED";
    }
}
