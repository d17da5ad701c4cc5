#include "storage/live/expiry.h"

#include <algorithm>

#include "storage/live/pruning.h"
#include "storage/store.h"

namespace etwlens::storage {
namespace {

constexpr uint64_t kLargestLog = uint64_t{64} << 20;
// However full others make the disk, the last moments are worth this much.
constexpr uint64_t kSmallestHistory = kMinRecordingBytes / 2;
constexpr uint64_t kRowBytesPerStateEvent = 120;
// As shares of the allowed or used bytes: what is kept past expiry, what is freed beyond the need so that expiry
// comes in batches, and how much may pile up between prunings.
constexpr uint64_t kKeptShare = 8;
constexpr uint64_t kBatchShare = 64;
constexpr uint64_t kPruningShare = 8;
constexpr uint64_t kMostBetweenPrunings = kMaxSessionStateEvents / 4 * kRowBytesPerStateEvent;

uint64_t less(uint64_t from, uint64_t amount) {
  return from - std::min(from, amount);
}

}  // namespace

uint64_t Expiry::max_log_bytes(const Retention& retention) {
  return std::min(retention.max_bytes / 8, kLargestLog);
}

Expiry::Expiry(Store& store, const Retention& retention, TraceEditor& current, StackRecorder& current_stacks)
    : store_(store), retention_(retention), current_(current), current_stacks_(current_stacks) {
  for (const std::shared_ptr<Trace>& trace : store.traces_of_session(current.info().session)) {
    if (trace->id() == current.info().id) {
      accounts_[current_number_].trace = trace;
      break;
    }
    adopt(current_number_++, trace);
  }
  for (const SealedChunk& chunk : current.chunks()) note(chunk);
}

void Expiry::adopt(size_t number, const std::shared_ptr<Trace>& trace) {
  Account& account = accounts_[number] = {.trace = trace, .used_bytes = trace->info().bytes, .has_free_pages = true};
  try {
    TraceEditor editor(trace, max_log_bytes(retention_), current_.patience());
    account.used_bytes = editor.used_bytes();
    for (const SealedChunk& chunk : editor.chunks()) ledger_.add({number, chunk, editor.info().time_at(chunk.last_ts)});
  } catch (const Error&) {
    account.has_free_pages = false;  // damaged or just deleted: it counts with its size, and can only go whole
  }
}

void Expiry::note(const SealedChunk& chunk) {
  ledger_.add({current_number_, chunk, current_.info().time_at(chunk.last_ts)});
}

void Expiry::run(FileTime now) {
  forget_deleted_traces();
  Account& current = accounts_.at(current_number_);
  current.used_bytes = current_.used_bytes();
  const uint64_t allowed = allowed_bytes();
  Victims victims = choose_victims(now, allowed);

  expire(current_, current, victims[current_number_]);
  if (current_stacks_.stored_bytes() - stack_bytes_at_pruning_ > allowed / kPruningShare &&
      current_.info().whole_from) {
    prune_stacks(current_.database());
    current_stacks_.reload_parts();
    stack_bytes_at_pruning_ = current_stacks_.stored_bytes();
  }
  for (auto& [number, account] : accounts_) {
    if (number != current_number_ && (victims.contains(number) || account.has_free_pages))
      expire_in_earlier(number, victims[number]);
  }
  delete_spent_traces(now, allowed);
  current_.shrink_to(less(allowed, used_bytes() - current.used_bytes));
}

void Expiry::forget_deleted_traces() {
  std::erase_if(accounts_, [this](const auto& entry) {
    const bool is_deleted = entry.second.trace->is_deleted();
    if (is_deleted) ledger_.forget_trace(entry.first);
    return is_deleted;
  });
}

uint64_t Expiry::used_bytes() const {
  uint64_t used = 0;
  for (const auto& [number, account] : accounts_) used += account.used_bytes;
  return used;
}

// What the traces' pages may take. The current log gets twice its limit, as that is checked only after a commit.
uint64_t Expiry::allowed_bytes() {
  uint64_t on_disk = 0;
  uint64_t for_logs = 2 * max_log_bytes(retention_);
  for (const auto& [number, account] : accounts_) {
    const uint64_t bytes = trace_file_bytes(account.trace->path());
    on_disk += bytes;
    if (number != current_number_) for_logs += less(bytes, os::file_size(account.trace->path()));
  }
  const uint64_t room = less(on_disk + os::free_space(store_.folder()), retention_.min_free_bytes);
  return std::max(kSmallestHistory, less(std::min(retention_.max_bytes, room), for_logs));
}

Expiry::Victims Expiry::choose_victims(FileTime now, uint64_t allowed) {
  Victims victims;
  uint64_t used = used_bytes();
  const auto take = [&](const std::optional<Ledger::Entry>& entry) {
    if (!entry) return false;
    victims[entry->trace].push_back(entry->chunk);
    used = less(used, entry->chunk.bytes);
    return true;
  };
  while (retention_.max_age && take(ledger_.take_older_than(now.plus(-*retention_.max_age)))) {
  }
  while (take(ledger_.take_past_counts())) {
  }
  const uint64_t goal = used > allowed ? allowed - allowed / kBatchShare : allowed;
  while (used > goal && take(ledger_.take_for_space(allowed / kKeptShare))) {
  }
  return victims;
}

void Expiry::expire(TraceEditor& editor, Account& account, const std::vector<SealedChunk>& chunks) {
  for (const SealedChunk& chunk : chunks) {
    editor.expire(chunk);
    account.expired_bytes += chunk.bytes;
    if (chunk.stream == Stream::kState) account.orphaned_row_bytes += chunk.count * kRowBytesPerStateEvent;
  }
  if (account.expired_bytes + account.orphaned_row_bytes > account.used_bytes / kPruningShare ||
      account.orphaned_row_bytes > kMostBetweenPrunings) {
    prune_state(editor.database(), editor.info());
    if (&editor != &current_) prune_stacks(editor.database());
    account.expired_bytes = account.orphaned_row_bytes = 0;
  }
  account.used_bytes = editor.used_bytes();
}

void Expiry::expire_in_earlier(size_t number, const std::vector<SealedChunk>& chunks) {
  Account& account = accounts_.at(number);
  account.is_spent = !chunks.empty() && !ledger_.holds_events_of(number);
  if (account.is_spent) return;
  try {
    TraceEditor editor(account.trace, max_log_bytes(retention_), current_.patience());
    expire(editor, account, chunks);
    editor.shrink_to(0);
    account.has_free_pages = editor.database().integer("PRAGMA freelist_count") != 0;
    editor.commit_and_close();
  } catch (const Error&) {
    account.is_spent = !chunks.empty();  // damaged, or the disk is too full to change it: only deleting it frees space
    account.has_free_pages = false;
  }
}

void Expiry::delete_spent_traces(FileTime now, uint64_t allowed) {
  for (auto next = accounts_.begin(); next->first != current_number_;) {
    const auto& [number, account] = *next++;
    const auto is_too_old = [&trace = *account.trace, now, this] {
      const TraceInfo info = trace.info();
      return retention_.max_age && info.time_at(info.last_ts) < now.plus(-*retention_.max_age);
    };
    const bool is_empty = !ledger_.holds_events_of(number);
    if (account.is_spent || accounts_.size() > kMaxSessionTraces ||
        (is_empty && (used_bytes() > allowed || is_too_old()))) {
      delete_earlier(number);
    }
  }
}

void Expiry::delete_earlier(size_t number) {
  const std::shared_ptr<Trace> trace = accounts_.at(number).trace;
  ledger_.forget_trace(number);
  accounts_.erase(number);
  try {
    store_.delete_trace(trace->id(), std::chrono::milliseconds(0));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;  // a user was quicker
  }
}

}  // namespace etwlens::storage
