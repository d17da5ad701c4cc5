#include "storage/ingest/stack_recorder.h"

#include <algorithm>

#include <zlib.h>

namespace etwlens::storage {
namespace {

constexpr size_t kMaxRecentBytes = size_t{16} << 20;
constexpr size_t kBytesPerRecentPart = 96;  // a map node and its allocations
constexpr size_t kBytesPerStoredKey = 24;
constexpr size_t kBytesPerStoredPart = 28;  // its row and its index entry

}  // namespace

StackRecorder::StackRecorder(sqlite::Database& database)
    : database_(database),
      insert_part_(database.prepare("INSERT INTO stack_parts(hash, frames) VALUES(?, ?)")),
      insert_key_(database.prepare("INSERT OR IGNORE INTO stack_keys VALUES(?, ?, ?)")),
      insert_links_(database.prepare("INSERT INTO stack_links VALUES(?, ?, ?, ?)")) {
  recent_parts_.max_load_factor(0.5F);  // each step along a bucket misses the processor's cache
  if (database.integer("SELECT EXISTS(SELECT 1 FROM stack_parts)") != 0) forget_recent_parts();
}

void StackRecorder::record(const Event& event, EventId id, const Clock& clock) {
  using Kind = events::StackRecord::Kind;
  const std::optional<events::StackRecord> record = events::read_stack_record(event);
  if (!record) return;
  const Nanos ts = clock.to_nanos(event.raw_time);
  if (record->kind == Kind::kKeyDefinition) {
    insert_key_.run(record->key, ts, part_for(*record));
    part_bytes_ += kBytesPerStoredKey;
    return;
  }
  const bool is_key = record->kind == Kind::kKeyUse;
  links_.push_back({.event_ts = clock.to_nanos(record->event_raw_time),
                    .written_ts = ts,
                    .part = is_key ? record->key : part_for(*record),
                    .carrier = record->is_own ? id : 0,
                    .tid = record->tid,
                    .cpu = event.cpu,
                    .is_key = is_key,
                    .is_kernel = record->is_kernel});
}

uint64_t StackRecorder::seal(EventId chunk) {
  if (links_.empty()) return 0;
  std::ranges::stable_sort(links_, {}, &StackLink::event_ts);
  const ByteBuffer encoded = encode_stack_links(links_);
  insert_links_.run(chunk, links_.front().event_ts, links_.back().event_ts, encoded);
  links_.clear();
  return encoded.size();
}

uint64_t StackRecorder::part_for(const events::StackRecord& record) {
  if (recent_bytes_ > kMaxRecentBytes) forget_recent_parts();
  const ByteBuffer frames = encode_frames(record.addresses());
  const auto [entry, is_new] = recent_parts_.try_emplace(std::string(as_text(frames)));
  if (!is_new) return entry->second;
  recent_bytes_ += frames.size() + kBytesPerRecentPart;
  const uint64_t hash = crc32_z(0, frames.data(), frames.size());
  if (const std::optional<uint64_t> part = find_forgotten_part(hash, frames)) return entry->second = *part;
  insert_part_.run(hash, frames);
  part_bytes_ += frames.size() + kBytesPerStoredPart;
  return entry->second = static_cast<uint64_t>(database_.last_row_id());
}

std::optional<uint64_t> StackRecorder::find_forgotten_part(uint64_t hash, Bytes frames) {
  if (!find_part_ || !find_part_->with(hash, frames).step()) return std::nullopt;
  const auto part = find_part_->integer<uint64_t>(0);
  find_part_->reset();
  return part;
}

// Most traces never get here, and so never pay for the index.
void StackRecorder::forget_recent_parts() {
  recent_parts_.clear();
  recent_bytes_ = 0;
  database_.execute("CREATE INDEX IF NOT EXISTS stack_parts_by_hash ON stack_parts(hash)");
  find_part_ = database_.prepare("SELECT id FROM stack_parts WHERE hash = ? AND frames = ?");
}

}  // namespace etwlens::storage
