// Plays thirty matches against towers, which only the heavy army can break.
// Usage: dotnet run --project Example [URL]
using Casemate;

using var planner = new Planner(args.FirstOrDefault("http://127.0.0.1:8050"), "wargus", timeout: TimeSpan.FromSeconds(10));
var towers = new Situation { ["enemy_defense"] = "towers" };
var armies = new Dictionary<string, Situation>
{
    ["light_army"] = new() { ["enemy_defense"] = "towers", ["footmen"] = 15, ["archers"] = 5 },
    ["heavy_army"] = new() { ["enemy_defense"] = "towers", ["ballistas"] = 2, ["knights"] = 6 },
};

for (var round = 1; round <= 30; round++)
{
    var match = planner.StartEpisode();
    var build = await match.RetrieveAsync("BuildArmy", towers);
    await build.SucceededAsync();
    var attack = await match.RetrieveAsync("Attack", armies[build.PlanId]);
    var won = attack.PlanId == "heavy_attack";
    await (won ? attack.SucceededAsync() : attack.FailedAsync());
    await match.EndAsync(finalReward: won ? 1 : -1);
    Console.WriteLine($"match {round}: {build.PlanId} {(won ? "won" : "lost")}");
}

var best = await planner.StartEpisode(frozen: true).RetrieveAsync("BuildArmy", towers);
Console.WriteLine($"learned: {best.PlanId}");
