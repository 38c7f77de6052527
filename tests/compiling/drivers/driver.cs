// As driver.py. It also refuses a choice that allocates.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Text;
using CompiledTested;

static class Driver {
    static object Value(string token) {
        string[] parts = token.Substring(1).Split('p');
        if (token[0] == 'n') return parts.Length == 2 ? Math.ScaleB(long.Parse(parts[0]), int.Parse(parts[1])) : double.NaN;
        return token[0] == 'b' ? (object)(token == "b1") : Encoding.UTF8.GetString(Convert.FromHexString(parts[0]));
    }

    static void Main() {
        var calls = File.ReadLines("calls.txt").Select(line => line.Split(' '))
            .Select(tokens => (tokens[0], tokens.Skip(1).Select(Value).ToArray())).ToList();
        // Swedish has a minus sign of its own.
        CultureInfo.CurrentCulture = new CultureInfo("") { NumberFormat = { NegativeSign = "\u2212" } };
        var opponent = new Opponent();
        var features = new Dictionary<string, object>();
        var options = new List<(string Id, string Plan, Dictionary<string, object> Features)>();
        int choices = 0;
        foreach (var (call, given) in calls) {
            string result = "";
            try {
                if (call == "new") opponent = new Opponent((long)(double)given[0], (double)given[1]);
                if (call == "set") features[(string)given[0]] = (bool)given[1] ? given.Skip(2).ToArray() : given[2];
                if (call == "option") options.Add(((string)given[0], (string)given[1], features));
                if (call == "choose") {
                    var situation = new Situation(features);
                    var planIds = (bool)given[1] ? given.Skip(3).Cast<string>().ToList() : null;
                    var offered = options.Select(each => new Option(each.Id, each.Plan, new Situation(each.Features))).ToList();
                    long before = GC.GetAllocatedBytesForCurrentThread();
                    string planId = opponent.Choose((string)given[0], situation, planIds, (bool)given[2] ? offered : null);
                    bool allocated = GC.GetAllocatedBytesForCurrentThread() != before;
                    // The first choice runs the static constructors.
                    result = allocated && choices > 0 ? "allocated" : planId + "|" + opponent.OptionId;
                    choices++;
                }
                if (call == "report") opponent.Report((double)given[0]);
                if (call == "end") opponent.End((double)given[0]);
                if (call == "reload") opponent = Opponent.Load(result = opponent.Save());
                if (call == "load") opponent = Opponent.Load((string)given[0]);
                if (call == "step") {
                    Data step = Opponent.Steps((string)given[0])[(int)(double)given[1]];
                    result = $"{step["action"].Text}|{step["args"][(string)given[2]][1].Text}|{step["args"]["count"].Number * 4}";
                }
            } catch (ArgumentException error) {
                result = "!" + error.Message;
            }
            if (call == "option" || call == "choose") features = new Dictionary<string, object>();
            if (call == "choose") options.Clear();
            Console.WriteLine("=" + Convert.ToHexString(Encoding.UTF8.GetBytes(result)));
        }
    }
}
