// As driver.py. It also refuses a choice that allocates.
#include <cstdio>
#include <fstream>
#include <limits>
#include <sstream>

// Engines define macros such as these.
#define TEXT(text) 0
#define check(condition) 0
#define near
#define MISSING
#include "compiled.h"

using namespace compiled_tested;

static long allocations = 0;
void* operator new(std::size_t size) { allocations++; return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

struct Value {
  char kind;
  double number = std::numeric_limits<double>::quiet_NaN();
  std::string text;

  explicit Value(const std::string& token) : kind(token[0]) {
    long long mantissa;
    int power;
    if (std::sscanf(token.c_str(), "n%lldp%d", &mantissa, &power) == 2) number = std::ldexp(double(mantissa), power);
    if (kind == 'b') number = token == "b1";
    for (std::size_t at = 1; kind == 't' && at < token.size(); at += 2) text += char(std::stoi(token.substr(at, 2), nullptr, 16));
  }
};

int main() {
  Opponent opponent;
  Situation features;
  Options options;
  std::ifstream calls("calls.txt");
  for (std::string line; std::getline(calls, line);) {
    std::istringstream tokens(line);
    std::string call, result;
    std::vector<Value> given;
    tokens >> call;
    for (std::string token; tokens >> token;) given.emplace_back(token);
    std::vector<std::string> texts;
    std::vector<double> numbers;
    for (std::size_t at = call == "set" ? 2 : 3; at < given.size(); at++) {
      given[at].kind == 't' ? texts.push_back(given[at].text) : numbers.push_back(given[at].number);
    }
    try {
      if (call == "new") opponent = Opponent(std::int64_t(given[0].number), given[1].number);
      if (call == "set") {
        const std::string& name = given[0].text;
        if (given[1].number != 0) texts.empty() ? features.set(name, numbers) : features.set(name, texts);
        else if (given[2].kind == 'b') features.set(name, numbers[0] != 0);
        else texts.empty() ? features.set(name, numbers[0]) : features.set(name, texts[0]);
      }
      if (call == "option") options.add(given[0].text, given[1].text, features);
      if (call == "choose") {
        long before = allocations;
        const std::string& goal = given[0].text;
        const Options* offered = given[2].number != 0 ? &options : nullptr;
        std::string_view plan_id = given[1].number != 0 ? opponent.choose(goal, features, texts, offered)
                                   : offered            ? opponent.choose(goal, features, options)
                                                        : opponent.choose(goal, features);
        result = allocations != before ? "allocated" : std::string(plan_id) + "|" + std::string(opponent.option_id());
      }
      if (call == "report") opponent.report(given[0].number);
      if (call == "end") opponent.end(given[0].number);
      if (call == "reload") opponent = Opponent::load(result = opponent.save());
      if (call == "load") opponent = Opponent::load(given[0].text);
      if (call == "step") {
        const Data& step = Opponent::steps(given[0].text).items[std::size_t(given[1].number)];
        result = std::string(step["action"].text) + "|" + std::string(step["args"][given[2].text].items[1].text) + "|" +
                 std::to_string(int(step["args"]["count"].number * 4));
      }
    } catch (const std::invalid_argument& error) {
      result = std::string("!") + error.what();
    }
    if (call == "option" || call == "choose") features.clear();
    if (call == "choose") options.clear();
    std::printf("=");
    for (char byte : result) std::printf("%02x", static_cast<unsigned char>(byte));
    std::printf("\n");
  }
}
