#include "decoder/events/provider_hash.h"

#include <algorithm>
#include <array>
#include <bit>

#include "decoder/base/ascii.h"
#include "decoder/base/bytes.h"

namespace etwlens::events {
namespace {

constexpr std::array<uint8_t, 16> kNamespace = {0x48, 0x2C, 0x2D, 0xB2, 0xC3, 0x90, 0x47, 0xC8,
                                                0x87, 0xF8, 0x1A, 0x15, 0xBF, 0xC1, 0x30, 0xFB};
constexpr size_t kVersionByte = 7;
constexpr uint8_t kNameBasedVersion = 0x50;

// SHA-1 (FIPS 180-4), which serves here only to name things.
constexpr size_t kBlockBytes = 64;
constexpr size_t kRoundsPerStage = 20;
using Digest = std::array<uint32_t, 5>;

uint32_t stage_term(size_t stage, uint32_t b, uint32_t c, uint32_t d) {
  switch (stage) {
    case 0: return ((b & c) | (~b & d)) + 0x5A827999;
    case 1: return (b ^ c ^ d) + 0x6ED9EBA1;
    case 2: return ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDC;
    default: return (b ^ c ^ d) + 0xCA62C1D6;
  }
}

void absorb(Digest& digest, Bytes block) {
  std::array<uint32_t, 4 * kRoundsPerStage> words{};
  for (size_t index = 0; index < kBlockBytes; ++index) words[index / 4] = words[index / 4] << 8 | block[index];
  for (size_t index = kBlockBytes / 4; index < words.size(); ++index) {
    words[index] = std::rotl(words[index - 3] ^ words[index - 8] ^ words[index - 14] ^ words[index - 16], 1);
  }
  Digest state = digest;
  for (size_t round = 0; round < words.size(); ++round) {
    const auto [a, b, c, d, e] = state;
    state = {std::rotl(a, 5) + stage_term(round / kRoundsPerStage, b, c, d) + e + words[round], a, std::rotl(b, 30), c,
             d};
  }
  for (size_t index = 0; index < digest.size(); ++index) digest[index] += state[index];
}

Digest sha1(ByteBuffer message) {
  const uint64_t bits = uint64_t{message.size()} * 8;
  message.push_back(0x80);
  while ((message.size() + sizeof bits) % kBlockBytes != 0) message.push_back(0);
  for (int shift = 56; shift >= 0; shift -= 8) message.push_back(static_cast<uint8_t>(bits >> shift));
  Digest digest = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
  for (size_t at = 0; at < message.size(); at += kBlockBytes) absorb(digest, Bytes(message).subspan(at, kBlockBytes));
  return digest;
}

}  // namespace

std::optional<Guid> guid_from_name(std::string_view name) {
  if (name.empty() || std::ranges::any_of(name, [](char letter) { return (letter & 0x80) != 0; })) return std::nullopt;
  ByteBuffer message(kNamespace.begin(), kNamespace.end());
  for (const char letter : name) {  // in upper case, as big-endian UTF-16
    message.push_back(0);
    message.push_back(static_cast<uint8_t>(upper_ascii(letter)));
  }
  const Digest digest = sha1(std::move(message));
  Guid guid;
  for (size_t index = 0; index < guid.bytes.size(); ++index) {
    guid.bytes[index] = static_cast<uint8_t>(digest[index / 4] >> (24 - 8 * (index % 4)));
  }
  guid.bytes[kVersionByte] = static_cast<uint8_t>((guid.bytes[kVersionByte] & 0x0F) | kNameBasedVersion);
  return guid;
}

}  // namespace etwlens::events
