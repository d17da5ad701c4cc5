#pragma once

#include <optional>
#include <vector>

#include "service/capture/etw/image_copies.h"
#include "service/capture/etw/tdh.h"
#include "service/capture/etw/volumes.h"

namespace etwlens::etw {

// Writes the records that merging adds to a file and a live session lacks. It reads files and waits for the sink.
class Describer {
 public:
  static constexpr size_t kMaxKeptSchemaBytes = size_t{8} << 20;

  Describer(const System& system, const EtwOptions& options, capture::Sink& sink, bool copies_images);

  // For each new trace: the drives, and the schemas found so far.
  void begin_trace();
  void add_image(const Event& event);
  void remove_image(const Event& event);
  void add_processor_trace(const Event& event);
  void add_type(const EventRecord& record, const EventType& type);

 private:
  std::optional<std::string> locate(const std::string& path);
  void write_volumes();

  MachineApi& machine_;
  capture::Sink& sink_;
  Volumes volumes_;
  int64_t volumes_read_at_ = 0;
  ImageFiles files_;
  std::optional<ImageCopies> copies_;
  TdhSchemas tdh_;
  std::vector<writers::OwnedEvent> schemas_;
  size_t schema_bytes_ = 0;
};

}  // namespace etwlens::etw
