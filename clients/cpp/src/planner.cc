#include "casemate/planner.h"

#include <random>
#include <utility>

#include "choices.h"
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
  const auto queue = session_ ? session_->queue.lock() : nullptr;
  if (!queue) return;
  auto answer = [session = session_, done = Owed(queue.get(), done)](const Error& error, const Result& result) {
    if (error.away()) ++session->unanswered;
    done(error, result.report_outcome());
  };
  if (response_.decision_id().empty()) return queue->Answer({}, answer);
  Operation operation;
  auto* request = operation.mutable_report_outcome();
  request->set_decision_id(response_.decision_id());
  request->set_outcome(outcome);
  if (rewards.global_reward) request->set_global_reward(*rewards.global_reward);
  if (rewards.case_reward) request->set_case_reward(*rewards.case_reward);
  request->set_opponent_action(rewards.opponent_action);
  SetPower(request, rewards.power);
  queue->Call(std::move(operation), answer);
}

std::string Episode::id() const { return session_ ? session_->id : ""; }

void Episode::Retrieve(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
                       Callback<Decision> done) const {
  Decide(goal, situation, options, nullptr, done);
}

void Episode::Observe(const std::string& goal, const Situation& situation, const std::string& choice,
                      const ObserveOptions& options, Callback<Decision> done) const {
  v1::Observed observed;
  observed.set_choice(choice);
  if (options.probability) observed.set_probability(*options.probability);
  RetrieveOptions question{"", options.plan_ids, options.agent_id, options.power};
  question.options = options.options;
  Decide(goal, situation, question, &observed, done);
}

void Episode::Decide(const std::string& goal, const Situation& situation, const RetrieveOptions& options,
                     const v1::Observed* observed, Callback<Decision> done) const {
  const auto queue = session_ ? session_->queue.lock() : nullptr;
  if (!queue) return;
  Operation operation;
  auto* request = operation.mutable_retrieve_case();
  session_->Describe(request, goal, situation, options.deep);
  request->set_agent_id(options.agent_id);
  request->set_explain(options.explain);
  request->set_baseline(options.baseline);
  if (observed) *request->mutable_observed() = *observed;
  SetPlans(request, options.plan_ids);
  SetOptions(request, options.options);
  SetPower(request, options.power);
  done = OrComplain(queue.get(), done);
  auto answer = [session = session_, via = queue.get(), asked = *request, fallback = options.fallback,
                 opponent = options.opponent, done](const Error& error, const Result& result) {
    Decision decision;
    decision.session_ = session;
    decision.response_ = result.retrieve_case();
    if (!error && !session->options.frozen) session->started = true;
    if (error.away() && !session->options.frozen) ++session->unanswered;
    if (const auto local = error.away() && !via->closing ? ChooseLocally(asked, fallback, opponent) : std::nullopt) {
      decision.fallback_ = true;
      decision.response_ = *local;
      return done({}, decision);
    }
    if (session->ended && !asked.has_observed()) {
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
  done = Owed(queue.get(), done);
  if (std::exchange(session_->ended, true)) {
    return queue->Answer({}, [done](const Error&, const Result&) { done({}, {}); });
  }
  // Plain pointers do: a held end runs inside the queue's Update, from a call that holds the session.
  auto send = [session = session_.get(), via = queue.get(), options, done] { session->SendEnd(*via, options, done); };
  if (session_->asking == 0) return send();
  session_->held_end = send;
}

Planner::Planner(const Options& options) {
  // Episodes refer to the inner owner, which lets them finish their calls while the queue closes.
  const auto inner = std::make_shared<Queue>(options);
  queue_.reset(inner.get(), [inner](Queue* queue) { queue->Close(); });
}

void Planner::ExportProfile(const std::string& profile, Callback<std::string> done) {
  queue_->ExportProfile(profile, OrComplain(queue_.get(), done));
}

void Planner::ImportProfile(const std::string& data, const std::string& profile, Callback<std::string> done) {
  queue_->ImportProfile(data, profile, Owed(queue_.get(), done));
}

Episode Planner::StartEpisode(const EpisodeOptions& options) {
  Episode episode;
  episode.session_ = std::make_shared<Session>();
  episode.session_->queue = queue_->weak_from_this();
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
