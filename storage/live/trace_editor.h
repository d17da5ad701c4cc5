#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "storage/ingest/chunk_sealer.h"
#include "storage/trace/trace.h"

namespace etwlens::storage {

// The one connection that changes a recorded trace while others read it. A transaction is always open.
class TraceEditor {
 public:
  // Readers that keep the log past `max_log_bytes` for longer than `patience` are cancelled.
  TraceEditor(std::shared_ptr<Trace> trace, uint64_t max_log_bytes, std::chrono::milliseconds patience);

  std::chrono::milliseconds patience() const { return patience_; }
  sqlite::Database& database() { return database_; }
  TraceInfo& info() { return info_; }

  // Without the free pages.
  uint64_t used_bytes();
  std::vector<SealedChunk> chunks();
  void expire(const SealedChunk& chunk);
  // Gives free pages back to the disk until the file has at most `file_bytes`, or as many as one commit has room for.
  void shrink_to(uint64_t file_bytes);

  bool has_changes() const;
  // Publishes the changes, and keeps the write-ahead log within its limit.
  void commit();
  // The same, leaving the log empty if no reader is in the way. Nothing may follow.
  void commit_and_close();

 private:
  void publish();
  void keep_log_within_limit();
  bool try_to_empty_log(std::chrono::milliseconds patience);
  uint64_t log_bytes() const;

  Progress unused_progress_;
  Trace::Visit visit_;
  uint64_t max_log_bytes_;
  std::chrono::milliseconds patience_;
  sqlite::Database database_;
  TraceInfo info_;
  uint64_t page_size_;
  int64_t changes_at_commit_ = 0;
  bool has_shrunk_ = false;
};

}  // namespace etwlens::storage
