// The scenario driver (see clients/README.md). It runs in Node and in a page.
import { Code, ConnectError, Outcome } from "../src/index.js";
import type { Decision, Episode, Planner, PlannerOptions, Tree } from "../src/index.js";

type Json = any;

interface Game {
  episode: Episode;
  decisions: Map<string, Decision>;
  trees: Map<string, Tree>;
  /** The name of each action that was started, by id. */
  actions: Map<string, string>;
  computed: string[];
}

export async function play(scenario: Json, connect: (url: string, options: PlannerOptions) => Planner) {
  const { url, case_base: caseBase, token, timeout } = scenario.client;
  const episode = connect(url, { caseBase, token, timeoutMs: timeout * 1000 }).episode(scenario.episode);
  const game: Game = { episode, decisions: new Map(), trees: new Map(), actions: new Map(), computed: [] };
  const results = [];
  let ticks = 0;
  const loop = setInterval(() => ticks++, 5);
  const start = performance.now();
  for (const frame of scenario.frames) {
    results.push(...(await Promise.all(frame.map((call: Json) => make(call, game).catch(describe)))));
  }
  clearInterval(loop);
  const seconds = (performance.now() - start) / 1000;
  return JSON.stringify({ name: scenario.name, results, ticks, seconds, computed: game.computed });
}

async function make(call: Json, { episode, decisions, trees, actions, computed }: Game): Promise<object> {
  const away = { error: "UNAVAILABLE" };
  const features = Object.entries(call.situation ?? {}).map(([name, value]) => [name, value === "NaN" ? NaN : value]);
  const situation = Object.fromEntries(features);
  const { fallback, power, plan_ids: planIds, agent_id: agentId } = call;
  const callbacks = Object.keys(call.deep ?? {}).map((name) => [name, () => (computed.push(name), call.deep[name])]);
  const deep = Object.fromEntries(callbacks);
  if (call.call === "advance") {
    const tree = trees.get(agentId) ?? episode.pursue(call.goal, { args: call.args, agentId, deep });
    trees.set(agentId, tree);
    for (const [name, outcome] of Object.entries<string>(call.finished ?? {})) {
      const [id] = [...actions].filter(([, action]) => action === name).at(-1)!;
      tree.finish(id, Outcome[outcome.toUpperCase() as "FAILED"]);
    }
    if (call.interrupt) tree.interrupt();
    const tick = { globalReward: call.global_reward, power, time: call.time, objects: call.objects };
    const { start, stop, outcome } = await tree.advance(situation, tick);
    for (const { id, action } of start) actions.set(id, action);
    return {
      start: start.map(({ action, args = {} }) => ({ action, args })),
      stop: stop.map((id) => actions.get(id)),
      outcome: Outcome[outcome].toLowerCase(),
    };
  }
  if (call.call === "retrieve") {
    const decision = await episode.retrieve(call.goal, situation, { fallback, power, planIds, agentId, deep });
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
