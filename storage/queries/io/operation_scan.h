#pragma once

#include <map>
#include <vector>

#include "storage/queries/io/owner.h"
#include "storage/queries/io/path_finder.h"

namespace etwlens::storage {

// Every part that is set must hold.
struct IoFilter {
  io::Source source = io::Source::kDisk;
  EventFilter events;               // the range and the process
  std::optional<std::string> path;  // a part of it, in any case
  std::optional<std::string> action;
  std::optional<uint32_t> disk;
  std::optional<bool> failed;
};

// Its `path` is the full one.
struct StoredIo : io::Operation {
  Nanos ts = 0;  // of its event: the start of a file operation, and the end of any other
  EventId event = 0;
  IoOwner owner;
  uint32_t tid = kNoId;

  bool is_named() const { return !path.empty() && !path.starts_with(kUnknownKey); }
};

template <io::Source Wanted>
bool is_io_record(const TypeInfo& type) {
  const io::Action* const action = io::action_of(type.type);
  return action != nullptr && action->source == Wanted;
}

// The operations whose event lies in a range, in about the order in which they ended.
class IoScan {
 public:
  // How far past the range the end of a file operation is sought.
  static constexpr Nanos kLongestWait = 60 * kNanosPerSecond;
  // With this many file operations under way, their ends count as lost.
  static constexpr size_t kMaxUnderWay = 65'536;

  IoScan(TraceReader& reader, IoFilter filter, UnknownLayouts& unknown_layouts);

  TimeRange range() const { return filter_.events.range; }
  // Null at the end. The operation lasts until the next call.
  const StoredIo* next();

 private:
  // False at the end.
  bool read_event();
  void begin(const StoredEvent& event, io::Operation operation);
  void end(uint64_t irp, const io::Operation* completion);
  void give_up_waiting();
  bool is_wanted(const StoredIo& operation) const;

  const TraceIndex& index_;
  IoFilter filter_;
  UnknownLayouts& unknown_layouts_;
  bool awaits_completions_;
  ReadersByType<io::OperationReader> readers_;
  IoPathFinder paths_;
  EventScan events_;
  std::map<uint64_t, StoredIo> under_way_;  // by irp
  std::vector<StoredIo> ended_;
  StoredIo current_;
};

}  // namespace etwlens::storage
