#include "api/http/server.h"

#include <random>
#include <utility>
#include <vector>

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>
#include <cpprest/http_listener.h>
#include <fmt/core.h>

#include "api/http/cpprest_bridge.h"
#include "api/http/dispatch.h"

namespace etwlens::http {
namespace {

using web::http::experimental::listener::http_listener;
using web::http::experimental::listener::http_listener_config;

// Below the ranges from which Linux and Windows give ports to outgoing connections.
constexpr uint16_t kFirstSparePort = 16384;
constexpr uint16_t kLastSparePort = 32767;
constexpr int kSparePortAttempts = 50;

http_listener_config config_from(const ServerOptions& options) {
  http_listener_config config;
  config.limits = {.max_connections = options.max_connections,
                   .max_head_bytes = options.max_head_bytes,
                   .head_timeout = options.head_timeout,
                   .stall_timeout = options.stall_timeout,
                   .idle_timeout = options.idle_timeout};
  return config;
}

// Windows reports a port that another program holds exclusively as forbidden.
bool means_taken(const boost::system::error_code& code) {
  return code == boost::asio::error::address_in_use || code == boost::asio::error::access_denied;
}

}  // namespace

class Server::Listener {
 public:
  Listener(const ServerOptions& options, uint16_t port, Handler handler) : port_(port), handler_(std::move(handler)) {
    if (const boost::system::error_code failure = listen("127.0.0.1", options)) refuse(failure);
    // A machine may have no IPv6. But if another program has the port there, "localhost" would lead to it.
    if (const boost::system::error_code failure = listen("[::1]", options); means_taken(failure)) refuse(failure);
  }

  uint16_t port() const { return port_; }

 private:
  boost::system::error_code listen(std::string_view host, const ServerOptions& options) {
    http_listener listener(to_cpprest(fmt::format("http://{}:{}/", host, port_)), config_from(options));
    const auto serve = [this, options](const web::http::http_request& request) {
      dispatch(request, options, handler_);
    };
    listener.support(serve);
    // cpprestsdk would answer these two itself, past every guard.
    listener.support(web::http::methods::OPTIONS, serve);
    listener.support(web::http::methods::TRCE, serve);
    try {
      listener.open().get();
    } catch (const boost::system::system_error& error) {
      return error.code();
    }
    listeners_.push_back(std::move(listener));
    return {};
  }

  [[noreturn]] void refuse(const boost::system::error_code& failure) const {
    if (means_taken(failure)) {
      throw Error(ErrorCode::kConflict, fmt::format("Port {} is in use or reserved.", port_),
                  "Stop the program that has it, which may be another etwlens, or choose another with --port.");
    }
    throw Error(ErrorCode::kInternal, fmt::format("Cannot listen on port {}: {}.", port_, failure.message()),
                "Check that the loopback network is up, or choose another port with --port.");
  }

  const uint16_t port_;
  const Handler handler_;
  std::vector<http_listener> listeners_;  // last, so that they stop before the handler goes
};

Server::Server(const ServerOptions& options, Handler handler) {
  if (options.port != 0) {
    listener_ = std::make_unique<Listener>(options, options.port, std::move(handler));
    return;
  }
  // The system would pick a port that is free for one of the two addresses only.
  std::random_device random;
  std::uniform_int_distribution<uint16_t> spare_port(kFirstSparePort, kLastSparePort);
  for (int attempt = 1; !listener_; ++attempt) {
    try {
      listener_ = std::make_unique<Listener>(options, spare_port(random), handler);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kConflict || attempt == kSparePortAttempts) throw;
    }
  }
}

Server::~Server() = default;

uint16_t Server::port() const {
  return listener_->port();
}

}  // namespace etwlens::http
