#include "api/routing/call.h"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/jobs/job_json.h"
#include "api/log.h"
#include "api/routing/binding.h"
#include "api/routing/list_export.h"
#include "api/routing/outputs.h"
#include "api/routing/problem.h"
#include "api/routing/spelling.h"
#include "api/security/guard.h"
#include "decoder/base/text.h"
#include "storage/os/folder.h"

namespace etwlens::api {
namespace {

using Clock = std::chrono::steady_clock;

bool header_has(const http::RequestHead& head, std::string_view name, std::string_view word) {
  return to_lower_ascii(head.headers.get(name).value_or("")).find(word) != std::string::npos;
}

// All that can be known from the head, so that a body which will be refused is never read.
void check_body(const Body& expected, const http::RequestHead& head) {
  if (head.content_length == 0U) return;
  if (expected.kind == Body::Kind::kNone) {
    throw Error(ErrorCode::kInvalidArgument, "This route takes no body.",
                "Put the parameters in the URL. With curl, -G moves what -d gives there.");
  }
  if (header_has(head, "Content-Type", "multipart/")) {
    throw Error(
        ErrorCode::kInvalidArgument, "The body is a multipart form, but the route takes the content itself.",
        "With curl, write --data-binary \"@FILE\" in place of -F. In PowerShell, use -InFile in place of -Form.");
  }
}

void check_free_space(const std::string& folder, uint64_t needed) {
  if (const uint64_t free = os::free_space(folder); needed > free) {
    throw Error(ErrorCode::kDiskFull, fmt::format("The file has {} bytes, and the disk has {} free.", needed, free),
                "Free some space or delete traces that you no longer need, then try again.");
  }
}

// Its steps follow one another, though on different threads.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(const CallServices& services, std::shared_ptr<http::Exchange> exchange)
      : services_(services), exchange_(std::move(exchange)), head_(exchange_->head()) {}

  void begin() { attempt(&Call::accept); }

 private:
  void attempt(void (Call::*step)()) {
    try {
      (this->*step)();
    } catch (const std::exception&) {
      fail(current_error());
    }
  }

  void accept() {
    context_.caller = admit(head_, services_.credentials);
    context_.host = *head_.headers.get("Host");
    context_.last_event_id = head_.headers.get("Last-Event-ID").value_or("");
    target_ = parse_target(head_.target);
    if (!find_route()) return;
    require_scope(*route_->scope, context_.caller, head_);
    check_body(route_->body, head_);
    if (route_->body.kind != Body::Kind::kJson) bind();
    lane_ = route_->lane == Lane::kQuick && arguments_ && asks_for_export(*arguments_) ? Lane::kLong : route_->lane;
    context_.progress = services_.lanes[lane_].reserve();
    if (route_->body.kind == Body::Kind::kNone) {
      enqueue();
    } else {
      receive_body();
    }
  }

  // Returns false once it has answered 405. Which routes exist is told only to those with a token.
  bool find_route() {
    const std::string method = head_.method == "HEAD" ? "GET" : head_.method;
    std::vector<std::string> allowed;
    for (RouteTable::Match& match : services_.routes.match(target_.segments)) {
      if (std::ranges::count(allowed, match.route->method) == 0) allowed.push_back(match.route->method);
      if (match.route->method != method) continue;
      route_ = match.route;
      context_.route = route_->method + ' ' + route_->path;
      context_.path_values = std::move(match.path_values);
      return true;
    }
    require_scope(Scope::kRead, context_.caller, head_);
    if (allowed.empty()) {
      throw Error(ErrorCode::kNotFound, fmt::format("There is no route {}.", in_quotes(path())),
                  fmt::format("The nearest is {}. GET {}/openapi.json lists them all.",
                              services_.routes.nearest_path(target_.segments), kApiPrefix));
    }
    refuse_method(allowed);
    return false;
  }

  void refuse_method(const std::vector<std::string>& allowed) {
    http::Response response =
        problem(Error(ErrorCode::kInvalidArgument,
                      fmt::format("{} does not take {}.", in_quotes(path()), in_quotes(head_.method)),
                      fmt::format("Use {}. With curl, -X names the method.", list_of(allowed, "or"))),
                kMethodNotAllowed);
    std::string list;
    for (const std::string& method : allowed)
      list.append(list.empty() ? "" : ", ").append(method == "GET" ? "GET, HEAD" : method);
    response.headers.set("Allow", list);
    conclude(std::move(response), Job::State::kFailed);
  }

