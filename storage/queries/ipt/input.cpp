#include "storage/queries/ipt/input.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/artifacts/artifact_store.h"
#include "storage/queries/ipt/events.h"

namespace etwlens::storage {
namespace {

// Reads each artifact once, within the limit of one decode.
class ImageLoader {
 public:
  explicit ImageLoader(const ArtifactStore& artifacts) : artifacts_(artifacts) {}

  ipt::SharedImage load(const Artifact& artifact) {
    if (const auto known = loaded_.find(artifact.id); known != loaded_.end()) return known->second;
    if (artifact.kind != ArtifactKind::kImage && artifact.kind != ArtifactKind::kCode) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("The artifact {} is not code.", artifact.name),
                  "Name a PE image, or flat code that was uploaded with kind=code.");
    }
    bytes_ += artifact.bytes;
    if (bytes_ > kMaxIptImageBytes) {
      throw Error(ErrorCode::kTooLarge,
                  fmt::format("The images of one decode may have at most {} MiB.", kMaxIptImageBytes >> 20),
                  "Leave out the images that the path does not run through.");
    }
    using Format = ipt::CodeImage::Format;
    const Format format = artifact.kind == ArtifactKind::kImage ? Format::kPe : Format::kFlat;
    return loaded_[artifact.id] = std::make_shared<ipt::CodeImage>(artifacts_.read(artifact), format);
  }

  ipt::SharedImage find(const ipt::Module& module) {
    if (module.key.empty()) return nullptr;
    const std::optional<Artifact> artifact = artifacts_.find_image(module.name, module.key);
    return artifact ? load(*artifact) : nullptr;
  }

 private:
  const ArtifactStore& artifacts_;
  std::map<std::string, ipt::SharedImage> loaded_;  // by id
  uint64_t bytes_ = 0;
};

ipt::Payload payload_of(const StoredEvent& event) {
  const Event record = event.record();
  if (!ipt::is_processor_trace(record.type)) {
    throw Error(ErrorCode::kNotFound,
                fmt::format("Event {} is {}, not a ProcessorTrace event.", event.id(), event.type().name),
                "Take an id from GET /api/v1/traces/{id}/ipt, or from etwlens ipt decode FILE --view events.");
  }
  const std::optional<ipt::Payload> payload = ipt::Payload::parse(record.payload);
  if (!payload) {
    throw Error(ErrorCode::kUnreadable, fmt::format("The header of event {} does not fit its length.", event.id()),
                "Choose another ProcessorTrace event.");
  }
  return *payload;
}

// An image of another process or time would otherwise go to its preferred base, where it never ran.
bool is_loaded_only_elsewhere(const GivenImage& given, const std::vector<ipt::Module>& mapped,
                              const ModuleTimeline& timeline) {
  const std::optional<pe::PeFile>& pe = given.image->pe();
  if (given.base || !pe) return false;
  const auto is_this_build = [key = pe->identity().key](const auto& module) {
    return equals_ignoring_case(module.key, key);
  };
  return std::ranges::none_of(mapped, is_this_build) && std::ranges::any_of(timeline.all(), is_this_build);
}

}  // namespace

Frame IptInput::frame_at(uint64_t address) const {
  const ipt::Module* const module = code.module_at(address);
  return module != nullptr ? Frame(address, module->name, module->base) : Frame(address, nullptr);
}

IptInput ipt_input(TraceReader& reader, EventId id, const std::vector<GivenImage>& images,
                   ipt::AddressSpace::ImageFinder find_image) {
  const StoredEvent event = reader.event(id);
  const ipt::Payload payload = payload_of(event);
  const ModuleTimeline& timeline = reader.index().modules;
  std::vector<ipt::Module> mapped;
  for (const Module* module : timeline.mapped_at(event.process(), trigger_time(event, payload))) {
    mapped.push_back({module->name, module->base, module->size, module->key});
  }
  IptInput input{payload.unwrap(), {mapped, std::move(find_image)}};
  for (const GivenImage& given : images) {
    if (!is_loaded_only_elsewhere(given, mapped, timeline)) input.code.place(given.name, given.image, given.base);
  }
  return input;
}

IptInput ipt_input(TraceReader& reader, EventId id, const std::vector<ipt::Placement>& placements,
                   const ArtifactStore& artifacts) {
  if (placements.size() > kMaxIptImages) {
    throw Error(ErrorCode::kTooLarge, fmt::format("One decode takes at most {} images.", kMaxIptImages),
                "Leave out the images that the path does not run through.");
  }
  const auto loader = std::make_shared<ImageLoader>(artifacts);
  std::vector<GivenImage> images;
  for (const ipt::Placement& placement : placements) {
    const Artifact artifact = artifacts.find(placement.name);
    images.push_back({std::string(base_name(artifact.name)), loader->load(artifact), placement.base});
  }
  return ipt_input(reader, id, images, [loader](const ipt::Module& module) { return loader->find(module); });
}

}  // namespace etwlens::storage
