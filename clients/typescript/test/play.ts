// The scenario driver (see clients/README.md). It runs in Node and in a page.
import { Code, ConnectError, Outcome } from "../src/index.js";
import type { Decision, Episode, Planner, PlannerOptions, Tree } from "../src/index.js";

type Json = any;

interface Game {
  planner: Planner;
  exported: string;
  episode: Episode;
  decisions: Map<string, Decision>;
  trees: Map<string, Tree>;
  /** The name of each action that was started, by id. */
  actions: Map<string, string>;
  computed: string[];
}

export async function play(scenario: Json, connect: (url: string, options: PlannerOptions) => Planner) {
  const { url, case_base: caseBase, token, timeout } = scenario.client;
  const planner = connect(url, { caseBase, token, timeoutMs: timeout * 1000 });
  const { win_rate: winRate, ...how } = scenario.episode;
  const episode = planner.episode({ ...how, winRate });
  const game: Game = { planner, exported: "", episode, decisions: new Map(), trees: new Map(), actions: new Map(), computed: [] };
  const results = [];
  let ticks = 0;
  const loop = setInterval(() => ticks++, 5);
  const start = performance.now();
  for (const frame of scenario.frames) {
    results.push(...(await Promise.all(frame.map((call: Json) => make(call, game).catch(describe)))));
  }
  if (scenario.end_and_close) await episode.end({ finalReward: 1 });
  clearInterval(loop);
  const seconds = (performance.now() - start) / 1000;
  return JSON.stringify({ name: scenario.name, results, ticks, seconds, computed: game.computed });
}

const standIn = {
  choose: (goal: string, situation: Json, planIds?: string[]) => planIds?.at(-1) ?? `${goal}:${situation.enemy_defense}`,
};

async function make(call: Json, game: Game): Promise<object> {
  const { planner, episode, decisions, trees, actions, computed } = game;
  if (call.call === "export_profile") {
    game.exported = await planner.exportProfile(call.profile);
    return {};
  }
  if (call.call === "import_profile") return { profile: (await planner.importProfile(game.exported, call.profile)).name };
  const away = { error: "UNAVAILABLE" };
  const features = Object.entries(call.situation ?? {}).map(([name, value]) => [name, value === "NaN" ? NaN : value]);
  const situation = Object.fromEntries(features);
  const { baseline, options, power, plan_ids: planIds, agent_id: agentId, opponent_action: opponentAction } = call;
  const fallback = call.opponent ? standIn : call.fallback;
  const callbacks = Object.keys(call.deep ?? {}).map((name) => [name, () => (computed.push(name), call.deep[name])]);
  const deep = Object.fromEntries(callbacks);
  if (call.call === "advance") {
    const tree = trees.get(agentId) ?? episode.pursue(call.goal, { args: call.args, agentId, deep });
    trees.set(agentId, tree);
    for (const [name, outcome] of Object.entries<string>(call.finished ?? {})) {
      const [id] = [...actions].filter(([, action]) => action === name).at(-1)!;
      tree.finish(id, Outcome[outcome.toUpperCase() as "FAILED"], undefined, opponentAction);
    }
    if (call.interrupt) tree.interrupt();
    const tick = { globalReward: call.global_reward, power, time: call.time, objects: call.objects, planIds, baseline };
    const { start, stop, outcome } = await tree.advance(situation, tick);
    for (const { id, action } of start) actions.set(id, action);
    return {
      start: start.map(({ action, args = {} }) => ({ action, args })),
      stop: stop.map((id) => actions.get(id)),
      outcome: Outcome[outcome].toLowerCase(),
    };
  }
  if (call.goal) {
    const offer = { power, planIds, options, agentId };
    const decision = await (call.call === "observe"
      ? episode.observe(call.goal, situation, call.choice, { ...offer, probability: call.probability })
      : episode.retrieve(call.goal, situation, { ...offer, baseline, fallback, deep }));
    decisions.set(call.as, decision);
    const { planId, optionId, probability, steps, isFallback } = decision;
    return { plan_id: planId, option_id: optionId, probability, steps, fallback: isFallback };
  }
  if (call.call === "report") {
    const rewards = { globalReward: call.global_reward, caseReward: call.case_reward, power, opponentAction };
    const receipt = await decisions.get(call.decision)![call.outcome as "succeeded"](rewards);
    return receipt ? { duplicate: receipt.duplicate } : away;
  }
  return (await episode.end({ finalReward: call.final_reward, truncated: call.truncated })) ? {} : away;
}

function describe(error: unknown) {
  if (!(error instanceof ConnectError)) throw error;
  return { error: Code[error.code].replace(/(.)([A-Z])/g, "$1_$2").toUpperCase(), message: error.rawMessage };
}
