#include "decoder/events/payload/value_text.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::events {
namespace {

constexpr size_t kIpv4Size = 4;
constexpr size_t kIpv6Size = 16;
constexpr size_t kIpv6Groups = 8;
constexpr size_t kSidHeadSize = 8;

uint64_t big_endian(Bytes bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

std::string ipv4_text(Bytes address) {
  return fmt::format("{}.{}.{}.{}", address[0], address[1], address[2], address[3]);
}

std::string ipv6_groups_text(Bytes groups) {
  std::string text;
  for (size_t at = 0; at < groups.size(); at += 2) {
    text += fmt::format("{}{:x}", at == 0 ? "" : ":", big_endian(groups.subspan(at, 2)));
  }
  return text;
}

std::string ipv6_text(Bytes address) {
  constexpr std::array<uint8_t, 12> kMappedIpv4 = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  if (std::ranges::equal(address.first(kMappedIpv4.size()), kMappedIpv4)) {
    return "::ffff:" + ipv4_text(address.last(kIpv4Size));
  }
  size_t longest_zeros = 0;
  size_t longest_end = 0;
  for (size_t group = 0, zeros = 0; group < kIpv6Groups; ++group) {
    zeros = big_endian(address.subspan(group * 2, 2)) == 0 ? zeros + 1 : 0;
    if (zeros <= longest_zeros) continue;
    longest_zeros = zeros;
    longest_end = group + 1;
  }
  if (longest_zeros < 2) return ipv6_groups_text(address);
  return ipv6_groups_text(address.first((longest_end - longest_zeros) * 2)) +
         "::" + ipv6_groups_text(address.subspan(longest_end * 2));
}

}  // namespace

std::string ip_address_text(Bytes address) {
  if (address.size() == kIpv4Size) return ipv4_text(address);
  return address.size() == kIpv6Size ? ipv6_text(address) : hex_bytes(address);
}

std::string socket_address_text(Bytes address) {
  constexpr uint16_t kFamilyIpv4 = 2;
  constexpr uint16_t kFamilyIpv6 = 23;
  constexpr size_t kIpv4At = 4;
  constexpr size_t kIpv6At = 8;
  constexpr size_t kScopeAt = kIpv6At + kIpv6Size;

  if (address.size() < kIpv4At + kIpv4Size) return hex_bytes(address);
  const auto family = load<uint16_t>(address.data());
  const uint64_t port = big_endian(address.subspan(2, 2));
  if (family == kFamilyIpv4) return fmt::format("{}:{}", ipv4_text(address.subspan(kIpv4At)), port);
  if (family != kFamilyIpv6 || address.size() < kScopeAt) return hex_bytes(address);
  const uint32_t scope = address.size() >= kScopeAt + sizeof(uint32_t) ? load<uint32_t>(&address[kScopeAt]) : 0;
  const std::string host = ipv6_text(address.subspan(kIpv6At, kIpv6Size));
  return scope == 0 ? fmt::format("[{}]:{}", host, port) : fmt::format("[{}%{}]:{}", host, scope, port);
}

std::optional<size_t> sid_size(Bytes bytes) {
  if (bytes.size() < kSidHeadSize) return {};
  const size_t size = kSidHeadSize + bytes[1] * sizeof(uint32_t);
  return size <= bytes.size() ? std::optional(size) : std::nullopt;
}

std::string sid_text(Bytes sid) {
  if (sid_size(sid) != sid.size()) return hex_bytes(sid);
  std::string text = fmt::format("S-{}-{}", sid[0], big_endian(sid.subspan(2, kSidHeadSize - 2)));
  for (size_t at = kSidHeadSize; at < sid.size(); at += sizeof(uint32_t)) {
    text += fmt::format("-{}", load<uint32_t>(&sid[at]));
  }
  return text;
}

std::string system_time_text(Bytes time) {
  using Parts = std::array<uint16_t, 8>;
  if (time.size() != sizeof(Parts)) return hex_bytes(time);
  const auto [year, month, weekday, day, hour, minute, second, milli] = load<Parts>(time.data());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}", year, month, day, hour, minute, second, milli);
}

}  // namespace etwlens::events
