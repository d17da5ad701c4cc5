#include "storage/live/trace_editor.h"

#include <algorithm>

#include <fmt/core.h>
#include <sqlite3.h>

#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

constexpr std::chrono::milliseconds kCancelRound{400};
constexpr int kMaxCancelRounds = 25;
constexpr uint64_t kLogBytesPerCheckpoint = 4 << 20;

}  // namespace

TraceEditor::TraceEditor(std::shared_ptr<Trace> trace, uint64_t max_log_bytes, std::chrono::milliseconds patience)
    : visit_(std::move(trace), unused_progress_),
      max_log_bytes_(max_log_bytes),
      patience_(patience),
      database_(visit_.trace().path(), sqlite::Database::Access::kReadWrite),
      info_(visit_.trace().info()),
      page_size_(static_cast<uint64_t>(database_.integer("PRAGMA page_size"))) {
  // NORMAL loses no commit when the process dies; a power cut may cost those since the last checkpoint.
  database_.execute(
      fmt::format("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192; PRAGMA wal_autocheckpoint = {}; "
                  "PRAGMA journal_size_limit = {}; BEGIN IMMEDIATE",
                  std::min(kLogBytesPerCheckpoint, max_log_bytes / 4) / page_size_, max_log_bytes / 2));
}

uint64_t TraceEditor::used_bytes() {
  return page_size_ *
         static_cast<uint64_t>(database_.integer("PRAGMA page_count") - database_.integer("PRAGMA freelist_count"));
}

std::vector<SealedChunk> TraceEditor::chunks() {
  std::vector<SealedChunk> chunks;
  for (auto row = database_.prepare("SELECT * FROM chunks ORDER BY first_id"); row.step();) {
    chunks.push_back({row.integer(0), row.integer<Stream>(1), row.integer<uint32_t>(2), row.integer<uint64_t>(3),
                      row.integer(4), row.integer(5)});
  }
  return chunks;
}

void TraceEditor::expire(const SealedChunk& chunk) {
  database_.execute(
      fmt::format("DELETE FROM chunks WHERE first_id = {0}; DELETE FROM chunk_data WHERE first_id = {0};"
                  "DELETE FROM stack_links WHERE chunk = {0}",
                  chunk.first_id));
  info_.events -= chunk.count;
  info_.whole_from = std::max(info_.whole_from.value_or(-kMaxNanos), chunk.last_ts + 1);
}

void TraceEditor::shrink_to(uint64_t file_bytes) {
  const uint64_t size = page_size_ * static_cast<uint64_t>(database_.integer("PRAGMA page_count"));
  // Pages move from the end of the file into the holes, and each move goes through the log.
  const uint64_t pages = std::min(size - std::min(size, file_bytes), max_log_bytes_ / 2) / page_size_;
  if (pages == 0 || database_.integer("PRAGMA freelist_count") == 0) return;
  database_.execute(fmt::format("PRAGMA incremental_vacuum({})", pages));
  has_shrunk_ = true;
}

bool TraceEditor::has_changes() const {
  return has_shrunk_ || sqlite3_total_changes64(database_.handle()) != changes_at_commit_;
}

void TraceEditor::commit() {
  publish();
  keep_log_within_limit();
  database_.execute("BEGIN IMMEDIATE");
}

void TraceEditor::commit_and_close() {
  publish();
  if (!try_to_empty_log({})) keep_log_within_limit();
  visit_.trace().publish(info_);  // with its final size
}

// The log can only start again from its beginning once no reader needs it. A cancelled reader may take a while to
// notice, and writing on meanwhile would break the limit.
void TraceEditor::keep_log_within_limit() {
  if (log_bytes() <= max_log_bytes_) return;
  if (try_to_empty_log(patience_)) return;
  for (int round = 0; round < kMaxCancelRounds; ++round) {
    visit_.trace().cancel_readers("The query was stopped because it held up a recording for too long.");
    if (try_to_empty_log(kCancelRound)) return;
  }
}

void TraceEditor::publish() {
  ++info_.revision;
  save_trace_info(database_, info_);
  database_.execute("COMMIT");
  changes_at_commit_ = sqlite3_total_changes64(database_.handle());
  has_shrunk_ = false;
  visit_.trace().publish(info_);
}

bool TraceEditor::try_to_empty_log(std::chrono::milliseconds patience) {
  database_.set_patience(patience);
  const int result =
      sqlite3_wal_checkpoint_v2(database_.handle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  database_.set_patience();
  return result == SQLITE_OK;
}

uint64_t TraceEditor::log_bytes() const {
  return os::file_size(visit_.trace().path() + "-wal");
}

}  // namespace etwlens::storage
