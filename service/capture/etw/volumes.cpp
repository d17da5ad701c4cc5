#include "service/capture/etw/volumes.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"

namespace etwlens::etw {
namespace {

using events::DriveMap;

// A drive made with subst stands for a folder, and not for a device.
bool is_local_volume(DriveType type, const std::string& device) {
  const bool is_local = type == DriveType::kFixed || type == DriveType::kRemovable || type == DriveType::kOptical ||
                        type == DriveType::kRamDisk;
  return is_local && device.starts_with(R"(\Device\)");
}

}  // namespace

bool Volumes::refresh() {
  std::map<char, std::string> devices;
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    std::string device = machine_.device_of_drive(letter);
    if (!device.empty() && is_local_volume(machine_.drive_type(letter), device)) devices[letter] = std::move(device);
  }
  if (devices == devices_ && !windows_folder_.empty()) return false;
  devices_ = std::move(devices);
  windows_folder_ = machine_.windows_folder();
  map_ = {};
  for (const Event& record : records(0)) map_.learn(record);
  return true;
}

std::vector<writers::OwnedEvent> Volumes::records(int64_t time) const {
  std::vector<writers::OwnedEvent> records;
  const auto add = [&](uint8_t opcode, const std::string& first, const std::string& second) {
    ByteBuffer payload = ByteWriter().utf16_string(first).utf16_string(second).take();
    records.push_back(writers::classic_event({time}, providers::kSystemConfigEx, opcode, 0, std::move(payload)));
  };
  add(DriveMap::kSystemPathsOpcode, windows_folder_ + R"(\system32)", windows_folder_);
  for (const auto& [letter, device] : devices_)
    add(DriveMap::kVolumeOpcode, device + '\\', fmt::format("{}:\\", letter));
  return records;
}

std::optional<std::string> Volumes::local_device_path(const std::string& path) const {
  const std::string dos = map_.to_dos(path);
  if (dos.find(":\\") != 1) return std::nullopt;
  const auto device = devices_.find(static_cast<char>(dos[0] >= 'a' ? dos[0] - 'a' + 'A' : dos[0]));
  if (device == devices_.end()) return std::nullopt;
  return device->second + dos.substr(2);
}

}  // namespace etwlens::etw
