import ai.PassiveAI;
import casemate.Planner;
import casemate.microrts.CasemateBot;
import casemate.microrts.Match;
import com.google.gson.Gson;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import rts.GameState;
import rts.units.UnitTypeTable;

/** Plays in real time against a server that takes connections and never answers. */
public final class SilentServer {
    public static void main(String[] args) throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
                Planner planner = Planner.at("127.0.0.1:" + silent.getLocalPort()).timeout(Duration.ofSeconds(3)).connect()) {
            UnitTypeTable types = new UnitTypeTable();
            GameState game = Match.load(Path.of(args[0]), types);
            CasemateBot bot = new CasemateBot(types, planner, new CasemateBot.Options("", false, List.of(), false));
            Match.play(game, bot, new PassiveAI(types), 3000, now -> {
                if (bot.choices().isEmpty()) {
                    LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
                }
            });
            System.out.println(new Gson().toJson(Map.of(
                    "cycles_before_the_fallback", bot.choices().get(0).cycle(),
                    "plans", bot.choices().stream().map(CasemateBot.Choice::plan).distinct().toList(),
                    "units", game.getUnits().stream().filter(unit -> unit.getPlayer() == 0).count())));
        }
    }
}
