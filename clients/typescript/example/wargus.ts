// Plays thirty matches against towers, which only the heavy army can break.
// Usage: node build/example/wargus.js [URL]
import { connect } from "@casemate/client";

const planner = connect(process.argv[2], { caseBase: "wargus", timeoutMs: 10_000 });
const towers = { enemy_defense: "towers" };
const armies: Record<string, Record<string, number>> = {
  light_army: { footmen: 15, archers: 5 },
  heavy_army: { ballistas: 2, knights: 6 },
};

for (let round = 1; round <= 30; round++) {
  const match = planner.episode();
  const build = await match.retrieve("BuildArmy", towers);
  await build.succeeded();
  const attack = await match.retrieve("Attack", { ...towers, ...armies[build.planId] });
  const won = attack.planId === "heavy_attack";
  await Promise.all([won ? attack.succeeded() : attack.failed(), match.end({ finalReward: won ? 1 : -1 })]);
  console.log(`match ${round}: ${build.planId} ${won ? "won" : "lost"}`);
}

const best = await planner.episode({ frozen: true }).retrieve("BuildArmy", towers);
console.log(`learned: ${best.planId}`);
