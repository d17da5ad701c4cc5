#pragma once

#include <map>
#include <unordered_map>

#include "decoder/io/name_record.h"
#include "storage/queries/io/readers_by_type.h"
#include "storage/queries/unknown_layouts.h"

namespace etwlens::storage {

// What an address named at a time, as Windows gives the address of a closed file or key to the next. It replays the
// naming records as time passes, so that it holds what is open at one moment and not all that ever was.
class ObjectNames {
 public:
  // Past this, further objects stay unnamed until others end.
  static constexpr size_t kMaxBytes = size_t{128} << 20;

  ObjectNames(TraceReader& reader, io::ObjectKind kind, UnknownLayouts& unknown_layouts);

  // Empty if unknown. It lasts until the next call, whose `at` is no earlier.
  std::string_view name_of(uint64_t object, EventPosition at);

 private:
  EventScan records_after(std::optional<EventPosition> position) const;
  std::optional<io::NameRecord> read(const StoredEvent& event);
  void replay_until(EventPosition at);
  void look_ahead(EventPosition at);
  bool make_room(const std::string& name);

  TraceReader& reader_;
  io::ObjectKind kind_;
  UnknownLayouts& unknown_layouts_;
  ReadersByType<io::NameReader> readers_;
  std::optional<EventScan> records_;
  const StoredEvent* upcoming_ = nullptr;
  std::unordered_map<uint64_t, std::string> open_;
  // Objects whose beginning the trace lacks, by the end or rundown that names them.
  std::map<std::pair<uint64_t, EventPosition>, std::string> named_later_;
  bool has_looked_ahead_ = false;
  size_t bytes_ = 0;
};

}  // namespace etwlens::storage
