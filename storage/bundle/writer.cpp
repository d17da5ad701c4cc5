#include "storage/bundle/writer.h"

#include <utility>

#include "storage/bundle/records.h"

namespace etwlens::storage {

BundleWriter::BundleWriter(const TraceInfo& info, archive::Sink sink) : gzip_(std::move(sink)) {
  unpacked_.bytes(as_bytes(kBundleSignature)).u16(kBundleVersion);
  write_bundle_trace(body_, info);
  end_record(BundleRecord::kTrace);
}

void BundleWriter::add_event(const Event& event, const Clock& clock) {
  if (std::exchange(clock_, clock) != clock) {
    write_bundle_clock(body_, clock);
    end_record(BundleRecord::kClock);
  }
  const uint64_t type = number_of(event.type);
  write_bundle_event(body_.varint(type), event, std::exchange(previous_time_, event.raw_time));
  end_record(BundleRecord::kEvent);
  ++events_;
}

void BundleWriter::add_state(const events::StateRecord& record, Nanos ts) {
  check_bundle_limit(++state_records_, kMaxBundleStateRecords, "records of processes, threads and modules");
  end_record(write_bundle_state(body_, record, ts));
}

void BundleWriter::add_earlier_processes(uint32_t pid, int64_t count) {
  body_.u32(pid).i64(count);
  end_record(BundleRecord::kEarlierProcesses);
}

void BundleWriter::add_manifest(Bytes file) {
  end_record(BundleRecord::kManifest, file);
}

void BundleWriter::add_image(const SymbolFile& image, Bytes file) {
  write_bundle_image_name(body_, image);
  end_record(BundleRecord::kImageName);
  end_record(BundleRecord::kImage, file);
}

void BundleWriter::finish() {
  body_.u64(events_);
  end_record(BundleRecord::kEnd);
  pack(unpacked_.view());
  gzip_.finish();
}

uint64_t BundleWriter::number_of(const EventType& type) {
  write_bundle_type(body_, type);
  if (const auto known = types_.find(as_text(body_.view())); known != types_.end()) {
    body_.clear();
    return known->second;
  }
  const uint64_t number = types_.size();
  types_.emplace(as_text(body_.view()), number);
  end_record(BundleRecord::kType);
  return number;
}

void BundleWriter::end_record(BundleRecord kind, Bytes file) {
  unpacked_.write(kind).u32(static_cast<uint32_t>(body_.size() + file.size())).bytes(body_.view());
  body_.clear();
  if (file.empty() && unpacked_.size() < archive::kPieceSize) return;
  pack(unpacked_.view());
  unpacked_.clear();
  pack(file);
}

void BundleWriter::pack(Bytes bytes) {
  unpacked_bytes_ += bytes.size();
  gzip_.write(bytes);
}

}  // namespace etwlens::storage
