#include "storage/ingest/excerpt_writer.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/units.h"
#include "storage/store.h"
#include "storage/trace/own_files.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxExcerptClocks = 16;
constexpr uint64_t kBytesPerSizeCheck = 256 << 10;

}  // namespace

ExcerptWriter::ExcerptWriter(TraceWriter& writer, const TraceInfo& info, uint64_t max_bytes)
    : writer_(writer), state_(writer.database()), max_bytes_(max_bytes) {
  TraceInfo& own = writer.info();
  own.first_ts = info.first_ts;
  own.last_ts = info.last_ts;
  own.whole_from = info.whole_from;
  own.losses = info.losses;
  own.anchors = info.anchors;
  own.facts = info.facts;
}

void ExcerptWriter::add_event(const Event& event, const Clock& clock) {
  Event placed = event;
  placed.clock = index_of(clock);
  writer_.add(placed);
  unchecked_bytes_ += sizeof event + event.extended.size() + event.payload.size();
  if (unchecked_bytes_ > kBytesPerSizeCheck) check_size();
}

void ExcerptWriter::add_earlier_processes(uint32_t pid, int64_t count) {
  writer_.database().prepare("REPLACE INTO expired_processes VALUES(?, ?)").run(pid, count);
}

uint16_t ExcerptWriter::index_of(const Clock& clock) {
  const auto known = std::ranges::find(clocks_, clock);
  if (known != clocks_.end()) return static_cast<uint16_t>(known - clocks_.begin());
  const auto index = static_cast<uint16_t>(clocks_added_++ % kMaxExcerptClocks);
  if (index == clocks_.size()) clocks_.emplace_back();
  clocks_[index] = clock;
  writer_.set_clock(index, clock);
  return index;
}

void ExcerptWriter::check_size() {
  unchecked_bytes_ = 0;
  sqlite::Database& file = writer_.database();
  if (static_cast<uint64_t>(file.integer("PRAGMA page_count") * file.integer("PRAGMA page_size")) <= max_bytes_) return;
  throw Error(ErrorCode::kTooLarge,
              fmt::format("The new trace would take more than {}.", readable_bytes(static_cast<int64_t>(max_bytes_))),
              "Choose a shorter range of time, or allow more space.");
}

TraceInfo save_excerpt(Store& store, TraceReader& reader, const Excerpt& excerpt, const std::string& name,
                       uint64_t max_bytes) {
  const TraceInfo info = excerpt_info(reader.info(), excerpt.range);
  const RecordingInfo recording{
      .start = info.start, .os_build = info.os_build, .cpus = info.cpus, .pointer_size = info.pointer_size};
  const TraceLabel label{
      .name = name, .kind = std::string(kExcerptTraceKind), .made_up = info.made_up, .is_by_hand = false};
  return store.add_trace(label, recording, [&](TraceWriter& writer) {
    ExcerptWriter sink(writer, info, max_bytes);
    read_excerpt(reader, excerpt, sink);
    for (const ByteBuffer& file : own_manifests(reader.database())) add_own_manifest(writer.database(), file);
    copy_own_images(own_images_folder(reader.path()), writer.images_folder());
    return RecordingOutcome{.warnings = info.warnings};
  });
}

}  // namespace etwlens::storage
