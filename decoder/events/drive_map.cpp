#include "decoder/events/drive_map.h"

#include <optional>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

constexpr std::string_view kDevices = R"(\device\)";
constexpr size_t kDriveLength = 2;  // "C:"
constexpr size_t kMaxFolderLength = 1024;

std::string as_folder(std::string path) {
  if (!path.ends_with('\\')) path += '\\';
  return path;
}

std::optional<std::string> replace_prefix(std::string_view path, std::string_view prefix, std::string_view with) {
  if (!equals_ignoring_case(path.substr(0, prefix.size()), prefix)) return std::nullopt;
  return std::string(with).append(path.substr(prefix.size()));
}

}  // namespace

bool DriveMap::carries_mapping(const EventType& type) {
  return type.provider == providers::kSystemConfigEx &&
         (type.opcode == kSystemPathsOpcode || type.opcode == kVolumeOpcode);
}

void DriveMap::learn(const Event& event) {
  if (!carries_mapping(event.type)) return;
  ByteCursor cursor(event.payload, "A volume mapping");
  const std::string first = cursor.utf16_string();
  const std::string second = cursor.utf16_string();
  if (second.size() < kDriveLength || second.size() > kMaxFolderLength) return;
  if (event.type.opcode == kSystemPathsOpcode) {
    if (second[1] == ':' && second.size() > kDriveLength + 1) windows_folder_ = as_folder(second);
  } else if (drives_.size() < kMaxVolumes) {
    drives_.insert_or_assign(as_folder(to_lower_ascii(first)), as_folder(second));
  }
}

std::string DriveMap::to_dos(std::string_view path) const {
  const size_t device_end = path.find('\\', kDevices.size());
  if (device_end != std::string_view::npos) {
    const auto drive = drives_.find(to_lower_ascii(path.substr(0, device_end + 1)));
    if (drive != drives_.end()) return drive->second + std::string(path.substr(device_end + 1));
  }
  if (auto mapped = replace_prefix(path, R"(\Device\Mup\)", R"(\\)")) return *mapped;
  if (auto mapped = replace_prefix(path, R"(\??\UNC\)", R"(\\)")) return *mapped;
  if (auto mapped = replace_prefix(path, R"(\??\)", ""); mapped && mapped->find(':') == 1) return *mapped;
  if (windows_folder_.empty()) return std::string(path);
  if (auto mapped = replace_prefix(path, R"(\SystemRoot\)", windows_folder_)) return *mapped;
  // Windows 7 and 8 leave the volume out of some drivers' paths.
  return replace_prefix(path, windows_folder_.substr(kDriveLength), windows_folder_).value_or(std::string(path));
}

}  // namespace etwlens::events
