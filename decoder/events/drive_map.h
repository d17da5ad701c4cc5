#pragma once

#include <map>
#include <string>
#include <string_view>

#include "decoder/events/event.h"

namespace etwlens::events {

// Turns the kernel's paths into those that users know, by the records that merging adds to a file.
class DriveMap {
 public:
  static constexpr uint8_t kSystemPathsOpcode = 33;
  static constexpr uint8_t kVolumeOpcode = 35;
  static constexpr size_t kMaxVolumes = 1024;

  // Whether learn() wants events of this type.
  static bool carries_mapping(const EventType& type);
  // Of two records for one volume, the later wins.
  void learn(const Event& event);

  // "\Device\HarddiskVolume3\a.exe" gives "C:\a.exe". A path that nothing maps is kept.
  std::string to_dos(std::string_view path) const;

  friend bool operator==(const DriveMap&, const DriveMap&) = default;

 private:
  // Each ends with a backslash, so that Volume1 does not match Volume10.
  std::map<std::string, std::string, std::less<>> drives_;  // by the device in lower case
  std::string windows_folder_;
};

}  // namespace etwlens::events
