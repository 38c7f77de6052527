package casemate.microrts;

import ai.core.AI;
import java.util.List;
import java.util.Map;
import rts.units.UnitTypeTable;

/** Turns a plan's steps, or a bot's name, into something that plays. */
public final class Scripts {
    private static final Map<String, String> COMPETITION_BOTS =
            Map.of("CoacAI", "ai.coac.CoacAI", "mayari", "mayariBot.mayari");

    private Scripts() {}

    /** A plan is one step: {@code script} names one of the engine's, and {@code build} is a {@link BuildOrder}. */
    public static AI forPlan(List<Map<String, Object>> steps, UnitTypeTable types) {
        if (steps.size() == 1 && steps.get(0).get("args") instanceof Map<?, ?> args) {
            Object action = steps.get(0).get("action");
            if ("script".equals(action)) {
                return engineScript(String.valueOf(args.get("name")), types);
            }
            if ("build".equals(action)) {
                return new Commander(BuildOrder.parse(args, types), types);
            }
        }
        throw new IllegalArgumentException("a microRTS plan is one `script` or `build` step with args, not " + steps);
    }

    /** One of the engine's scripts, CoacAI or mayari. */
    public static AI opponent(String name, UnitTypeTable types) {
        return COMPETITION_BOTS.containsKey(name) ? create(COMPETITION_BOTS.get(name), types) : engineScript(name, types);
    }

    private static AI engineScript(String name, UnitTypeTable types) {
        return create("ai.abstraction." + name, types);
    }

    private static AI create(String className, UnitTypeTable types) {
        try {
            return Class.forName(className).asSubclass(AI.class).getConstructor(UnitTypeTable.class).newInstance(types);
        } catch (ReflectiveOperationException | ClassCastException error) {
            throw new IllegalArgumentException("the engine has no script " + className, error);
        }
    }
}
