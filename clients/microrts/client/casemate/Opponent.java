package casemate;

import java.util.List;
import java.util.Map;

/** Chooses a plan without a server, as a game's own AI does. It runs on the client's thread. */
@FunctionalInterface
public interface Opponent {
    /** A plan's id, or null for none. If {@code planIds} is null, any plan will do. */
    String choose(String goal, Map<String, Object> situation, List<String> planIds);
}
