// What a view says before there is anything to show.

import { card, el, note } from "./dom.js";

const example = (goal, base) => `import casemate

with casemate.connect("HOST:PORT", ${JSON.stringify(base)}) as planner, planner.episode() as match:
    decision = match.retrieve(${JSON.stringify(goal)}, {})  # the situation: feature values
    decision.succeeded()  # or failed()
    match.end(final_reward=1.0)`;

export function howToStart(what, { base, goal, recording, place }) {
  if (recording) return card(what, "Nothing of it had been played when this report was made.");
  if (place().profile) return card(what, "That is for this profile. Clear the Profile box to see everybody's play.");
  return card(
    what,
    "Play against this server, and this page follows as you do. HOST:PORT is the gRPC address that it printed on starting: localhost:50051 by default.",
    el("pre", { tabindex: 0 }, example(goal, base)),
    note("To see a full page first, run ", el("code", null, "casemate demo --dashboard"), "."),
  );
}
