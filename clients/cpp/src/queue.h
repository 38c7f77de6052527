#pragma once

#include <deque>

#include "casemate/planner.h"

namespace casemate {

using Operation = v1::BatchRequest::Operation;
using Result = v1::BatchResponse::Result;

// Sends calls in order, one batch at a time, and resends each until its deadline.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  using Done = std::function<void(const Error&, const Result&)>;

  explicit Queue(const Options& options);
  ~Queue();

  void Call(Operation operation, Done done);
  void ExportProfile(const std::string& profile, Callback<std::string> done);
  void ImportProfile(const std::string& data, const std::string& profile, Callback<std::string> done);
  // Answers a call that needs no server, at the next Update.
  void Answer(Error error, Done done);
  // For an error that no callback hears.
  void Complain(const Error& error) const;
  void Update();
  void Wait();
  // Waits for the calls that are owed, without running the game's code.
  void Close();

  // True from a call that found the server away until the next answer. Calls then get one try.
  bool away = false;
  bool closing = false;
  // How many calls are under way that carry something to learn.
  int owed = 0;

 private:
  using Clock = std::chrono::steady_clock;
  struct Connection;
  struct Flight;
  struct Pending {
    Operation operation;
    Done done;
    // In place of the operation, for a method that a batch cannot hold. It runs on the flight's thread.
    std::function<void(Connection&, Flight&)> make{};
    // True for those, and for an operation whose batch was refused whole.
    bool alone = false;
    std::optional<Clock::time_point> deadline{};
  };

  void Add(Pending call);
  void Block();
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
