#pragma once

#include <unordered_map>
#include <vector>

#include "decoder/events/subject.h"
#include "storage/chunks/streams.h"
#include "storage/ids.h"
#include "storage/trace/trace_file.h"

namespace etwlens::storage {

// Real traces have a few hundred types, and WPP logs a few thousand.
constexpr size_t kMaxEventTypes = 200'000;
constexpr size_t kMaxNamingBytes = size_t{64} << 20;

// Numbers a trace's event types, and works out once what ingest needs to know about each.
class TypeTable {
 public:
  struct Entry {
    StoredType stored;
    events::SubjectLocator subject;
    Stream stream;
    bool is_state_record;
  };

  // Continues from the types that the file has.
  explicit TypeTable(sqlite::Database& database);

  TypeId id_of(const Event& event);
  const Entry& operator[](TypeId id) const { return entries_[id]; }
  size_t size() const { return entries_.size(); }

 private:
  TypeId remember(StoredType stored);

  sqlite::Database& database_;
  std::vector<Entry> entries_;
  std::unordered_multimap<uint64_t, TypeId> by_hash_;
  size_t naming_bytes_ = 0;
  TypeId previous_ = 0;
};

}  // namespace etwlens::storage
