#include "queue.h"

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <future>
#include <iostream>
#include <regex>
#include <thread>
#include <utility>

#include "casemate/v1/management.grpc.pb.h"
#include "casemate/v1/planner.grpc.pb.h"

namespace casemate {
namespace {

constexpr size_t kBatchSize = 256;
constexpr int kPausesMs[] = {0, 50, 100, 200, 400};
constexpr const char* kCodeNames[] = {
    "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
    "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
    "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"};

bool StartsWith(const std::string& text, const char* start) { return text.rfind(start, 0) == 0; }

std::shared_ptr<grpc::Channel> OpenChannel(const Options& options) {
  grpc::ChannelArguments arguments;
  // By default gRPC would wait up to two minutes to notice that the server is back.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  // Or a new planner would inherit the back-off of an old one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  std::string address = options.address;
  const std::regex loopback(R"((https?://)?(localhost|127(\.\d+){3}|\[::1\]):\d+/*)", std::regex::icase);
  const bool local = std::regex_match(address, loopback);
  if (local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(-1);
  // Unless told otherwise, a token leaves this machine only under TLS.
  bool tls = !options.root_certificates.empty() || (!options.token.empty() && !local);
  if (StartsWith(address, "http://") || StartsWith(address, "https://")) {
    tls = StartsWith(address, "https://");
    address.erase(0, address.find("//") + 2);
    address.erase(address.find_last_not_of('/') + 1);
  }
  grpc::SslCredentialsOptions trust;
  trust.pem_root_certs = options.root_certificates;
  const auto credentials = tls ? grpc::SslCredentials(trust) : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(address, credentials, arguments);
}

std::string PercentEncoded(const std::string& text) {
  constexpr char kHex[] = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char byte : text) {
    if (byte < 128 && (std::isalnum(byte) || std::strchr("-._~", byte))) encoded += char(byte);
    else encoded += {'%', kHex[byte >> 4], kHex[byte & 15]};
  }
  return encoded;
}

// gRPC aborts the process on a header that is not printable ASCII.
bool FitsHeader(const std::string& text) {
  return std::all_of(text.begin(), text.end(), [](char letter) { return letter >= ' ' && letter <= '~'; });
}

}  // namespace

struct Queue::Connection {
  explicit Connection(const std::shared_ptr<grpc::Channel>& channel) : planner(channel), management(channel) {}

