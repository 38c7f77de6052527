// What a view says before there is anything to show.

import { card, el, note } from "./dom.js";

const EXAMPLE = (goal) => `import casemate

with casemate.connect("HOST:PORT") as planner, planner.episode() as match:
    decision = match.retrieve(${JSON.stringify(goal)}, {})  # the situation: feature values
    decision.succeeded()                                    # or failed()
    match.end(final_reward=1.0)`.replace(/ {3,}#/g, "  #");

export function howToStart(what, { goal, recording, place }) {
  if (recording) return card(what, "Nothing of it had been played when this report was made.");
  if (place().profile) return card(what, "That is for this profile. Clear the Profile box to see everybody's play.");
  return card(
    what,
    "Play against this server, and this page follows as you do. Its gRPC address is in the line that it printed on starting.",
    el("pre", { tabindex: 0 }, EXAMPLE(goal)),
    note("To see a full page first, run ", el("code", null, "casemate demo --dashboard"), "."),
  );
}
