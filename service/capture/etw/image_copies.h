#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "service/capture/etw/etw_source.h"
#include "service/capture/etw/image_files.h"

namespace etwlens::etw {

// Keeps, as artifacts, the images that processor traces run through: they decode only with the very same build.
class ImageCopies {
 public:
  static constexpr size_t kMaxTracked = 262'144;
  static constexpr uint64_t kMaxFileBytes = uint64_t{256} << 20;

  // `options` has an artifact store.
  ImageCopies(MachineApi& machine, const EtwOptions& options, std::function<void(const std::string&)> warn);

  void note_load(const writers::Image& image, std::shared_ptr<const ImageFile> file);
  void note_unload(const writers::Image& image);
  // By the addresses in a ProcessorTrace event's packets.
  void copy_touched(Bytes payload);

 private:
  using Place = std::pair<uint32_t, uint64_t>;  // a process, or 0 for the kernel, and an address

  static Place place_of(uint32_t pid, uint64_t address);
  void touch(Place place);
  void copy(const ImageFile& file) const;
  uint64_t room() const;

  MachineApi& machine_;
  storage::ArtifactStore& artifacts_;
  uint64_t max_bytes_;
  std::function<void(const std::string&)> warn_;
  std::map<Place, std::shared_ptr<const ImageFile>> untouched_;  // by base
};

}  // namespace etwlens::etw
