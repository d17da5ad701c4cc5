#include "service/capture/etw/image_copies.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/ipt/packets/packet_reader.h"
#include "decoder/pe/pe_file.h"
#include "storage/artifacts/artifact_store.h"

namespace etwlens::etw {
namespace {

using ipt::PacketType;

constexpr unsigned kPageShift = 12;

bool names_code(const ipt::Packet& packet) {
  return packet.has_ip && (packet.type == PacketType::kTip || packet.type == PacketType::kTipEnable ||
                           packet.type == PacketType::kTipDisable || packet.type == PacketType::kFup);
}

Error not_copied(ErrorCode code, const std::string& reason) {
  return {code, reason, "Upload that build to /api/v1/artifacts to decode through it."};
}

}  // namespace

ImageCopies::ImageCopies(MachineApi& machine, const EtwOptions& options, std::function<void(const std::string&)> warn)
    : machine_(machine), artifacts_(*options.artifacts), max_bytes_(options.max_image_bytes), warn_(std::move(warn)) {}

ImageCopies::Place ImageCopies::place_of(uint32_t pid, uint64_t address) {
  return {address >> 63 != 0 ? 0 : pid, address};
}

void ImageCopies::note_load(const writers::Image& image, std::shared_ptr<const ImageFile> file) {
  if (untouched_.size() < kMaxTracked) untouched_.insert_or_assign(place_of(image.pid, image.base), std::move(file));
}

void ImageCopies::note_unload(const writers::Image& image) {
  untouched_.erase(place_of(image.pid, image.base));
}

void ImageCopies::copy_touched(Bytes payload) {
  const std::optional<ipt::Payload> parsed = ipt::Payload::parse(payload);
  if (!parsed) return;
  const ByteBuffer trace = parsed->unwrap();
  ipt::PacketReader packets(trace, ipt::find_start(trace));
  uint64_t last_page = 0;
  for (ipt::Packet packet = packets.next(); packet.type != PacketType::kEnd; packet = packets.next()) {
    if (!names_code(packet) || packet.payload >> kPageShift == last_page) continue;
    last_page = packet.payload >> kPageShift;
    touch(place_of(parsed->pid, packet.payload));
  }
}

void ImageCopies::touch(Place place) {
  auto found = untouched_.upper_bound(place);
  if (found == untouched_.begin()) return;
  --found;
  const auto [pid, base] = found->first;
  if (pid != place.first || place.second - base >= found->second->stamp.size) return;
  const std::shared_ptr<const ImageFile> file = std::move(found->second);
  untouched_.erase(found);
  try {
    copy(*file);
  } catch (const Error& error) {
    warn_(fmt::format("No copy of {} was kept. {} {}", base_name(file->device_path), error.detail(), error.remedy()));
  }
}

void ImageCopies::copy(const ImageFile& file) const {
  const std::string name(base_name(file.device_path));
  const auto stored = artifacts_.find_image(name, pe::image_key(file.stamp.time_stamp, file.stamp.size));
  if (stored && equals_ignoring_case(base_name(stored->name), name)) return;

  const std::unique_ptr<ByteSource> source = machine_.open_image(file.device_path);
  if (!source) throw not_copied(ErrorCode::kNotFound, "It cannot be opened any more.");
  if (source->size() > std::min(room(), kMaxFileBytes)) {
    throw not_copied(ErrorCode::kTooLarge, fmt::format("Copies are limited to {} MiB each, and {} MiB for all images.",
                                                       kMaxFileBytes >> 20, max_bytes_ >> 20));
  }
  const ByteBuffer content = source->read(0, source->size());
  if (content.size() != source->size() || pe::read_image_stamp(MemorySource(content)) != file.stamp) {
    throw not_copied(ErrorCode::kConflict, "The file has changed since it was loaded.");
  }
  artifacts_.add(name, content);
}

// Counted from the store, so that the limit holds across sessions and restarts.
uint64_t ImageCopies::room() const {
  uint64_t used = 0;
  for (const storage::Artifact& artifact : artifacts_.list()) {
    if (artifact.kind == storage::ArtifactKind::kImage) used += artifact.bytes;
  }
  return max_bytes_ - std::min(used, max_bytes_);
}

}  // namespace etwlens::etw
