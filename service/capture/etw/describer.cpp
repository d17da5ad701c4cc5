#include "service/capture/etw/describer.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/events/builtin/builtin_schemas.h"

namespace etwlens::etw {

Describer::Describer(const System& system, const EtwOptions& options, capture::Sink& sink, bool copies_images)
    : machine_(system.machine), sink_(sink), volumes_(machine_), files_(machine_), tdh_(system.etw) {
  if (copies_images) copies_.emplace(machine_, options, [&sink](const std::string& text) { sink.warn(text); });
}

void Describer::begin_trace() {
  volumes_read_at_ = machine_.counter();
  volumes_.refresh();
  write_volumes();
  for (Event schema : schemas_) {
    schema.raw_time = volumes_read_at_;
    sink_.push_waiting(schema);
  }
}

void Describer::add_image(const Event& event) {
  std::optional<writers::Image> image = read_loader_event(event);
  if (!image) return;
  const std::optional<std::string> path = locate(image->path);
  const std::shared_ptr<const ImageFile> file = path ? files_.find(*path, *image) : nullptr;
  if (!file) return;

  const writers::At at{event.raw_time, event.cpu, event.type.pointer_size};
  image->time_stamp = file->stamp.time_stamp;
  sink_.push_waiting(writers::image_id(at, *image));
  if (const auto& pdb = file->stamp.pdb)
    sink_.push_waiting(writers::image_pdb(at, *image, {pdb->path, pdb->guid, pdb->age}));
  if (copies_) copies_->note_load(*image, file);
}

void Describer::remove_image(const Event& event) {
  const std::optional<writers::Image> image = read_loader_event(event);
  if (image && copies_) copies_->note_unload(*image);
}

void Describer::add_processor_trace(const Event& event) {
  if (copies_) copies_->copy_touched(event.payload);
}

// The machine's manifest is better than a built-in one, but the kernel's classes are read with ours alone.
void Describer::add_type(const EventRecord& record, const EventType& type) {
  if (type.kind == EventKind::kClassic && events::find_schema(events::builtin_schemas(), type).event != nullptr) return;
  for (writers::OwnedEvent& schema : tdh_.describe(record)) {
    sink_.push_waiting(schema);
    schema_bytes_ += schema.payload.size();
    if (schema_bytes_ <= kMaxKeptSchemaBytes) {
      schemas_.push_back(std::move(schema));
    } else {
      sink_.warn(
          fmt::format("The session has more than {} MiB of event schemas, so its later traces lack some. "
                      "Record fewer providers, or upload their manifests.",
                      kMaxKeptSchemaBytes >> 20));
    }
  }
}

// A drive may have been plugged in. Images on the network miss every time, so look at most once a second.
std::optional<std::string> Describer::locate(const std::string& path) {
  if (std::optional<std::string> local = volumes_.local_device_path(path)) return local;
  const int64_t now = machine_.counter();
  if (now - volumes_read_at_ < machine_.counter_frequency()) return std::nullopt;
  volumes_read_at_ = now;
  if (volumes_.refresh()) write_volumes();
  return volumes_.local_device_path(path);
}

void Describer::write_volumes() {
  for (const Event& record : volumes_.records(volumes_read_at_)) sink_.push_waiting(record);
}

}  // namespace etwlens::etw
