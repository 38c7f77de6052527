// The scenario driver (see clients/README.md). Usage: driver SCENARIOS
#include <casemate/planner.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

using namespace casemate;
using nlohmann::json;
using Clock = std::chrono::steady_clock;
using Finish = std::function<void(const Error&, json)>;

json ToJson(const google::protobuf::Message& message) {
  std::string text;
  return google::protobuf::util::MessageToJsonString(message, &text).ok() ? json::parse(text) : json();
}

Value ValueOf(const json& value) {
  if (value == "NaN") return NAN;
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  Situation fields;
  if (value.is_object()) {
    for (const auto& [name, field] : value.items()) fields[name] = ValueOf(field);
    return Value::Map(fields);
  }
  std::vector<Value> items;
  for (const json& item : value) items.push_back(ValueOf(item));
  return Value::List(items);
}

Situation SituationOf(const json& call, const char* key) {
  Situation situation;
  const json features = call.value(key, json::object());
  for (const auto& [name, value] : features.items()) situation[name] = ValueOf(value);
  return situation;
}

std::optional<double> NumberOf(const json& call, const char* key) {
  return call.contains(key) ? std::optional(call[key].get<double>()) : std::nullopt;
}

std::optional<Power> PowerOf(const json& call) {
  if (!call.contains("power")) return std::nullopt;
  return Power{call["power"]["own"], call["power"]["enemy"]};
}

Offered<std::string> PlansOf(const json& call) {
  if (!call.contains("plan_ids")) return {};
  return call["plan_ids"].get<std::vector<std::string>>();
}

Offered<Option> OptionsOf(const json& call) {
  if (!call.contains("options")) return {};
  std::vector<Option> options;
  for (const json& option : call["options"]) options.push_back({option["id"], option["plan"], SituationOf(option, "features")});
  return options;
}

std::string StandIn(const std::string& goal, const Situation& situation, const std::vector<std::string>& plan_ids) {
  return plan_ids.empty() ? goal + ":" + situation.at("enemy_defense").proto.string_value() : plan_ids.back();
}

struct Game {
  Planner& planner;
  Episode episode;
  std::map<std::string, Decision> decisions{};
  std::map<std::string, Tree> trees{};
  std::map<std::string, std::string> action_ids{}, action_names{};
  std::vector<std::string> computed{};
  std::string exported{};
};

void Advance(const json& call, Game& game, const Deep& deep, Finish finish) {
  const std::string agent = call.value("agent_id", "");
  const Tree fresh = game.episode.Pursue(call["goal"], {SituationOf(call, "args"), agent, deep});
  const Tree& tree = game.trees.emplace(agent, fresh).first->second;
  for (const auto& [name, outcome] : SituationOf(call, "finished")) {
    tree.Finish(game.action_ids.at(name), outcome.proto.string_value() == "failed" ? v1::OUTCOME_FAILED : v1::OUTCOME_SUCCEEDED,
                {}, call.value("opponent_action", ""));
  }
  if (call.contains("interrupt")) tree.Interrupt();
  const AdvanceOptions tick{NumberOf(call, "global_reward"), PowerOf(call), NumberOf(call, "time"), SituationOf(call, "objects"),
                            PlansOf(call), call.value("baseline", "")};
  tree.Advance(SituationOf(call, "situation"), tick, [&game, finish](const Error& error, v1::AdvanceResponse orders) {
    const char* outcomes[] = {"unspecified", "succeeded", "failed", "interrupted", "cancelled"};
    json result = {{"start", json::array()}, {"stop", json::array()}, {"outcome", outcomes[orders.outcome()]}};
    for (const auto& id : orders.stop()) result["stop"].push_back(game.action_names.at(id));
    for (const auto& action : orders.start()) {
      game.action_ids[action.action()] = action.id();
      game.action_names[action.id()] = action.action();
      result["start"].push_back({{"action", action.action()}, {"args", ToJson(action.args())}});
    }
    finish(error, result);
  });
}

