// The Casemate client. Use it from one thread. It throws nothing, and no call blocks but Planner::Wait.
#pragma once

#include <chrono>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

// Protobuf's headers use these words, which are macros in Unreal and in windows.h.
#pragma push_macro("check")
#undef check
#pragma push_macro("verify")
#undef verify
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#include "casemate/v1/planner.pb.h"
#pragma pop_macro("check")
#pragma pop_macro("verify")
#pragma pop_macro("min")
#pragma pop_macro("max")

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
  template <class Item>
  Value(const std::vector<Item>& items) : Value(List(std::vector<Value>(items.begin(), items.end()))) {}
  explicit Value(const google::protobuf::Value& value) : proto(value) {}
  static Value List(const std::vector<Value>& items);
  static Value Map(const std::map<std::string, Value>& fields);

  google::protobuf::Value proto;
};

using Situation = std::map<std::string, Value>;

// A callback for each deep feature. It runs inside Planner::Update, and only if the feature could
// change the choice.
using Deep = std::map<std::string, std::function<Value()>>;

// Something to choose that exists only at run time, such as a card in hand or a target.
struct Option {
  std::string id{};
  std::string plan{};    // May be empty if the goal has only one.
  Situation features{};  // Laid over the situation.
};

// What may be chosen. Left unset: anything. Set to an empty vector: nothing, so that no plan applies.
template <class T>
class Offered {
 public:
  Offered() = default;
  Offered(std::vector<T> items) : items_(std::move(items)), nothing_(items_.empty()) {}
  Offered(std::initializer_list<T> items) : Offered(std::vector<T>(items)) {}

  const std::vector<T>& items() const { return items_; }
  bool nothing() const { return nothing_; }

 private:
  std::vector<T> items_;
  bool nothing_ = false;
};

// Chooses a plan without a server, as the file that `casemate compile` writes does. Empty plan_ids: any.
using Opponent = std::function<std::string(const std::string& goal, const Situation& situation,
                                           const std::vector<std::string>& plan_ids)>;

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
  std::string opponent_action{};          // What the opponent did meanwhile.
};

// A plan to run. Report once how it went. Without a callback, a refusal goes to Options::on_error.
class Decision {
 public:
  using Receipt = Callback<v1::ReportOutcomeResponse>;

  const std::string& plan_id() const { return response_.plan().id(); }
  // Empty unless the retrieval had options.
  const std::string& option_id() const { return response_.option_id(); }
  // With which this choice was made, if that is known.
  std::optional<double> probability() const {
    return response_.has_probability() ? std::optional(response_.probability()) : std::nullopt;
  }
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

  std::shared_ptr<Session> session_;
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
  Offered<std::string> plan_ids{};        // For the goals that this tick expands.
  std::string baseline{};                 // The plan that the game's own AI would use.
};

// A goal that the server pursues. It says which actions to start and stop. Copies share it.
class Tree {
 public:
  // One tick. After one that got no answer, this repeats that tick and gives its answer.
  void Advance(const Situation& situation, const AdvanceOptions& options, Callback<v1::AdvanceResponse> done) const;
  // Notes how an action went, for the next advance.
  void Finish(const std::string& action_id, v1::Outcome outcome, std::optional<double> case_reward = {},
              const std::string& opponent_action = {}) const;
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
  std::string profile{};             // A player or opponent to adapt to.
  bool frozen = false;               // Play the best known plans, and learn nothing.
  std::optional<double> win_rate{};  // The share of matches to win against this player.
  std::string variant{};             // A label for one arm of an A/B test.
};

struct RetrieveOptions {
  std::string fallback{};           // What to play if the server is away. Empty: the baseline, or an error.
  Offered<std::string> plan_ids{};  // Choose among these only.
  std::string agent_id{};           // A squad or unit with its own line of decisions.
  std::optional<Power> power{};
  bool explain = false;             // Adds `explanation` to the response.
  Deep deep{};
  Offered<Option> options{};        // Choose among these, in place of the goal's plans.
  std::string baseline{};           // What the game's own AI would do: a plan's id or an option's.
  Opponent opponent{};              // In place of `fallback`.
};

struct ObserveOptions {
  Offered<std::string> plan_ids{};      // What the game chose among.
  Offered<Option> options{};
  std::optional<double> probability{};  // With which it made its choice, if that is known.
  std::string agent_id{};
  std::optional<Power> power{};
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

  // Records a choice that the game made itself: a plan's id or, with options, an option's.
  void Observe(const std::string& goal, const Situation& situation, const std::string& choice,
               const ObserveOptions& options, Callback<Decision> done) const;

  // Hands a goal to the server, which runs its plans. Nothing is sent until the first advance.
  Tree Pursue(const std::string& goal, const TreeOptions& options = {}) const;

  // Ends the match. A plan that arrives after this is cancelled.
  void End(const EndOptions& options = {}, Callback<v1::EndEpisodeResponse> done = {}) const;

 private:
  friend class Planner;
  void Decide(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
              const v1::Observed* observed, Callback<Decision> done) const;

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

// One case base on one server. Destroying it runs no callback. It first waits for any report or end that
// is under way, and says on standard error if one was lost.
class Planner {
 public:
  explicit Planner(const Options& options = {});

  // Starts a match. Nothing is sent until its first call.
  Episode StartEpisode(const EpisodeOptions& options = {});

  // All that has been learned about one player, as text to keep.
  void ExportProfile(const std::string& profile, Callback<std::string> done);
  // Carries an exported player here, in place of what is known of them, and under `profile` unless that is
  // empty. The callback gets the name.
  void ImportProfile(const std::string& data, const std::string& profile = {}, Callback<std::string> done = {});

  // Call once a frame: runs the callbacks of answered calls, and sends the new calls as one batch.
  void Update();
  // Blocks until every call is answered or past its deadline. For tools.
  void Wait();

  // True from a call that found the server away until the next answer.
  bool away() const;

 private:
  std::shared_ptr<Queue> queue_;
};

}  // namespace casemate
