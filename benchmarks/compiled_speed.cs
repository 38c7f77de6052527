// As compiled_speed.cc. The first round lets the JIT compiler finish.
using System;
using System.Diagnostics;
using CompiledTested;

static class Speed {
    static void Main() {
        const int turns = 2000000;
        string[] actions = { "attack", "block", "dodge", "cast" }, legal = { "slam", "sweep", "counter", "heal", "guard" };
        var opponent = new Opponent(1);
        var situation = new Situation();
        string move = opponent.Choose("Move", situation), result = "";
        opponent.Report(0.1);
        for (int round = 0; round < 2; round++) {
            TimeSpan start = Process.GetCurrentProcess().TotalProcessorTime;
            long before = GC.GetAllocatedBytesForCurrentThread();
            for (int turn = 0; turn < turns; turn++) {
                situation.Set("boss_hp", turn * 37 % 101).Set("player_hp", turn * 53 % 141);
                move = opponent.Choose("Move", situation.Set("last_action", actions[turn / 3 % 4]).Set("last_move", move), legal);
            }
            long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
            result = $"{(Process.GetCurrentProcess().TotalProcessorTime - start).TotalSeconds * 1e9 / turns:F0} ns, {bytes} bytes allocated";
        }
        Console.WriteLine(result);
    }
}
