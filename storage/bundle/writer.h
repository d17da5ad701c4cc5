#pragma once

#include <map>
#include <optional>
#include <string>

#include "decoder/archive/gzip_writer.h"
#include "decoder/base/byte_writer.h"
#include "storage/bundle/format.h"
#include "storage/symbols/symbol_file.h"
#include "storage/trace/excerpt.h"

namespace etwlens::storage {

// Writes a bundle front to back. It keeps only the types that it has written.
class BundleWriter final : public ExcerptSink {
 public:
  BundleWriter(const TraceInfo& info, archive::Sink sink);

  void add_event(const Event& event, const Clock& clock) override;
  void add_state(const events::StateRecord& record, Nanos ts) override;
  void add_earlier_processes(uint32_t pid, int64_t count) override;
  void add_manifest(Bytes file);
  void add_image(const SymbolFile& image, Bytes file);
  void finish();

  uint64_t unpacked_bytes() const { return unpacked_bytes_; }

 private:
  uint64_t number_of(const EventType& type);
  // With what body_ holds, which it empties, and then `file`.
  void end_record(BundleRecord kind, Bytes file = {});
  void pack(Bytes bytes);

  archive::GzipWriter gzip_;
  ByteWriter body_;
  ByteWriter unpacked_;
  std::map<std::string, uint64_t, std::less<>> types_;  // by their record's body
  std::optional<Clock> clock_;
  int64_t previous_time_ = 0;
  uint64_t events_ = 0;
  uint64_t state_records_ = 0;
  uint64_t unpacked_bytes_ = 0;
};

}  // namespace etwlens::storage
