#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

#include "api/http/exchange.h"

namespace etwlens::http {

struct ServerOptions {
  uint16_t port = 0;  // 0 takes any free port
  size_t max_connections = 256;
  size_t max_head_bytes = 65536;
  // From a request's first byte, or a new connection, to the end of its headers.
  std::chrono::milliseconds head_timeout = std::chrono::seconds(10);
  // How long a body, in either direction, may make no progress. Waiting for our own answer is not limited.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(60);
  // Between two requests on one connection.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(60);
};

// Runs on a listener's thread as soon as the head has arrived, so it must not block. An exception becomes a 500.
using Handler = std::function<void(const std::shared_ptr<Exchange>& exchange)>;

// Listens on 127.0.0.1, and on [::1] where there is one. What never reaches the handler (a malformed or oversized head,
// too many connections) is refused with application/problem+json.
class Server {
 public:
  // Throws Error (kConflict) if the port is taken.
  Server(const ServerOptions& options, Handler handler);
  // Cuts every connection and waits for running callbacks; none starts afterwards. Exchanges and streams that outlive
  // the server stay safe to use, and behave as if their client had gone. Not for a listener's thread.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  uint16_t port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace etwlens::http
