#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "api/http/message.h"
#include "decoder/base/byte_source.h"
#include "decoder/base/progress.h"

namespace etwlens::http {

struct ClientRequest {
  std::string method = "GET";
  // http or https. Characters that a URL may not hold raw are escaped; escapes that are there stay.
  std::string url;
  Headers headers;
  // Borrowed, and read piece by piece as the socket takes it. Wrap text in a MemorySource.
  const ByteSource* body = nullptr;
  std::function<void(uint64_t sent, uint64_t total)> on_upload;
  // How long the server may be silent, which includes the time that it works on the answer.
  std::chrono::seconds timeout = std::chrono::minutes(1);
  // [http://][USER:PASSWORD@]HOST:PORT, in place of the system's proxy.
  std::string proxy;
  // Borrowed. Cancelling it ends the wait, even for a silent server.
  const Progress* progress = nullptr;
};

struct ResponseHead {
  int status = 0;
  Headers headers;
};

// Chooses where the body goes once the status is known.
using SinkChooser = std::function<BodySink(const ResponseHead& head)>;

// Waits until the whole reply has passed through the sink. Any status is a reply. Throws Error: kNotFound if the server
// cannot be reached, kDeadline if it stays silent, kUnreadable if the reply is cut off; and what a callback throws.
// Callbacks run one at a time, on any thread, and never after the return. GET follows redirects. The system's proxy is
// used, but never for a loopback address. A server's certificate must be trusted by the system, and have its name.
ResponseHead send(const ClientRequest& request, const SinkChooser& choose_sink);

// The same, with the reply in memory.
Response send(const ClientRequest& request);

// Throws kInvalidArgument unless it can be a request's proxy.
void check_proxy(const std::string& proxy);

}  // namespace etwlens::http
