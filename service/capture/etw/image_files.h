#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "decoder/pe/image_stamp.h"
#include "decoder/writers/kernel_events.h"
#include "service/capture/etw/machine_api.h"

namespace etwlens::etw {

// The image that a Loader event is about. Nothing for a version without a checksum, or a short payload.
std::optional<writers::Image> read_loader_event(const Event& event);

struct ImageFile {
  std::string device_path;
  pe::ImageStamp stamp;
};

// Finds the files of loaded images on disk.
class ImageFiles {
 public:
  // A full cache starts afresh.
  static constexpr size_t kMaxCached = 16'384;

  explicit ImageFiles(MachineApi& machine) : machine_(machine) {}

  // Null unless the file is the build that was loaded: an update may have replaced it since.
  std::shared_ptr<const ImageFile> find(const std::string& device_path, const writers::Image& image);

 private:
  MachineApi& machine_;
  std::unordered_map<std::string, std::shared_ptr<const ImageFile>> by_path_;
};

}  // namespace etwlens::etw
