#include "storage/ingest/stack_recorder.h"

#include <algorithm>

#include "storage/os/process.h"

namespace etwlens::storage {
namespace {

constexpr size_t kBytesPerStoredKey = 24;
constexpr size_t kBytesPerStoredPart = 10;  // its row, besides the frames

}  // namespace

StackRecorder::StackRecorder(sqlite::Database& database)
    : database_(database),
      insert_part_(database.prepare("INSERT INTO stack_parts(frames) VALUES(?)")),
      insert_key_(database.prepare("INSERT OR IGNORE INTO stack_keys VALUES(?, ?, ?)")),
      insert_links_(database.prepare("INSERT INTO stack_links VALUES(?, ?, ?, ?)")) {
  os::fill_random({reinterpret_cast<uint8_t*>(key_.data()), sizeof(key_)});
  reload_parts();
}

void StackRecorder::record(const Event& event, EventId id, const Clock& clock) {
  using Kind = events::StackRecord::Kind;
  const std::optional<events::StackRecord> record = events::read_stack_record(event);
  if (!record) return;
  const Nanos ts = clock.to_nanos(event.raw_time);
  if (record->kind == Kind::kKeyDefinition) {
    insert_key_.run(record->key, ts, part_for(*record));
    stored_bytes_ += kBytesPerStoredKey;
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

void StackRecorder::reload_parts() {
  index_.clear();
  std::vector<uint64_t> frames;
  for (auto row = database_.prepare("SELECT id, frames FROM stack_parts ORDER BY id"); row.step(); frames.clear()) {
    decode_frames(row.blob(1), frames);
    index_.add(stack_fingerprint(frames, key_), row.integer<uint64_t>(0));
  }
}

uint64_t StackRecorder::part_for(const events::StackRecord& record) {
  const std::vector<uint64_t> frames = record.addresses();
  const StackFingerprint fingerprint = stack_fingerprint(frames, key_);
  if (const std::optional<uint64_t> known = index_.find(fingerprint)) return *known;
  const ByteBuffer encoded = encode_frames(frames);
  insert_part_.run(encoded);
  stored_bytes_ += encoded.size() + kBytesPerStoredPart;
  const auto part = static_cast<uint64_t>(database_.last_row_id());
  index_.add(fingerprint, part);
  return part;
}

}  // namespace etwlens::storage
