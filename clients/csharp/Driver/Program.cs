// The scenario driver (see clients/README.md). Usage: Driver pool|engine SCENARIOS
// "engine" runs everything on one thread with a synchronization context, as Unity and Godot do.
using System.Collections.Concurrent;
using System.Diagnostics;
using Casemate;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

var engine = args[0] == "engine" ? new MainThread() : null;
SynchronizationContext.SetSynchronizationContext(engine);
foreach (var scenario in JArray.Parse(File.ReadAllText(args[^1])))
{
    var client = scenario["client"]!;
    using var planner = new Planner((string)client["url"]!, (string)client["case_base"]!, (string)client["token"]!,
                                    TimeSpan.FromSeconds((double)client["timeout"]!));
    var how = scenario["episode"]!;
    var episode = planner.StartEpisode((string?)how["profile"] ?? "", (bool?)how["frozen"] ?? false,
                                       (double?)how["win_rate"], (string?)how["variant"] ?? "");
    var game = new Game(planner, episode);
    var results = new List<object>();
    var (ticks, clock) = (0, Stopwatch.StartNew());
    foreach (var frame in scenario["frames"]!)
    {
        Task<object[]> answers;
        using (engine is null ? planner.Batch() : null)
            answers = Task.WhenAll(frame.Select(call => MakeAsync(call, game)).ToArray());
        for (; !answers.IsCompleted; ticks++)
            if (engine is null) answers.Wait(5);
            else engine.RunFrame();
        results.AddRange(answers.Result);
    }
    if (scenario["end_and_close"] != null) _ = episode.EndAsync(1);
    var line = new { name = scenario["name"], results, ticks, computed = game.Computed, seconds = clock.Elapsed.TotalSeconds };
    Console.WriteLine(JsonConvert.SerializeObject(line));
}

static async Task<object> MakeAsync(JToken call, Game game)
{
    var (episode, decisions, trees, actions, computed) = (game.Episode, game.Decisions, game.Trees, game.Actions, game.Computed);
    var (planIds, baseline, opponentAction) = (call["plan_ids"]?.ToObject<string[]>(), (string?)call["baseline"], (string?)call["opponent_action"]);
    var options = call["options"]?.Select(option => new PlanOption((string)option["id"]!, (string)option["plan"]!, SituationOf(option["features"])));
    var away = new { error = "UNAVAILABLE" };
    Power? power = call["power"] is { } sides ? new Power((double)sides["own"]!, (double)sides["enemy"]!) : null;
    var (globalReward, caseReward) = ((double?)call["global_reward"], (double?)call["case_reward"]);
    var (goal, agent, situation) = ((string?)call["goal"] ?? "", (string?)call["agent_id"] ?? "", SituationOf(call["situation"]));
    var deep = new DeepFeatures();
    foreach (var (name, value) in SituationOf(call["deep"]))
        deep[name] = () => { computed.Enqueue(name); return value; };
    try
    {
        if ((string?)call["call"] == "export_profile")
        {
            game.Exported = await game.Planner.ExportProfileAsync((string)call["profile"]!);
            return new { };
        }
        if ((string?)call["call"] == "import_profile")
            return new { profile = await game.Planner.ImportProfileAsync(game.Exported, (string)call["profile"]!) };
        if ((string?)call["call"] == "advance")
        {
            var tree = trees.GetOrAdd(agent, _ => episode.Pursue(goal, SituationOf(call["args"]), agent, deep));
            foreach (var (name, outcome) in SituationOf(call["finished"]))
                tree.Finish(actions.Last(action => action.Name == name).Id, Enum.Parse<Outcome>($"{outcome}", true), null, opponentAction);
            if (call["interrupt"] != null) tree.Interrupt();
            var orders = await tree.AdvanceAsync(situation, globalReward, power, (double?)call["time"], SituationOf(call["objects"]), planIds, baseline);
            foreach (var action in orders.Start) actions.Enqueue(action);
            return new
            {
                start = orders.Start.Select(action => new { action = action.Name, args = action.Args }),
                stop = orders.Stop.Select(id => actions.Single(action => action.Id == id).Name),
                outcome = orders.Outcome.ToString().ToLowerInvariant(),
            };
        }
        if (goal != "")
        {
            var decision = decisions[(string?)call["as"] ?? ""] = await ((string?)call["call"] == "observe"
                ? episode.ObserveAsync(goal, situation, (string)call["choice"]!, planIds, options, (double?)call["probability"], agent, power)
                : episode.RetrieveAsync(goal, situation, (string?)call["fallback"], planIds, agent, power, deep: deep, options: options,
                                        baseline: baseline, opponent: call["opponent"] is null ? null : StandIn));
            return new
            {
                plan_id = decision.PlanId, option_id = decision.OptionId, probability = decision.Probability,
                steps = decision.Steps, fallback = decision.IsFallback,
            };
        }
        if ((string?)call["call"] == "end")
            return await episode.EndAsync((double?)call["final_reward"], (bool?)call["truncated"] ?? false) is null ? away : new { };
        var open = decisions[(string)call["decision"]!];
        var receipt = await ((string?)call["outcome"] switch
        {
            "succeeded" => open.SucceededAsync(globalReward, caseReward, power, opponentAction),
            "failed" => open.FailedAsync(globalReward, power, opponentAction),
            "interrupted" => open.InterruptedAsync(globalReward, caseReward, power, opponentAction),
            _ => open.CancelledAsync(),
        });
        return receipt is null ? away : new { duplicate = (bool?)receipt["duplicate"] ?? false };
    }
    catch (CasemateException error)
    {
        return new { error = error.Code, message = error.Message };
    }
}

static Situation SituationOf(JToken? features)
{
    var situation = new Situation();
    foreach (var (name, value) in (JObject?)features ?? new())
        situation[name] = value!.ToString() == "NaN" ? float.NaN
            : name == "at" ? new Vector2 { x = (float)value[0]!, y = (float)value[1]! } : value;
    return situation;
}

static string StandIn(string goal, Situation situation, IReadOnlyList<string>? planIds) =>
    planIds?.Last() ?? $"{goal}:{situation["enemy_defense"]}";

// Like Unity's, whose properties send Json.NET round in a loop.
struct Vector2
{
    public float x, y;
    public Vector2 normalized => this;
}

sealed class Game(Planner planner, Episode episode)
{
    public readonly Planner Planner = planner;
    public readonly Episode Episode = episode;
    public readonly ConcurrentDictionary<string, Decision> Decisions = new();
    public readonly ConcurrentDictionary<string, PlanTree> Trees = new();
    public readonly ConcurrentQueue<PlanAction> Actions = new();
    public readonly ConcurrentQueue<string> Computed = new();
    public string Exported = "";
}

sealed class MainThread : SynchronizationContext
{
    readonly BlockingCollection<Action> posted = new();

    public override void Post(SendOrPostCallback work, object? state) => posted.Add(() => work(state));

    public void RunFrame()
    {
        if (posted.TryTake(out var work, 5)) work();
    }
}
