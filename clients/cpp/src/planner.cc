#include "casemate/planner.h"

#include <random>
#include <utility>

#include "session.h"

namespace casemate {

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

std::string Episode::id() const { return session_ ? session_->id : ""; }

void Episode::Retrieve(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
                       Callback<Decision> done) const {
  const auto queue = session_ ? session_->queue.lock() : nullptr;
  if (!queue) return;
  Operation operation;
  auto* request = operation.mutable_retrieve_case();
  session_->Describe(request, goal, situation, options.deep);
  request->set_agent_id(options.agent_id);
  request->set_explain(options.explain);
  for (const std::string& plan_id : options.plan_ids) request->add_plan_ids(plan_id);
  SetPower(request, options.power);
  done = OrComplain(queue.get(), done);
  auto answer = [session = session_, fallback = options.fallback, done](const Error& error, const Result& result) {
    Decision decision;
    decision.queue_ = session->queue;
    decision.response_ = result.retrieve_case();
    if (!error && !session->options.frozen) session->started = true;
    if (error.away() && !session->options.frozen) ++session->unanswered;
    if (error.away() && !fallback.empty()) {
      decision.fallback_ = true;
      decision.response_.mutable_plan()->set_id(fallback);
      return done({}, decision);
    }
    if (session->ended) {
      decision.Cancelled();
      decision.response_.clear_decision_id();
    }
    done(error, decision);
  };
  session_->Ask(*queue, operation, options.deep, answer);
}

void Episode::End(const EndOptions& options, Callback<v1::EndEpisodeResponse> done) const {
  const auto queue = session_ ? session_->queue.lock() : nullptr;
  if (!queue) return;
  done = OrComplain(queue.get(), done);
  if (std::exchange(session_->ended, true)) {
    return queue->Answer({}, [done](const Error&, const Result&) { done({}, {}); });
  }
  // Plain pointers do: a held end runs inside the queue's Update, from a call that holds the session.
  auto send = [session = session_.get(), via = queue.get(), options, done] { session->SendEnd(*via, options, done); };
  if (session_->asking == 0) return send();
  session_->held_end = send;
}

Planner::Planner(const Options& options) : queue_(std::make_shared<Queue>(options)) {}

Episode Planner::StartEpisode(const EpisodeOptions& options) {
  Episode episode;
  episode.session_ = std::make_shared<Session>();
  episode.session_->queue = queue_;
  episode.session_->options = options;
  std::random_device chance;
  for (int part = 0; part < 4; ++part) episode.session_->id += (part ? "-" : "") + std::to_string(chance());
  return episode;
}

// The copies keep the queue alive if a callback destroys the planner.
void Planner::Update() { std::shared_ptr<Queue>(queue_)->Update(); }
void Planner::Wait() { std::shared_ptr<Queue>(queue_)->Wait(); }
bool Planner::away() const { return queue_->away; }

}  // namespace casemate
