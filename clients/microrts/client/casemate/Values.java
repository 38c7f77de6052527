package casemate;

import com.google.protobuf.ListValue;
import com.google.protobuf.NullValue;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import java.lang.reflect.Array;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/** Converts between protobuf's Struct and plain maps, lists, strings, numbers and booleans. */
public final class Values {
    private static final double LARGEST_EXACT = 0x1p53;

    private Values() {}

    /** An enum becomes its name. */
    public static Struct toStruct(Map<?, ?> fields) {
        Struct.Builder struct = Struct.newBuilder();
        fields.forEach((name, value) -> struct.putFields(name.toString(), toValue(name, value)));
        return struct.build();
    }

    /** A whole number becomes a Long, and any other a Double. */
    public static Map<String, Object> toMap(Struct struct) {
        Map<String, Object> fields = new LinkedHashMap<>();
        struct.getFieldsMap().forEach((name, value) -> fields.put(name, toPlain(value)));
        return fields;
    }

    static Value toValue(Object name, Object plain) {
        Value.Builder value = Value.newBuilder();
        if (plain == null) {
            value.setNullValue(NullValue.NULL_VALUE);
        } else if (plain instanceof Boolean truth) {
            value.setBoolValue(truth);
        } else if (plain instanceof Number number) {
            value.setNumberValue(number.doubleValue());
        } else if (plain instanceof CharSequence text) {
            value.setStringValue(text.toString());
        } else if (plain instanceof Enum<?> constant) {
            value.setStringValue(constant.name());
        } else if (plain instanceof Map<?, ?> fields) {
            value.setStructValue(toStruct(fields));
        } else if (plain instanceof Collection<?> items) {
            ListValue.Builder list = value.getListValueBuilder();
            items.forEach(item -> list.addValues(toValue(name, item)));
        } else if (plain.getClass().isArray()) {
            ListValue.Builder list = value.getListValueBuilder();
            for (int i = 0; i < Array.getLength(plain); i++) {
                list.addValues(toValue(name, Array.get(plain, i)));
            }
        } else {
            throw new IllegalArgumentException(name + " is a " + plain.getClass().getSimpleName()
                    + "; use a number, string, boolean, enum, array, collection or map");
        }
        return value.build();
    }

    private static Object toPlain(Value value) {
        return switch (value.getKindCase()) {
            case BOOL_VALUE -> value.getBoolValue();
            case NUMBER_VALUE -> wholeIfExact(value.getNumberValue());
            case STRING_VALUE -> value.getStringValue();
            case STRUCT_VALUE -> toMap(value.getStructValue());
            case LIST_VALUE -> value.getListValue().getValuesList().stream().map(Values::toPlain).toList();
            case NULL_VALUE, KIND_NOT_SET -> null;
        };
    }

    private static Number wholeIfExact(double number) {
        if (number == Math.rint(number) && Math.abs(number) <= LARGEST_EXACT) {
            return (long) number;
        }
        return number;
    }
}
