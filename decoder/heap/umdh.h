#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "decoder/base/time.h"
#include "decoder/events/event.h"
#include "decoder/heap/snapshot.h"

// The text files of Microsoft's UMDH: the log of one process's heaps, and the diff of two logs.
namespace etwlens::heap {

// Room for ten million blocks in UTF-16.
constexpr uint64_t kMaxUmdhSize = uint64_t{1} << 30;

// Of the amounts in a diff, which does not say. The values are stored.
enum class NumberBase : uint8_t { kDecimal = 10, kHex = 16 };

struct UmdhFile {
  bool is_diff() const { return snapshots.size() == 2; }

  std::vector<Snapshot> snapshots;  // one of a log, the old and the new of a diff, none if the text holds neither
  NumberBase base = NumberBase::kHex;
  uint32_t pid = kNoId;
  std::string process_name;
  std::optional<FileTime> time;  // to the minute, and in the machine's own zone, which is not named
  std::vector<std::string> warnings;
};

bool looks_like_umdh(Bytes head);
// Throws past kMaxUmdhSize.
void check_umdh_size(uint64_t size);

// Takes any encoding and line ending. What is cut off or does not add up is told in each snapshot's flaw. Throws
// kInvalidArgument for a diff whose base is not given and cannot be told.
UmdhFile parse_umdh(Bytes file, std::optional<NumberBase> base, Progress& progress);

}  // namespace etwlens::heap
