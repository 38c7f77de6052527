#include "session.h"

#include <utility>

namespace casemate {
namespace {

// Makes a call, and makes it again with the deep features that the server asks for.
void CallWithDeep(Queue& via, Operation operation, const Deep& deep, Queue::Done done) {
  via.Call(operation, [&via, operation, deep, done](const Error& error, const Result& result) mutable {
    const auto& needs = result.has_advance() ? result.advance().needs() : result.retrieve_case().needs();
    if (needs.empty()) return done(error, result);
    if (via.closing) return done({"CANCELLED", "the planner was destroyed"}, {});
    auto* computed = operation.has_advance() ? operation.mutable_advance()->mutable_computed()
                                             : operation.mutable_retrieve_case()->mutable_computed();
    for (const std::string& name : needs) Fill(computed, {{name, deep.count(name) ? deep.at(name)() : Value()}});
    CallWithDeep(via, operation, deep, done);
  });
}

}  // namespace

void Fill(google::protobuf::Struct* target, const Situation& fields) {
  for (const auto& [name, value] : fields) (*target->mutable_fields())[name] = value.proto;
}

void Session::Ask(Queue& via, const Operation& operation, const Deep& deep, Queue::Done done) {
  if (ended) return via.Answer({"FAILED_PRECONDITION", "the episode has ended"}, done);
  ++asking;
  CallWithDeep(via, operation, deep, [self = shared_from_this(), done](const Error& error, const Result& result) {
    done(error, result);
    if (--self->asking == 0 && self->held_end) std::exchange(self->held_end, {})();
  });
}

void Session::SendEnd(Queue& via, const EndOptions& how, Callback<v1::EndEpisodeResponse> done) {
  auto answer = [self = shared_from_this(), done](const Error& error, const Result& result) {
    if (error.code == "NOT_FOUND" && self->unanswered) return done({}, {});
    // A refused call changed nothing, so the match can still be ended.
    if (error && !error.away()) self->ended = false;
    done(error, result.end_episode());
  };
  if (!started && !unanswered) return via.Answer({}, answer);
  Operation operation;
  auto* request = operation.mutable_end_episode();
  Identify(request);
  request->set_truncated(how.truncated || unanswered);
  if (how.final_reward && !unanswered) request->set_final_reward(*how.final_reward);
  via.Call(std::move(operation), answer);
}

}  // namespace casemate
