// Plays thirty matches against towers, which only the heavy army can break.
// Usage: wargus [HOST:PORT]
#include <casemate/planner.h>

#include <cstdlib>
#include <iostream>
#include <thread>

using casemate::Decision;
using casemate::Error;

void Check(const Error& error) {
  if (!error) return;
  std::cerr << error.code << ": " << error.message << "\n";
  std::exit(1);
}

int main(int argc, char** argv) {
  casemate::Options options;
  if (argc > 1) options.address = argv[1];
  options.case_base = "wargus";
  options.timeout = std::chrono::seconds(10);
  options.on_error = Check;
  casemate::Planner planner(options);
  const casemate::Situation towers = {{"enemy_defense", "towers"}};

  for (int round = 1; round <= 30; ++round) {
    const casemate::Episode match = planner.StartEpisode();
    bool over = false;
    match.Retrieve("BuildArmy", towers, {}, [&](const Error& error, Decision build) {
      Check(error);
      casemate::Situation army = towers;
      if (build.plan_id() == "heavy_army") army.insert({{"ballistas", 2}, {"knights", 6}});
      else army.insert({{"footmen", 15}, {"archers", 5}});
      build.Succeeded();
      match.Retrieve("Attack", army, {}, [&, build](const Error& error, Decision attack) {
        Check(error);
        const bool won = attack.plan_id() == "heavy_attack";
        won ? attack.Succeeded() : attack.Failed();
        match.End({won ? 1 : -1});
        std::cout << "match " << round << ": " << build.plan_id() << (won ? " won\n" : " lost\n");
        over = true;
      });
    });
    while (!over) {  // The game's loop.
      planner.Update();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  casemate::EpisodeOptions exam;
  exam.frozen = true;
  planner.StartEpisode(exam).Retrieve("BuildArmy", towers, {}, [](const Error& error, Decision best) {
    Check(error);
    std::cout << "learned: " << best.plan_id() << "\n";
  });
  planner.Wait();
}
