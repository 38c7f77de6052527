// Falls back on the compiled opponent, as the manual shows. Argument: a URL where nothing listens.
using System;
using Casemate;

using var planner = new Planner(args[0], timeout: TimeSpan.FromSeconds(0.2));
var boss = new CompiledTested.Opponent();
var match = planner.StartEpisode();
var situation = new Situation { ["stance"] = Stance.lunge, ["at"] = new Vector2 { x = 1, y = 2 }, ["hp"] = 10 };
foreach (var asked in new[] { "Guard", "Act", "Act" })
{
    var decision = await match.RetrieveAsync(
        asked, situation, opponent: (goal, seen, ids) => boss.Choose(goal, new CompiledTested.Situation(seen), ids));
    Console.WriteLine(decision.PlanId);
}

enum Stance { wait, lunge }

struct Vector2
{
    public float x, y;
}
