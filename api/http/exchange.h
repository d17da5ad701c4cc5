#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/http/message.h"
#include "decoder/base/error.h"

namespace etwlens::http {

struct RequestHead {
  std::string method;
  // Path and query as they were sent: not decoded, not normalised, and not always well formed or even UTF-8.
  std::string target;
  Headers headers;
  std::string peer;  // "127.0.0.1" or "::1"
  // Zero without a body; nothing for a chunked one.
  std::optional<uint64_t> content_length = 0;
};

// The body of a reply that is sent while it is made. For one thread at a time, and never a listener's thread.
// Destroying it before finish() cuts the connection, so that the client sees that the body is incomplete.
class ReplyStream {
 public:
  virtual ~ReplyStream() = default;

  // Sends `text` at once and waits while the client is behind, so write tens of kilobytes a call where speed matters.
  // Throws Error (kCancelled) once the client has gone or stalled, or the server stops.
  virtual void write(std::string_view text) = 0;
  virtual void finish() = 0;
};

// One request and its answer. Any thread may call it, and no call blocks. The first answer counts and later ones are
// ignored. If the last owner lets go without answering, the connection is cut.
class Exchange {
 public:
  // No failure means that the sink has had the whole body. Else: kTooLarge past the limit, kDeadline for a stalled
  // client, kUnreadable for broken chunks, kCancelled if the client has gone, or what the sink threw.
  using BodyDone = std::function<void(std::optional<Error> failure)>;

  virtual ~Exchange() = default;

  virtual const RequestHead& head() const = 0;

  // Accepts the body; call it at most once, before answering. `sink` and then `done` run on a listener's thread and are
  // released afterwards. `done` runs exactly once, also for an empty body. It runs inside this call if the declared
  // length is above `max_bytes` or the client has gone.
  virtual void read_body(uint64_t max_bytes, BodySink sink, BodyDone done) = 0;

  // If a body is still unread, it never reaches the program, and the connection closes after the answer.
  virtual void reply(Response response) = 0;
  // Sends the head now; the body follows in chunks.
  virtual std::unique_ptr<ReplyStream> reply_stream(int status, Headers headers) = 0;

  // `callback` runs at most once, if the connection ends before the answer is complete; at once if it already has. It
  // must not block. It replaces an earlier one, and is released when the exchange ends.
  virtual void on_client_gone(std::function<void()> callback) = 0;
};

}  // namespace etwlens::http
