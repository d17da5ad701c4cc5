#include "tests/api/http/raw_client.h"

#include <chrono>
#include <optional>
#include <stdexcept>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace etwlens::testing {

using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds kPatience(30);
constexpr std::chrono::milliseconds kBlocked(300);
constexpr size_t kPieceBytes = 64 * 1024;

struct RawClient::Connection {
  // The bytes that the operation moved: 0 if the connection has ended, nothing if the time ran out.
  template <typename Start>
  std::optional<size_t> await(std::chrono::milliseconds limit, const Start& start) {
    std::optional<size_t> moved;
    start([&](const error_code& error, size_t size) {
      if (error != boost::asio::error::operation_aborted) moved = size;
    });
    context.restart();
    if (context.run_for(limit) == 0) socket.cancel();
    context.run();
    return moved;
  }

  std::optional<size_t> write_some(std::string_view text, std::chrono::milliseconds limit) {
    return await(limit,
                 [&](auto done) { socket.async_write_some(boost::asio::buffer(text.data(), text.size()), done); });
  }

  bool read_more() {
    std::string piece(kPieceBytes, '\0');
    const auto size = await(kPatience, [&](auto done) { socket.async_read_some(boost::asio::buffer(piece), done); });
    if (!size) throw std::runtime_error("the server is silent after: " + received);
    received.append(piece, 0, *size);
    return *size != 0;
  }

  boost::asio::io_context context;
  tcp::socket socket{context};
  std::string received;
};

RawClient::RawClient(uint16_t port, const char* address) : connection_(std::make_unique<Connection>()) {
  connection_->socket.connect({boost::asio::ip::make_address(address), port});
  connection_->socket.set_option(tcp::no_delay(true));
}

RawClient::~RawClient() = default;

bool RawClient::machine_has_ipv6() {
  Connection probe;
  error_code error;
  return !probe.socket.open(tcp::v6(), error) &&
         !probe.socket.bind({boost::asio::ip::address_v6::loopback(), 0}, error);
}

void RawClient::send(std::string_view text) {
  while (!text.empty()) {
    const size_t size = connection_->write_some(text, kPatience).value_or(0);
    if (size == 0) throw std::runtime_error("the server takes no more");
    text.remove_prefix(size);
  }
}

uint64_t RawClient::send_until_blocked(uint64_t limit) {
  const std::string piece(kPieceBytes, 'x');
  uint64_t sent = 0;
  while (sent < limit) {
    const size_t size = connection_->write_some(std::string_view(piece).substr(0, limit - sent), kBlocked).value_or(0);
    if (size == 0) break;
    sent += size;
  }
  return sent;
}

std::string RawClient::read_until(std::string_view ending) {
  std::string& received = connection_->received;
  while (received.find(ending) == std::string::npos) {
    if (!connection_->read_more()) throw std::runtime_error("the server closed the connection after: " + received);
  }
  std::string text = received.substr(0, received.find(ending) + ending.size());
  received.erase(0, text.size());
  return text;
}

std::string RawClient::read_until_closed() {
  while (connection_->read_more()) {
  }
  return std::exchange(connection_->received, {});
}

}  // namespace etwlens::testing
