#pragma once

#include "queue.h"

namespace casemate {

void Fill(google::protobuf::Struct* target, const Situation& fields);

template <class Request>
void SetPower(Request* request, const std::optional<Power>& power) {
  if (!power) return;
  request->mutable_power()->set_own(power->own);
  request->mutable_power()->set_enemy(power->enemy);
}

// Stands in for a callback that the game left out, or that may outlive what it refers to.
template <class T>
Callback<T> OrComplain(Queue* queue, Callback<T> done) {
  return [queue, done](const Error& error, T value) {
    if (done && !queue->closing) done(error, std::move(value));
    else if (error) queue->Complain(error);
  };
}

// The same, for a call that a planner waits for when it is destroyed.
template <class T>
Callback<T> Owed(Queue* queue, Callback<T> done) {
  ++queue->owed;
  return [queue, done = OrComplain(queue, done)](const Error& error, T value) {
    --queue->owed;
    done(error, std::move(value));
  };
}

// What an episode shares with its plan trees.
struct Session : std::enable_shared_from_this<Session> {
  std::weak_ptr<Queue> queue;
  EpisodeOptions options;
  std::string id;
  unsigned long requests = 0;
  int asking = 0;
  // The server holds something of the episode.
  bool started = false;
  bool ended = false;
  // Calls after which the server's record of the match may differ from what was played.
  int unanswered = 0;
  // An end that waits for the calls under way.
  std::function<void()> held_end;

  template <class Request>
  void Identify(Request* request) {
    request->set_episode_id(id);
    request->set_request_id(std::to_string(++requests));
  }

  // Sets the fields that a retrieval and an advance share.
  template <class Request>
  void Describe(Request* request, const std::string& goal, const Situation& situation, const Deep& deep) {
    Identify(request);
    request->set_goal(goal);
    Fill(request->mutable_situation(), situation);
    request->set_profile(options.profile);
    request->set_frozen(options.frozen);
    request->set_variant(options.variant);
    if (options.win_rate) request->set_win_rate(*options.win_rate);
    for (const auto& feature : deep) {
      if (situation.count(feature.first) == 0) request->add_deferred(feature.first);
    }
  }

  // Makes a call that opens decisions, and that the end must therefore wait for.
  void Ask(Queue& via, const Operation& operation, const Deep& deep, Queue::Done done);
  void SendEnd(Queue& via, const EndOptions& how, Callback<v1::EndEpisodeResponse> done);
};

}  // namespace casemate