  v1::PlannerService::Stub planner;
  v1::ManagementService::Stub management;
};

// One blocking call on a thread of its own. gRPC's callback API would let go of the channel on gRPC's
// threads, and can abort the process when a planner is destroyed.
struct Queue::Flight {
  grpc::ClientContext context;
  v1::BatchRequest request;
  v1::BatchResponse response;
  grpc::Status status;
  // Last, so that its thread is joined before the rest is destroyed.
  std::future<void> over;
};

Queue::Queue(const Options& options) : options_(options), connection_(new Connection(OpenChannel(options))) {
  // A token that was read from a file ends in a newline.
  options_.token.erase(options_.token.find_last_not_of(" \r\n") + 1);
}

Queue::~Queue() {
  if (flight_) flight_->context.TryCancel();
}

void Queue::Add(Pending call) {
  if (!FitsHeader(options_.token)) return Answer({"INVALID_ARGUMENT", "the token is not printable ASCII"}, call.done);
  calls_.push_back(std::move(call));
}

void Queue::Call(Operation operation, Done done) { Add({std::move(operation), std::move(done)}); }

void Queue::ExportProfile(const std::string& profile, Callback<std::string> done) {
  v1::ExportProfileRequest request;
  request.set_case_base(options_.case_base);
  request.set_profile(profile);
  const auto response = std::make_shared<v1::ExportProfileResponse>();
  const auto make = [request, response](Connection& connection, Flight& flight) {
    flight.status = connection.management.ExportProfile(&flight.context, request, response.get());
  };
  Add({{}, [response, done](const Error& error, const Result&) { done(error, response->data()); }, make, true});
}

void Queue::ImportProfile(const std::string& data, const std::string& profile, Callback<std::string> done) {
  v1::ImportProfileRequest request;
  request.set_case_base(options_.case_base);
  request.set_profile(profile);
  request.set_data(data);
  const auto response = std::make_shared<v1::ImportProfileResponse>();
  const auto make = [request, response](Connection& connection, Flight& flight) {
    flight.status = connection.management.ImportProfile(&flight.context, request, response.get());
  };
  Add({{}, [response, done](const Error& error, const Result&) { done(error, response->profile().name()); }, make, true});
}

void Queue::Answer(Error error, Done done) {
  answers_.push_back([error, done] { done(error, {}); });
}

void Queue::Complain(const Error& error) const {
  if (options_.on_error && !closing) return options_.on_error(error);
  std::cerr << "casemate: " << error.code << ": " << error.message << "\n";
}

void Queue::Update() {
  if (flight_ && flight_->over.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    Land(*std::exchange(flight_, nullptr));
  }
  // Answers that these callbacks add wait for the next frame, or asking again would never return.
  for (const auto& answer : std::exchange(answers_, {})) answer();
  // A call's time starts here, so that a long frame cannot use it up.
  for (auto call = calls_.rbegin(); call != calls_.rend() && !call->deadline; ++call) {
    call->deadline = Clock::now() + options_.timeout;
  }
  if (!flight_ && !calls_.empty() && Clock::now() >= retry_at_) Send();
}

void Queue::Wait() {
  for (Update(); !calls_.empty() || !answers_.empty(); Update()) Block();
}

void Queue::Close() {
  closing = true;
  while (owed > 0 && !(calls_.empty() && answers_.empty())) {
    Block();
    Update();
  }
}

void Queue::Block() {
  if (flight_) flight_->over.wait();
  std::this_thread::sleep_until(retry_at_);
}

void Queue::Send() {
  flight_ = std::make_unique<Flight>();
  Flight* flight = flight_.get();
  flight->request.set_case_base(options_.case_base);
  for (size_t i = 0; i < std::min(calls_.size(), kBatchSize); ++i) {
    if (i > 0 && (calls_[i].alone || calls_[0].alone)) break;
    *flight->request.add_operations() = calls_[i].operation;
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(*calls_.front().deadline - Clock::now());
  flight->context.set_deadline(std::chrono::system_clock::now() + left);
  if (!options_.case_base.empty()) {
    flight->context.AddMetadata("casemate-case-base", PercentEncoded(options_.case_base));
  }
  if (!options_.token.empty()) flight->context.AddMetadata("authorization", "Bearer " + options_.token);
  flight->over = std::async(std::launch::async, [flight, connection = connection_.get(), make = calls_.front().make] {
    if (make) {
      make(*connection, *flight);
      flight->response.add_results();
    } else {
      flight->status = connection->planner.Batch(&flight->context, flight->request, &flight->response);
    }
  });
}

void Queue::Land(Flight& flight) {
  const grpc::Status& status = flight.status;
  const size_t sent = flight.request.operations_size();
  if (status.ok() && size_t(flight.response.results_size()) == sent) {
    away = false;
    failures_ = 0;
    for (const Result& result : flight.response.results()) {
      answers_.push_back([result, done = std::move(calls_.front().done)] {
        done({result.error().code(), result.error().message()}, result);
      });
      calls_.pop_front();
    }
    return;
  }
  // One bad value, such as text that is not UTF-8, must not fail the calls beside it.
  if (status.error_code() == grpc::INVALID_ARGUMENT && sent > 1) {
    for (size_t i = 0; i < sent; ++i) calls_[i].alone = true;
    return;
  }
  // A server that is too busy for a whole batch has applied none of it, and one that stops cancels its calls.
  const bool busy = status.error_code() == grpc::RESOURCE_EXHAUSTED || status.error_code() == grpc::CANCELLED;
  const size_t code = busy ? grpc::UNAVAILABLE : status.error_code();
  const Error error = status.ok() ? Error{"INTERNAL", "the reply lacks a result"}
                                  : Error{kCodeNames[code < std::size(kCodeNames) ? code : 2], status.error_message()};
  const std::chrono::milliseconds pause(kPausesMs[std::min(failures_++, std::size(kPausesMs) - 1)]);
  auto next_try = Clock::now() + pause;
  if (code == grpc::DEADLINE_EXCEEDED) next_try = std::max(next_try, *calls_.front().deadline);
  const bool retry = error.away() && !away;
  size_t lost = 0;
  for (; lost < sent && (!retry || *calls_.front().deadline <= next_try); ++lost) {
    Answer(error, std::move(calls_.front().done));
    calls_.pop_front();
  }
  if (lost > 0) away = error.away();
  else retry_at_ = next_try;
}

}  // namespace casemate
