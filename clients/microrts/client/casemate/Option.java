package casemate;

import java.util.Map;

/**
 * Something to choose that exists only at run time, such as a card in hand or a target.
 *
 * @param id unique among one retrieval's options
 * @param plan may be empty if the goal has only one
 * @param features laid over the situation
 */
public record Option(String id, String plan, Map<String, ?> features) {}
