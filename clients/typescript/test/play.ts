// The scenario driver (see clients/README.md). It runs in Node and in a page.
import { Code, ConnectError, type Decision, type Episode, type Planner, type PlannerOptions } from "../src/index.js";

type Json = any;

export async function play(scenario: Json, connect: (url: string, options: PlannerOptions) => Planner) {
  const { url, case_base: caseBase, token, timeout } = scenario.client;
  const episode = connect(url, { caseBase, token, timeoutMs: timeout * 1000 }).episode(scenario.episode);
  const decisions = new Map<string, Decision>();
  const results = [];
  let ticks = 0;
  const loop = setInterval(() => ticks++, 5);
  const start = performance.now();
  for (const frame of scenario.frames) {
    results.push(...(await Promise.all(frame.map((call: Json) => make(call, episode, decisions).catch(describe)))));
  }
  clearInterval(loop);
  return JSON.stringify({ name: scenario.name, results, ticks, seconds: (performance.now() - start) / 1000 });
}

async function make(call: Json, episode: Episode, decisions: Map<string, Decision>): Promise<object> {
  const away = { error: "UNAVAILABLE" };
  const features = Object.entries(call.situation ?? {}).map(([name, value]) => [name, value === "NaN" ? NaN : value]);
  const situation = Object.fromEntries(features);
  const { fallback, power, plan_ids: planIds, agent_id: agentId } = call;
  if (call.call === "retrieve") {
    const decision = await episode.retrieve(call.goal, situation, { fallback, power, planIds, agentId });
    decisions.set(call.as, decision);
    return { plan_id: decision.planId, steps: decision.steps, fallback: decision.isFallback };
  }
  if (call.call === "report") {
    const rewards = { globalReward: call.global_reward, caseReward: call.case_reward, power };
    const receipt = await decisions.get(call.decision)![call.outcome as "succeeded"](rewards);
    return receipt ? { duplicate: receipt.duplicate } : away;
  }
  return (await episode.end({ finalReward: call.final_reward, truncated: call.truncated })) ? {} : away;
}

function describe(error: unknown) {
  if (!(error instanceof ConnectError)) throw error;
  return { error: Code[error.code].replace(/(.)([A-Z])/g, "$1_$2").toUpperCase(), message: error.rawMessage };
}
