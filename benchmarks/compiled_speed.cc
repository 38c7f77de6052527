// The CPU time of the compiled boss's turn, less its report, and how often it allocates.
#include <cstdio>
#include <ctime>

#include "compiled.h"

static long allocations = 0;
void* operator new(std::size_t size) { allocations++; return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

int main() {
  constexpr int turns = 2000000;
  const std::string_view actions[] = {"attack", "block", "dodge", "cast"};
  const std::string_view legal[] = {"slam", "sweep", "counter", "heal", "guard"};
  compiled_tested::Opponent opponent(1);
  compiled_tested::Situation situation;
  std::string_view move = opponent.choose("Move", situation);
  opponent.report(0.1);
  long before = allocations;
  std::clock_t start = std::clock();
  for (int turn = 0; turn < turns; turn++) {
    situation.set("boss_hp", turn * 37 % 101).set("player_hp", turn * 53 % 141);
    move = opponent.choose("Move", situation.set("last_action", actions[turn / 3 % 4]).set("last_move", move), legal);
  }
  std::printf("%.0f ns, %ld allocations\n", 1e9 * double(std::clock() - start) / CLOCKS_PER_SEC / turns, allocations - before);
}
