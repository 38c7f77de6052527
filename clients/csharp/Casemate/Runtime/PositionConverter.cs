#nullable enable
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Reflection;
using Newtonsoft.Json;

namespace Casemate
{
    /// <summary>Writes a struct of just x, y and perhaps z, such as an engine's vector, as a position.</summary>
    sealed class PositionConverter : JsonConverter
    {
        static readonly ConcurrentDictionary<Type, FieldInfo[]?> Axes = new();

        // Fields, since properties such as `normalized` give another vector. Unity's Vector2Int has m_X and m_Y.
        static FieldInfo[]? AxesOf(Type type)
        {
            if (!type.IsValueType) return null;
            var fields = type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic)
                .OrderBy(Axis).ToArray();
            var isVector = string.Join(",", fields.Select(Axis)) is "x,y" or "x,y,z";
            return isVector && fields.All(field => field.FieldType.IsPrimitive) ? fields : null;
        }

        static string Axis(FieldInfo field) =>
            field.Name.Replace("m_", "").Replace("k__BackingField", "").Trim('_', '<', '>').ToLowerInvariant();

        public override bool CanRead => false;

        public override bool CanConvert(Type type) => Axes.GetOrAdd(type, AxesOf) != null;

        public override void WriteJson(JsonWriter writer, object? value, JsonSerializer serializer) =>
            serializer.Serialize(writer, Axes.GetOrAdd(value!.GetType(), AxesOf)!.Select(axis => axis.GetValue(value)));

        public override object ReadJson(JsonReader reader, Type type, object? existing, JsonSerializer serializer) =>
            throw new NotSupportedException();
    }
}
