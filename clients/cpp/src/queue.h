#pragma once

#include <deque>

#include "casemate/planner.h"

namespace casemate {

using Operation = v1::BatchRequest::Operation;
using Result = v1::BatchResponse::Result;

// Sends calls in order, one batch at a time, and resends each until its deadline.
class Queue {
 public:
  using Done = std::function<void(const Error&, const Result&)>;

  explicit Queue(const Options& options);
  ~Queue();

  void Call(Operation operation, Done done);
  // Answers a call that needs no server, at the next Update.
  void Answer(Error error, Done done);
  // For an error that no callback hears.
  void Complain(const Error& error) const;
  void Update();
  void Wait();

  // True from a call that found the server away until the next answer. Calls then get one try.
  bool away = false;

 private:
  using Clock = std::chrono::steady_clock;
  struct Pending {
    Operation operation;
    Done done;
    std::optional<Clock::time_point> deadline;
  };
  struct Connection;
  struct Flight;

  void Send();
  void Land(Flight& flight);

  Options options_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Flight> flight_;
  std::deque<Pending> calls_;
  std::deque<std::function<void()>> answers_;
  Clock::time_point retry_at_;
  size_t failures_ = 0;
};

}  // namespace casemate
