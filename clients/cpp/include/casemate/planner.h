// The Casemate client. Use it from one thread. It throws nothing, and only Planner::Wait blocks.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "casemate/v1/planner.pb.h"

namespace casemate {

class Queue;
struct Session;

// A feature's value: a number, a symbol, a boolean, or a list such as a position.
struct Value {
  Value() { proto.set_null_value(google::protobuf::NULL_VALUE); }
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Value(Number number) { proto.set_number_value(static_cast<double>(number)); }
  Value(bool flag) { proto.set_bool_value(flag); }
  Value(const char* symbol) { proto.set_string_value(symbol); }
  Value(const std::string& symbol) { proto.set_string_value(symbol); }
  explicit Value(const google::protobuf::Value& value) : proto(value) {}
  static Value List(const std::vector<Value>& items);
  static Value Map(const std::map<std::string, Value>& fields);

  google::protobuf::Value proto;
};

using Situation = std::map<std::string, Value>;

// A callback for each deep feature. It runs inside Planner::Update, and only if the feature could
// change the choice.
using Deep = std::map<std::string, std::function<Value()>>;

struct Error {
  std::string code;  // A gRPC code's name, such as NOT_FOUND. Empty: no error.
  std::string message;

  explicit operator bool() const { return !code.empty(); }
  // No answer came, so the call may or may not have taken effect.
  bool away() const { return code == "UNAVAILABLE" || code == "DEADLINE_EXCEEDED"; }
};

// Runs inside Planner::Update, once. After an error the value is empty.
template <class T>
using Callback = std::function<void(const Error&, T)>;

// The strength of both sides, in any unit.
struct Power {
  double own = 0;
  double enemy = 0;
};

struct Rewards {
  std::optional<double> global_reward{};  // R: how the whole game moved.
  std::optional<double> case_reward{};    // r: how well this plan did its job.
  std::optional<Power> power{};           // Instead of global_reward.
};

// A plan to run. Report once how it went. Without a callback, a refusal goes to Options::on_error.
class Decision {
 public:
  using Receipt = Callback<v1::ReportOutcomeResponse>;

  const std::string& plan_id() const { return response_.plan().id(); }
  const auto& steps() const { return response_.plan().steps(); }
  // The whole answer, with the case and its similarity.
  const v1::RetrieveCaseResponse& response() const { return response_; }
  // True if the server was away, and this is the plan that the game named.
  bool is_fallback() const { return fallback_; }

  void Succeeded(const Rewards& rewards = {}, Receipt done = {}) const;
  void Failed(const Rewards& rewards = {}, Receipt done = {}) const;
  // It ran and was set aside.
  void Interrupted(const Rewards& rewards = {}, Receipt done = {}) const;
  // It never ran.
  void Cancelled(Receipt done = {}) const;

 private:
  friend class Episode;
  void Report(v1::Outcome outcome, const Rewards& rewards, Receipt done) const;

  std::weak_ptr<Queue> queue_;
  v1::RetrieveCaseResponse response_;
  bool fallback_ = false;
};

struct TreeOptions {
  Situation args{};        // The goal's arguments.
  std::string agent_id{};  // A squad or unit with its own tree.
  Deep deep{};
};

struct AdvanceOptions {
  std::optional<double> global_reward{};  // R: how the whole game moved since the last advance.
  std::optional<Power> power{};           // Instead of global_reward.
  std::optional<double> time{};           // The game's clock, for timeouts.
  Situation objects{};                    // Lists of things that a step may choose from.
};

// A goal that the server pursues. It says which actions to start and stop. Copies share it.
class Tree {
 public:
  // One tick. After one that got no answer, this repeats that tick and gives its answer.
  void Advance(const Situation& situation, const AdvanceOptions& options, Callback<v1::AdvanceResponse> done) const;
  // Notes how an action went, for the next advance.
  void Finish(const std::string& action_id, v1::Outcome outcome, std::optional<double> case_reward = {}) const;
  // Makes the next advance give the goal up.
  void Interrupt() const;
  // True while an advance is under way. Another is refused until then.
  bool busy() const;

 private:
  friend class Episode;
  struct State;
  std::shared_ptr<State> state_;
};

struct EpisodeOptions {
  std::string profile{};  // A player or opponent to adapt to.
  bool frozen = false;    // Play the best known plans, and learn nothing.
};

struct RetrieveOptions {
  std::string fallback{};               // The plan to run if the server is away. Empty: that is an error.
  std::vector<std::string> plan_ids{};  // Choose among these only.
  std::string agent_id{};               // A squad or unit with its own line of decisions.
  std::optional<Power> power{};
  bool explain = false;                 // Adds `explanation` to the response.
  Deep deep{};
};

struct EndOptions {
  std::optional<double> final_reward{};  // Such as 1 for a win.
  bool truncated = false;                // The match was cut short.
};

// One match. Copies share it, and calls under way outlive them.
class Episode {
 public:
  std::string id() const;

  // Asks which plan to use for a goal.
  void Retrieve(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
                Callback<Decision> done) const;

  // Hands a goal to the server, which runs its plans. Nothing is sent until the first advance.
  Tree Pursue(const std::string& goal, const TreeOptions& options = {}) const;

  // Ends the match. A plan that arrives after this is cancelled.
  void End(const EndOptions& options = {}, Callback<v1::EndEpisodeResponse> done = {}) const;

 private:
  friend class Planner;
  std::shared_ptr<Session> session_;
};

struct Options {
  // The server's gRPC port, as host:port. TLS is used with root_certificates, or with a token for another
  // machine. https:// or http:// in front says so outright.
  std::string address = "127.0.0.1:50051";
  std::string case_base{};  // Empty: the server's default.
  std::string token{};
  // How long one call may take, resends included.
  std::chrono::milliseconds timeout{2000};
  // PEM text of the authorities that TLS trusts. Empty: gRPC's defaults.
  std::string root_certificates{};
  // Hears the errors of calls that have no callback. Empty: they go to standard error.
  std::function<void(const Error&)> on_error{};
};

// One case base on one server. Destroying it drops the calls under way, and runs no callback.
class Planner {
 public:
  explicit Planner(const Options& options = {});

  // Starts a match. Nothing is sent until its first call.
  Episode StartEpisode(const EpisodeOptions& options = {});

  // Call once a frame: runs the callbacks of answered calls, and sends the new calls as one batch.
  void Update();
  // Blocks until every call is answered or past its deadline. For tools, and before exit.
  void Wait();

  // True from a call that found the server away until the next answer.
  bool away() const;

 private:
  std::shared_ptr<Queue> queue_;
};

}  // namespace casemate
