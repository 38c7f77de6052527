// Calls every kind of method with Connect's own client, and none of ours. Usage: node official.js URL
import assert from "node:assert/strict";
import { Code, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { Outcome, PlannerService } from "../src/gen/casemate/v1/planner_pb.js";

for (const useBinaryFormat of [false, true]) {
  const transport = createConnectTransport({
    baseUrl: process.argv[2]!,
    httpVersion: "1.1",
    useBinaryFormat,
    jsonOptions: { ignoreUnknownFields: false },
  });
  const client = createClient(PlannerService, transport);
  const episodeId = `official-${useBinaryFormat}`;
  const ask = { episodeId, goal: "BuildArmy", situation: { enemy_defense: "towers" }, planIds: ["heavy_army"] };

  const { decisionId, plan, explanation } = await client.retrieveCase({ ...ask, explain: true }, { timeoutMs: 30_000 });
  assert.deepEqual(plan?.steps[0], { action: "train", args: { unit: "ballista", count: 2 } });
  assert.equal(explanation?.excluded[0]?.planId, "light_army");
  assert.ok((await client.reportOutcome({ decisionId, outcome: Outcome.SUCCEEDED })).waiting);
  const { revisions } = await client.endEpisode({ episodeId, finalReward: useBinaryFormat ? 1 : 0.5 });
  assert.ok(revisions.some(({ caseId }) => caseId === "BuildArmy2"));
  const { cases, revision } = await client.snapshot({});
  assert.ok(revision > 0n && cases.find(({ id }) => id === "BuildArmy2")!.certainty! > 0);
  const { results } = await client.batch({ operations: [{ kind: { case: "endEpisode", value: { episodeId } } }] });
  assert.equal(results[0]?.kind.case, "error");
  await assert.rejects(client.retrieveCase({ ...ask, goal: "BuildArmee" }), { code: Code.InvalidArgument, message: /BuildArmy/ });
  await assert.rejects(client.snapshot({ caseBase: "nowhere" }), { code: Code.NotFound });
  console.log(useBinaryFormat ? "binary ok" : "json ok");
}
