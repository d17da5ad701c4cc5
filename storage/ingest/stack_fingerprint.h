#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace etwlens::storage {

using StackFingerprint = std::array<uint64_t, 2>;
using StackFingerprintKey = std::array<uint64_t, 2>;

// SipHash-1-3 with 128 bits of output. Without the key, nobody can make two stacks that share one.
StackFingerprint stack_fingerprint(std::span<const uint64_t> frames, const StackFingerprintKey& key);

}  // namespace etwlens::storage
