// What a view says before there is anything to show.

import { card, el, note } from "./dom.js";
import { link } from "./place.js";

/** As a Python literal. JSON's escapes in a string mean the same there. */
function python(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, each]) => `${python(name)}: ${python(each)}`).join(", ")}}`;
}

function snippet({ server, situation }, { base, goal }) {
  const settings = [python(`${location.hostname}:${server.port}`), python(base)];
  if (sessionStorage.token) settings.push('token=os.environ["CASEMATE_TOKEN"]');
  // A page that came through a proxy with TLS has its gRPC port behind that too.
  if (server.tls || location.protocol === "https:") settings.push("tls=True");
  else if (sessionStorage.token) settings.push("tls=False");
  return `${sessionStorage.token ? "import os\n\n" : ""}import casemate

with casemate.connect(${settings.join(", ")}) as planner, planner.episode() as match:
    decision = match.retrieve(${python(goal)}, ${python(situation)})  # the features' values
    decision.succeeded()  # or failed()
    match.end(final_reward=1.0)`;
}

let server;

/** What the first example needs: where the server takes calls, and a situation in which a plan is on offer. */
export async function readStart({ call, goal, recording, profile }) {
  if (recording || profile) return {};
  server ??= await fetch("dashboard/server.json").then((response) => response.json()).catch(() => undefined);
  const { example, situations = [] } = await call("ListSituations", { goal });
  return { server, situation: example ?? situations[0] ?? {} };
}

export function howToStart(what, start, context) {
  if (context.recording) return card(what, "Nothing of it had been played when this report was made.");
  if (context.profile) return card(what, `That is for ${context.profile}.`, context.at.profile && note(el("a", link({ profile: "" }), "See everybody's play")));
  return card(
    what,
    `Play against this server, and this page follows as you do.${sessionStorage.token ? " Set CASEMATE_TOKEN to a play token first." : ""}`,
    start.server && el("pre", { tabindex: 0 }, snippet(start, context)),
    start.server && location.protocol === "https:" && !start.server.tls && note("Behind a proxy, use the port on which that takes gRPC calls."),
    note("To see a full page first, run ", el("code", null, "casemate demo --dashboard"), "."),
  );
}
