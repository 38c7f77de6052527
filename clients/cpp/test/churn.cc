// Makes planners and destroys them, just after an answer or with a call under way. Usage: churn ADDRESS COUNT
#include <casemate/planner.h>

#include <iostream>
#include <thread>

int main(int, char** argv) {
  int answered = 0;
  for (int round = 0; round < std::stoi(argv[2]); ++round) {
    casemate::Planner planner({argv[1], "", "", std::chrono::seconds(60)});
    planner.StartEpisode({"", true}).Retrieve("BuildArmy", {}, {}, [&](const casemate::Error& error, auto) {
      if (error) std::cerr << error.message << "\n";
      else ++answered;
    });
    planner.Update();
    if (round % 2) planner.Wait();
    else std::this_thread::sleep_for(std::chrono::microseconds(round % 500));
  }
  std::cout << answered << "\n";
}
