#include "service/capture/etw/image_files.h"

#include <utility>

#include "decoder/base/byte_cursor.h"

namespace etwlens::etw {
namespace {

constexpr uint16_t kFirstVersionWithChecksum = 2;
// Between the time stamp and the path: signature details, the default base, and reserved bytes.
constexpr size_t kSkippedBytes = 4 + 16;
constexpr size_t kPageSize = 4096;

// Most rundown events have no time stamp.
bool is_build_of(const pe::ImageStamp& stamp, const writers::Image& image) {
  return align_up(stamp.size, kPageSize) == align_up(image.size, kPageSize) && stamp.checksum == image.checksum &&
         (image.time_stamp == 0 || image.time_stamp == stamp.time_stamp);
}

}  // namespace

std::optional<writers::Image> read_loader_event(const Event& event) {
  const size_t pointer_size = event.type.pointer_size;
  const size_t path_offset = 3 * pointer_size + 3 * sizeof(uint32_t) + kSkippedBytes;
  if (event.type.version < kFirstVersionWithChecksum || event.payload.size() < path_offset) return std::nullopt;
  ByteCursor cursor(event.payload, "A Loader event");
  writers::Image image;
  image.base = cursor.pointer(pointer_size);
  image.size = cursor.pointer(pointer_size);
  image.pid = cursor.u32();
  image.checksum = cursor.u32();
  image.time_stamp = cursor.u32();
  cursor.seek(path_offset);
  image.path = cursor.utf16_string();
  return image;
}

std::shared_ptr<const ImageFile> ImageFiles::find(const std::string& device_path, const writers::Image& image) {
  // Size alone does not tell a rebuilt file from the one that was read before.
  const bool may_use_cache = image.checksum != 0 || image.time_stamp != 0;
  const auto cached = by_path_.find(device_path);
  if (may_use_cache && cached != by_path_.end() && is_build_of(cached->second->stamp, image)) return cached->second;

  const std::unique_ptr<ByteSource> source = machine_.open_image(device_path);
  std::optional<pe::ImageStamp> stamp = source ? pe::read_image_stamp(*source) : std::nullopt;
  if (!stamp || !is_build_of(*stamp, image)) return nullptr;
  if (by_path_.size() >= kMaxCached) by_path_.clear();
  return by_path_[device_path] = std::make_shared<const ImageFile>(ImageFile{device_path, std::move(*stamp)});
}

}  // namespace etwlens::etw
