#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace etwlens::testing {

// A TCP connection to a test's own server, for what a well-behaved HTTP client would never send. A call that has to
// wait unreasonably long throws.
class RawClient {
 public:
  explicit RawClient(uint16_t port, const char* address = "127.0.0.1");
  ~RawClient();

  static bool machine_has_ipv6();

  void send(std::string_view text);
  // Sends up to `limit` bytes, and returns how many went before the server stopped taking them.
  uint64_t send_until_blocked(uint64_t limit);

  // Up to and including `ending`.
  std::string read_until(std::string_view ending);
  std::string read_until_closed();

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace etwlens::testing