void Make(const json& call, Game& game, Finish finish) {
  const Rewards rewards{NumberOf(call, "global_reward"), NumberOf(call, "case_reward"), PowerOf(call), call.value("opponent_action", "")};
  Deep deep;
  for (const auto& feature : SituationOf(call, "deep")) {
    deep[feature.first] = [&game, feature] {
      game.computed.push_back(feature.first);
      return feature.second;
    };
  }
  if (call["call"] == "advance") {
    Advance(call, game, deep, finish);
  } else if (call.contains("goal")) {
    const auto done = [&, finish](const Error& error, Decision decision) {
      game.decisions[call.value("as", "")] = decision;
      json steps = json::array();
      for (const auto& step : decision.steps()) steps.push_back(ToJson(step));
      finish(error, {{"plan_id", decision.plan_id()}, {"option_id", decision.option_id()}, {"steps", steps},
                     {"probability", decision.probability() ? json(*decision.probability()) : json()},
                     {"fallback", decision.is_fallback()}});
    };
    const std::string agent = call.value("agent_id", "");
    if (call["call"] == "observe") {
      const ObserveOptions options{PlansOf(call), OptionsOf(call), NumberOf(call, "probability"), agent, rewards.power};
      return game.episode.Observe(call["goal"], SituationOf(call, "situation"), call["choice"], options, done);
    }
    const RetrieveOptions options{call.value("fallback", ""), PlansOf(call), agent, rewards.power, false, deep, OptionsOf(call),
                                  call.value("baseline", ""), call.contains("opponent") ? StandIn : Opponent()};
    game.episode.Retrieve(call["goal"], SituationOf(call, "situation"), options, done);
  } else if (call["call"] == "export_profile") {
    game.planner.ExportProfile(call["profile"], [&game, finish](const Error& error, std::string data) {
      game.exported = data;
      finish(error, json::object());
    });
  } else if (call["call"] == "import_profile") {
    game.planner.ImportProfile(game.exported, call["profile"], [finish](const Error& error, std::string name) {
      finish(error, {{"profile", name}});
    });
  } else if (call["call"] == "report") {
    const Decision& decision = game.decisions.at(call["decision"]);
    auto done = [finish](const Error& error, auto receipt) { finish(error, {{"duplicate", receipt.duplicate()}}); };
    if (call["outcome"] == "succeeded") decision.Succeeded(rewards, done);
    if (call["outcome"] == "failed") decision.Failed(rewards, done);
    if (call["outcome"] == "interrupted") decision.Interrupted(rewards, done);
    if (call["outcome"] == "cancelled") decision.Cancelled(done);
  } else {
    game.episode.End({NumberOf(call, "final_reward"), call.value("truncated", false)},
                     [finish](const Error& error, auto) { finish(error, json::object()); });
  }
}

json Play(const json& scenario) {
  const json& client = scenario["client"];
  const std::chrono::milliseconds timeout(std::lround(client["timeout"].get<double>() * 1000));
  Planner planner({client["url"], client["case_base"], client["token"], timeout});
  const json& how = scenario["episode"];
  Game game{planner, planner.StartEpisode({how.value("profile", ""), how.value("frozen", false), NumberOf(how, "win_rate"),
                                           how.value("variant", "")})};
  json results = json::array();
  long ticks = 0;
  size_t calls = 0, answered = 0;
  const auto start = Clock::now();
  for (const json& frame : scenario["frames"]) {
    for (const json& call : frame) {
      Make(call, game, [&, index = calls++](const Error& error, json result) {
        results[index] = error ? json{{"error", error.code}, {"message", error.message}} : result;
        ++answered;
      });
    }
    for (planner.Update(); answered < calls; planner.Update(), ++ticks) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }
  if (scenario.contains("end_and_close")) game.episode.End({1});
  const std::chrono::duration<double> seconds = Clock::now() - start;
  return {{"name", scenario["name"]}, {"results", results}, {"ticks", ticks}, {"seconds", seconds.count()},
          {"computed", game.computed}};
}

int main(int argc, char** argv) {
  for (const json& scenario : json::parse(std::ifstream(argv[argc - 1]))) std::cout << Play(scenario) << std::endl;
}