  void receive_body() {
    if (route_->body.kind == Body::Kind::kFile) {
      const uint64_t declared = head_.content_length.value_or(0);
      if (declared <= route_->body.max_bytes) check_free_space(services_.upload_folder, declared);
      context_.upload = std::make_shared<os::TempFile>(services_.upload_folder);
    }
    const std::shared_ptr<Call> self = shared_from_this();
    exchange_->read_body(
        route_->body.max_bytes, [self](Bytes piece) { self->take(piece); },
        [self](const std::optional<Error>& failure) {
          failure ? self->fail(*failure) : self->attempt(&Call::received);
        });
  }

  void take(Bytes piece) {
    if (context_.upload) {
      context_.upload->append(piece);
    } else {
      body_ += as_text(piece);
    }
  }

  void received() {
    if (!arguments_) bind();
    enqueue();
  }

  void bind() { arguments_ = bind_arguments(*route_, target_.query, body_); }

  void enqueue() {
    if (can_become_job(lane_) && header_has(head_, "Prefer", "respond-async")) {
      become_job();
    } else {
      exchange_->on_client_gone([weak = std::weak_ptr(context_.progress)] {
        if (const auto progress = weak.lock()) progress->cancel();
      });
    }
    services_.lanes[lane_].run([self = shared_from_this()] { self->attempt(&Call::run); });
  }

  void become_job() {
    const Job job = services_.jobs.add(head_.method + ' ' + path(), context_.caller, context_.progress);
    job_id_ = job.id;
    Reply reply(job_with_result(job));
    reply.headers.set("Location", job_path(job));
    reply.headers.set("Preference-Applied", "respond-async");
    send({kAccepted, std::move(reply.headers), std::move(reply.body)});
  }

  void run() {
    context_.progress->check();
    if (job_id_) services_.jobs.start(*job_id_);
    if (std::optional<http::Response> response = respond()) {
      conclude(std::move(*response), Job::State::kSucceeded);
    } else {
      account(route_->status);
    }
  }

  // Gives nothing if the reply has been streamed.
  std::optional<http::Response> respond() {
    const Request request(*arguments_, context_);
    Reply reply = route_->handler(request);
    http::Response response{reply.status.value_or(route_->status), std::move(reply.headers), std::move(reply.body)};
    if (!reply.producer) return response;
    if (job_id_) {
      CollectingOutput output(response.body, request.progress());
      reply.producer(output);
      return response;
    }
    StreamingOutput output(*exchange_, response, request.progress());
    reply.producer(output);
    return output.finish() ? std::nullopt : std::optional(std::move(response));
  }

  void fail(const Error& error) {
    conclude(problem(error), error.code() == ErrorCode::kCancelled ? Job::State::kCancelled : Job::State::kFailed);
  }

  // Whoever has the answer may rely on the upload being gone, the place free and the audit line written.
  void conclude(http::Response response, Job::State state) {
    context_.upload.reset();
    context_.progress.reset();
    account(response.status);
    if (job_id_) {
      services_.jobs.finish(*job_id_, state, std::move(response));
    } else {
      send(std::move(response));
    }
  }

  void send(http::Response response) {
    add_security_headers(response.headers);
    exchange_->reply(std::move(response));
  }

  // Only checked arguments are logged, as a stray parameter could be a token. Callers without a token are only counted,
  // or any user could flush the audit log.
  void account(int status) {
    services_.traffic.record(context_.route, status, std::chrono::nanoseconds(Clock::now() - began_).count());
    if (route_ == nullptr || route_->scope != Scope::kControl || context_.caller == Scope::kOpen) return;
    log::audit(fmt::format("{} {} status={} peer={} token={} arguments={}", head_.method, in_quotes(path()), status,
                           head_.peer, scope_name(context_.caller), arguments_ ? arguments_->json().dump() : "null"));
  }

  std::string path() const { return head_.target.substr(0, head_.target.find('?')); }

  const CallServices& services_;
  const std::shared_ptr<http::Exchange> exchange_;
  const http::RequestHead& head_;
  const Clock::time_point began_ = Clock::now();
  Target target_;
  const Route* route_ = nullptr;
  Lane lane_ = Lane::kQuick;
  Request::Context context_;
  std::string body_;
  std::optional<Arguments> arguments_;
  std::optional<std::string> job_id_;
};

}  // namespace

void begin_call(const CallServices& services, std::shared_ptr<http::Exchange> exchange) {
  std::make_shared<Call>(services, std::move(exchange))->begin();
}

}  // namespace etwlens::api
