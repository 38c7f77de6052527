// Makes planners and destroys them, just after an answer or with a call under way. Usage: churn ADDRESS COUNT
#include <iostream>
#include <thread>

// As in a file of an Unreal project, which defines these first.
#define check(expression) { if (!(expression)) std::abort(); }
#define verify(expression) { if (!(expression)) std::abort(); }
#include <casemate/planner.h>

int main(int argc, char** argv) {
  verify(argc == 3);
  check(casemate::Value(std::vector<float>{1, 2}).proto.list_value().values_size() == 2);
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
