#pragma once

#include <array>
#include <deque>
#include <optional>

#include "storage/ingest/chunk_sealer.h"

namespace etwlens::storage {

// Each chunk and each process, thread and image record takes memory while its trace is read, however small it is.
constexpr size_t kMaxSessionChunks = 100'000;
constexpr uint64_t kMaxSessionStateEvents = 250'000;

// The chunks of all a session's traces by source, and which of them is to expire next. The largest source pays, so a
// flood does not evict another source's rare events.
class Ledger {
 public:
  struct Entry {
    size_t trace = 0;  // the owner's number for it, which rises from trace to trace
    SealedChunk chunk;
    FileTime end;
  };

  // In order of age.
  void add(const Entry& entry);
  void forget_trace(size_t trace);

  // Each takes one entry out, or gives nothing if none is due.
  std::optional<Entry> take_older_than(FileTime time);
  std::optional<Entry> take_past_counts();
  // The machine's description and the schemas are kept, unless they take more than `kept_bytes`.
  std::optional<Entry> take_for_space(uint64_t kept_bytes);

  // Whether it holds events that can expire.
  bool holds_events_of(size_t trace) const;

 private:
  struct Account {
    std::deque<Entry> entries;
    uint64_t bytes = 0;
    uint64_t events = 0;
  };

  Account& account_of(Stream stream);
  static Entry take_oldest(Account& account);

  std::array<Account, kStreamCount> accounts_;
};

}  // namespace etwlens::storage
