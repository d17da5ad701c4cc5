#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// What ipt.sys takes and gives on x64. Microsoft does not document it.
namespace etwlens::capture::ipt_sys {

constexpr const char* kService = "Ipt";
constexpr const char* kDevice = R"(\??\IPT)";
constexpr uint32_t kFirstBuild = 17763;

constexpr uint32_t kRequestCode = 0x220004;
constexpr uint32_t kReadCode = 0x220006;  // for Type::kRead

enum class Type : uint32_t {
  kVersion = 0,
  kSize = 1,       // trace version, process; gives the version and the size
  kRead = 2,       // likewise; gives a DataHeader and what follows
  kStart = 5,      // process, option
  kStop = 6,       // process
  kPause = 7,      // thread; gives a byte, 1 if it was being traced
  kResume = 8,     // likewise
  kOption = 9,     // process; gives the option
  kSetRange = 13,  // thread, a u32 index and a u32 kind in one word, first address, last address
  kGetRange = 14,  // thread, index; gives a u32 kind, the first address and the last
};

struct Request {
  uint32_t major = 1;
  uint32_t minor = 0;
  Type type{};
  uint32_t padding = 0;
  std::array<uint64_t, 4> arguments{};
};
using Reply = std::array<uint64_t, 3>;

struct Sizes {
  size_t request = 0;
  size_t reply = 0;
  friend bool operator==(const Sizes&, const Sizes&) = default;
};
// Windows 10 version 2004 grew both, and added the ranges.
constexpr Sizes kNewSizes{0x30, 0x18};
constexpr Sizes kOldSizes{0x28, 0x10};
static_assert(sizeof(Request) == kNewSizes.request && sizeof(Reply) == kNewSizes.reply);

constexpr uint16_t kTraceVersion = 1;

struct DataHeader {
  uint16_t version = 0;
  uint16_t is_valid = 0;
  uint32_t size = 0;  // of the threads' records
};

// A u64 thread id, then this, then the whole ring. Nothing is padded.
struct RingHeader {
  uint32_t timing_mode = 0;
  uint32_t mtc_frequency = 0;
  uint32_t clock_ratio = 0;
  uint32_t offset = 0;  // where the processor writes next
  uint32_t size = 0;
};

// The option word: a ring buffer for user mode, without timing packets.
constexpr uint64_t kRingMode = 1;
constexpr unsigned kRingSizeShift = 16;  // 4 KB, doubled this often

constexpr uint32_t kMaxRanges = 4;
enum class RangeKind : uint32_t { kOff, kFilter, kStop };

struct Range {
  RangeKind kind = RangeKind::kOff;
  uint64_t first = 0;
  uint64_t last = 0;
  friend bool operator==(const Range&, const Range&) = default;
};

}  // namespace etwlens::capture::ipt_sys
