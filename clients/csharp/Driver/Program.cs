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
    var episode = planner.StartEpisode((string?)how["profile"] ?? "", (bool?)how["frozen"] ?? false);
    var game = new Game(episode, new(), new(), new(), new());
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
    var line = new { name = scenario["name"], results, ticks, computed = game.Computed, seconds = clock.Elapsed.TotalSeconds };
    Console.WriteLine(JsonConvert.SerializeObject(line));
}

static async Task<object> MakeAsync(JToken call, Game game)
{
    var (episode, decisions, trees, actions, computed) = game;
    var away = new { error = "UNAVAILABLE" };
    Power? power = call["power"] is { } sides ? new Power((double)sides["own"]!, (double)sides["enemy"]!) : null;
    var (globalReward, caseReward) = ((double?)call["global_reward"], (double?)call["case_reward"]);
    var (goal, agent, situation) = ((string?)call["goal"] ?? "", (string?)call["agent_id"] ?? "", SituationOf(call["situation"]));
    var deep = new DeepFeatures();
    foreach (var (name, value) in SituationOf(call["deep"]))
        deep[name] = () => { computed.Enqueue(name); return value; };
    try
    {
        if ((string?)call["call"] == "advance")
        {
            var tree = trees.GetOrAdd(agent, _ => episode.Pursue(goal, SituationOf(call["args"]), agent, deep));
            foreach (var (name, outcome) in SituationOf(call["finished"]))
                tree.Finish(actions.Last(action => action.Name == name).Id, Enum.Parse<Outcome>($"{outcome}", true));
            if (call["interrupt"] != null) tree.Interrupt();
            var orders = await tree.AdvanceAsync(situation, globalReward, power, (double?)call["time"], SituationOf(call["objects"]));
            foreach (var action in orders.Start) actions.Enqueue(action);
            return new
            {
                start = orders.Start.Select(action => new { action = action.Name, args = action.Args }),
                stop = orders.Stop.Select(id => actions.Single(action => action.Id == id).Name),
                outcome = orders.Outcome.ToString().ToLowerInvariant(),
            };
        }
        if ((string?)call["call"] == "retrieve")
        {
            var decision = decisions[(string?)call["as"] ?? ""] = await episode.RetrieveAsync(
                goal, situation, (string?)call["fallback"], call["plan_ids"]?.ToObject<string[]>(), agent, power, deep: deep);
            return new { plan_id = decision.PlanId, steps = decision.Steps, fallback = decision.IsFallback };
        }
        if ((string?)call["call"] == "end")
            return await episode.EndAsync((double?)call["final_reward"], (bool?)call["truncated"] ?? false) is null ? away : new { };
        var open = decisions[(string)call["decision"]!];
        var receipt = await ((string?)call["outcome"] switch
        {
            "succeeded" => open.SucceededAsync(globalReward, caseReward, power),
            "failed" => open.FailedAsync(globalReward, power),
            "interrupted" => open.InterruptedAsync(globalReward, caseReward, power),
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
        situation[name] = value!.ToString() == "NaN" ? float.NaN : value;
    return situation;
}

record Game(
    Episode Episode, ConcurrentDictionary<string, Decision> Decisions, ConcurrentDictionary<string, PlanTree> Trees,
    ConcurrentQueue<PlanAction> Actions, ConcurrentQueue<string> Computed);

sealed class MainThread : SynchronizationContext
{
    readonly BlockingCollection<Action> posted = new();

    public override void Post(SendOrPostCallback work, object? state) => posted.Add(() => work(state));

    public void RunFrame()
    {
        if (posted.TryTake(out var work, 5)) work();
    }
}
