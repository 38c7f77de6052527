#include <utility>

#include "choices.h"
#include "session.h"

namespace casemate {

struct Tree::State {
  std::shared_ptr<Session> session;
  std::string goal;
  TreeOptions options;
  std::deque<v1::AdvanceRequest::Finished> finished{};
  bool interrupting = false;
  bool busy = false;
  // A request whose answer never came. It may hold actions to start, so it is sent again.
  std::optional<Operation> lost{};
  // The rewards of ticks that repeated a lost one. The next new tick carries them.
  double unsent_reward = 0;

  Operation Request(const Situation& situation, const AdvanceOptions& tick) {
    Operation operation;
    auto* request = operation.mutable_advance();
    session->Describe(request, goal, situation, options.deep);
    request->set_agent_id(options.agent_id);
    Fill(request->mutable_args(), options.args);
    Fill(request->mutable_objects(), tick.objects);
    const double unsent = std::exchange(unsent_reward, 0);
    if (tick.global_reward || (unsent && !tick.power)) request->set_global_reward(unsent + tick.global_reward.value_or(0));
    request->set_baseline(tick.baseline);
    SetPlans(request, tick.plan_ids);
    if (tick.time) request->set_time(*tick.time);
    SetPower(request, tick.power);
    for (const auto& each : finished) *request->add_finished() = each;
    request->set_interrupt(interrupting);
    return operation;
  }

  void Settle(const Operation& operation, const Error& error) {
    busy = false;
    if (error.away()) {
      lost = operation;
      ++session->unanswered;
    }
    // After these two errors the server will never take the reports.
    if (!error || error.code == "NOT_FOUND" || error.code == "ALREADY_EXISTS") {
      finished.erase(finished.begin(), finished.begin() + operation.advance().finished_size());
    }
    if (!error) session->started = true;
    if (!error && operation.advance().interrupt()) interrupting = false;
  }
};

Tree Episode::Pursue(const std::string& goal, const TreeOptions& options) const {
  Tree tree;
  if (session_) tree.state_.reset(new Tree::State{session_, goal, options});
  return tree;
}

bool Tree::busy() const { return state_ && state_->busy; }

void Tree::Finish(const std::string& action_id, v1::Outcome outcome, std::optional<double> case_reward,
                  const std::string& opponent_action) const {
  if (!state_) return;
  auto& report = state_->finished.emplace_back();
  report.set_action_id(action_id);
  report.set_outcome(outcome);
  report.set_opponent_action(opponent_action);
  if (case_reward) report.set_case_reward(*case_reward);
}

void Tree::Interrupt() const {
  if (state_) state_->interrupting = true;
}

void Tree::Advance(const Situation& situation, const AdvanceOptions& options,
                   Callback<v1::AdvanceResponse> done) const {
  const auto queue = state_ ? state_->session->queue.lock() : nullptr;
  if (!queue) return;
  auto answer = [done = OrComplain(queue.get(), done)](const Error& error, const Result& result) {
    done(error, result.advance());
  };
  if (state_->busy) return queue->Answer({"FAILED_PRECONDITION", "an advance is under way"}, answer);
  const Operation operation = state_->lost ? *state_->lost : state_->Request(situation, options);
  if (state_->lost && !state_->session->ended) --state_->session->unanswered;
  if (state_->lost) state_->unsent_reward += options.global_reward.value_or(0);
  state_->lost.reset();
  state_->busy = true;
  state_->session->Ask(*queue, operation, state_->options.deep,
                       [state = state_, operation, answer](const Error& error, const Result& result) {
                         state->Settle(operation, error);
                         answer(error, result);
                       });
}

}  // namespace casemate
