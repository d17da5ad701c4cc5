#pragma once

#include <string_view>

#include "decoder/base/bytes.h"

// A bundle is gzip around the signature, the version as a u16, and records. docs/bundles.md gives their layouts.
namespace etwlens::storage {

constexpr std::string_view kBundleSignature = "etwlens bundle";
constexpr uint16_t kBundleVersion = 1;
constexpr std::string_view kBundleExtension = ".etwb";

// The values are stored. Each record starts with this byte and the size of its body as a u32.
enum class BundleRecord : uint8_t {
  kTrace = 1,
  kClock = 2,
  kType = 3,
  kEvent = 4,
  kProcess = 5,
  kThread = 6,
  kModule = 7,
  kEarlierProcesses = 8,
  kManifest = 9,
  kImageName = 10,
  kImage = 11,
  kEnd = 12,
  // From here on, a kind that a reader does not know is skipped. So a later etwlens can add what is not essential.
  kFirstOptional = 128,
};

// Export keeps to the limits that import sets. Images have those of one Intel PT request besides.
constexpr size_t kMaxBundleImages = 4096;
constexpr size_t kMaxBundleManifests = 1024;
constexpr uint64_t kMaxBundleManifestBytes = uint64_t{64} << 20;
constexpr uint64_t kMaxBundleStateRecords = 2'000'000;

inline bool looks_like_bundle(Bytes head) {
  return as_text(head).starts_with(kBundleSignature);
}

// Throws kTooLarge unless `amount` is within `limit`. `what` completes "more than 4096 ...".
void check_bundle_limit(uint64_t amount, uint64_t limit, std::string_view what);
// Throws kUnreadable. `why` completes "The bundle is damaged: ...".
[[noreturn]] void refuse_bundle(std::string_view why);

}  // namespace etwlens::storage
