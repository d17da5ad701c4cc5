#pragma once

#include <map>
#include <memory>

#include "storage/live/ledger.h"
#include "storage/live/retention.h"
#include "storage/live/trace_editor.h"

namespace etwlens::storage {

class Store;

constexpr size_t kMaxSessionTraces = 200;

// Keeps all the traces of one session within its limits.
class Expiry {
 public:
  // `current` is the session's newest trace, which is being recorded.
  Expiry(Store& store, const Retention& retention, TraceEditor& current, StackRecorder& current_stacks);

  // The most that one trace's write-ahead log may take.
  static uint64_t max_log_bytes(const Retention& retention);

  void note(const SealedChunk& chunk);
  // In the current trace's transaction. Earlier traces are changed and committed here.
  void run(FileTime now);

 private:
  struct Account {
    std::shared_ptr<Trace> trace;
    uint64_t used_bytes = 0;
    // Since it was last pruned.
    uint64_t expired_bytes = 0;
    uint64_t orphaned_row_bytes = 0;
    bool has_free_pages = false;
    bool is_spent = false;  // its last events have expired
  };
  using Victims = std::map<size_t, std::vector<SealedChunk>>;

  void adopt(size_t number, const std::shared_ptr<Trace>& trace);
  void forget_deleted_traces();
  uint64_t used_bytes() const;
  uint64_t allowed_bytes();
  Victims choose_victims(FileTime now, uint64_t allowed);
  void expire(TraceEditor& editor, Account& account, const std::vector<SealedChunk>& chunks);
  void expire_in_earlier(size_t number, const std::vector<SealedChunk>& chunks);
  void delete_spent_traces(FileTime now, uint64_t allowed);
  void delete_earlier(size_t number);

  Store& store_;
  Retention retention_;
  TraceEditor& current_;
  StackRecorder& current_stacks_;
  uint64_t stack_bytes_at_pruning_ = 0;
  size_t current_number_ = 0;
  std::map<size_t, Account> accounts_;  // by the ledger's number, so the oldest first
  Ledger ledger_;
};

}  // namespace etwlens::storage
