#include "casemate/planner.h"

#include <random>
#include <utility>

#include "queue.h"

namespace casemate {
namespace {

void Fill(google::protobuf::Struct* target, const Situation& fields) {
  for (const auto& [name, value] : fields) (*target->mutable_fields())[name] = value.proto;
}

template <class Request>
void SetPower(Request* request, const std::optional<Power>& power) {
  if (!power) return;
  request->mutable_power()->set_own(power->own);
  request->mutable_power()->set_enemy(power->enemy);
}

// Stands in for a callback that the game left out.
template <class T>
Callback<T> OrComplain(Queue* queue, Callback<T> done) {
  if (done) return done;
  return [queue](const Error& error, T) {
    if (error) queue->Complain(error);
  };
}

}  // namespace

Value Value::List(const std::vector<Value>& items) {
  Value list;
  auto* values = list.proto.mutable_list_value();
  for (const Value& item : items) *values->add_values() = item.proto;
  return list;
}

Value Value::Map(const std::map<std::string, Value>& fields) {
  Value map;
  Fill(map.proto.mutable_struct_value(), fields);
  return map;
}

void Decision::Succeeded(const Rewards& rewards, Receipt done) const { Report(v1::OUTCOME_SUCCEEDED, rewards, done); }
void Decision::Failed(const Rewards& rewards, Receipt done) const { Report(v1::OUTCOME_FAILED, rewards, done); }
void Decision::Interrupted(const Rewards& rewards, Receipt done) const { Report(v1::OUTCOME_INTERRUPTED, rewards, done); }
void Decision::Cancelled(Receipt done) const { Report(v1::OUTCOME_CANCELLED, {}, done); }

void Decision::Report(v1::Outcome outcome, const Rewards& rewards, Receipt done) const {
  const auto queue = queue_.lock();
  if (!queue) return;
  auto answer = [done = OrComplain(queue.get(), done)](const Error& error, const Result& result) {
    done(error, result.report_outcome());
  };
  if (response_.decision_id().empty()) return queue->Answer({}, answer);
  Operation operation;
  auto* request = operation.mutable_report_outcome();
  request->set_decision_id(response_.decision_id());
  request->set_outcome(outcome);
  if (rewards.global_reward) request->set_global_reward(*rewards.global_reward);
  if (rewards.case_reward) request->set_case_reward(*rewards.case_reward);
  SetPower(request, rewards.power);
  queue->Call(std::move(operation), answer);
}

struct Episode::State : std::enable_shared_from_this<State> {
  std::weak_ptr<Queue> queue;
  EpisodeOptions options;
  std::string id;
  unsigned long requests = 0;
  int asking = 0;
  bool started = false;
  bool ended = false;
  // The server may hold a decision that the game never saw, which must get no credit.
  bool unanswered = false;
  // An end that waits for the calls under way.
  std::function<void()> held_end;

  template <class Request>
  void Identify(Request* request) {
    request->set_episode_id(id);
    request->set_request_id(std::to_string(++requests));
  }

  // Makes a call that opens decisions, and that the end must therefore wait for.
  void Ask(Queue& via, Operation operation, Queue::Done done) {
    if (ended) return via.Answer({"FAILED_PRECONDITION", "the episode has ended"}, done);
    ++asking;
    via.Call(std::move(operation), [self = shared_from_this(), done](const Error& error, const Result& result) {
      if (!error) self->started = true;
      done(error, result);
      if (--self->asking == 0 && self->held_end) std::exchange(self->held_end, {})();
    });
  }

  void SendEnd(Queue& via, const EndOptions& how, Callback<v1::EndEpisodeResponse> done) {
    auto answer = [self = shared_from_this(), done](const Error& error, const Result& result) {
      if (error.code == "NOT_FOUND" && self->unanswered) return done({}, {});
      // A refused call changed nothing, so the match can still be ended.
      if (error && !error.away()) self->ended = false;
      done(error, result.end_episode());
    };
    if (options.frozen || !(started || unanswered)) return via.Answer({}, answer);
    Operation operation;
    auto* request = operation.mutable_end_episode();
    Identify(request);
    request->set_truncated(how.truncated || unanswered);
    if (how.final_reward && !unanswered) request->set_final_reward(*how.final_reward);
    via.Call(std::move(operation), answer);
  }
};

const std::string& Episode::id() const { return state_->id; }

void Episode::Retrieve(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
                       Callback<Decision> done) const {
  const auto queue = state_ ? state_->queue.lock() : nullptr;
  if (!queue) return;
  Operation operation;
  auto* request = operation.mutable_retrieve_case();
  state_->Identify(request);
  request->set_goal(goal);
  Fill(request->mutable_situation(), situation);
  request->set_profile(state_->options.profile);
  request->set_frozen(state_->options.frozen);
  request->set_agent_id(options.agent_id);
  request->set_explain(options.explain);
  for (const std::string& plan_id : options.plan_ids) request->add_plan_ids(plan_id);
  SetPower(request, options.power);
  done = OrComplain(queue.get(), done);
  auto answer = [state = state_, fallback = options.fallback, done](const Error& error, const Result& result) {
    Decision decision;
    decision.queue_ = state->queue;
    decision.response_ = result.retrieve_case();
    if (error.away()) state->unanswered = true;
    if (error.away() && !fallback.empty()) {
      decision.fallback_ = true;
      decision.response_.mutable_plan()->set_id(fallback);
      return done({}, decision);
    }
    if (state->ended) {
      decision.Cancelled();
      decision.response_.clear_decision_id();
    }
    done(error, decision);
  };
  state_->Ask(*queue, std::move(operation), answer);
}

void Episode::End(const EndOptions& options, Callback<v1::EndEpisodeResponse> done) const {
  const auto queue = state_ ? state_->queue.lock() : nullptr;
  if (!queue) return;
  done = OrComplain(queue.get(), done);
  if (std::exchange(state_->ended, true)) {
    return queue->Answer({}, [done](const Error&, const Result&) { done({}, {}); });
  }
  // Plain pointers do: a held end runs inside the queue's Update, from a call that holds the state.
  auto send = [state = state_.get(), via = queue.get(), options, done] { state->SendEnd(*via, options, done); };
  if (state_->asking == 0) return send();
  state_->held_end = send;
}

Planner::Planner(const Options& options) : queue_(std::make_shared<Queue>(options)) {}

Episode Planner::StartEpisode(const EpisodeOptions& options) {
  Episode episode;
  episode.state_ = std::make_shared<Episode::State>();
  episode.state_->queue = queue_;
  episode.state_->options = options;
  std::random_device chance;
  for (int part = 0; part < 4; ++part) episode.state_->id += (part ? "-" : "") + std::to_string(chance());
  return episode;
}

// The copies keep the queue alive if a callback destroys the planner.
void Planner::Update() { std::shared_ptr<Queue>(queue_)->Update(); }
void Planner::Wait() { std::shared_ptr<Queue>(queue_)->Wait(); }
bool Planner::away() const { return queue_->away; }

}  // namespace casemate
