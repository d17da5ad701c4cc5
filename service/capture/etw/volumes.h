#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decoder/events/drive_map.h"
#include "decoder/writers/owned_event.h"
#include "service/capture/etw/machine_api.h"

namespace etwlens::etw {

// The machine's local drives.
class Volumes {
 public:
  explicit Volumes(MachineApi& machine) : machine_(machine) {}

  // Looks again, and says whether anything has changed.
  bool refresh();
  // The SystemPaths and VolumeMapping records that merging adds to a file.
  std::vector<writers::OwnedEvent> records(int64_t time) const;

  // A path from an event, with its device in front. Nothing unless it is on a local drive: opening a network path as
  // the service would sign in to whichever server a user names.
  std::optional<std::string> local_device_path(const std::string& path) const;

 private:
  MachineApi& machine_;
  std::string windows_folder_;
  std::map<char, std::string> devices_;  // by drive letter
  events::DriveMap map_;
};

}  // namespace etwlens::etw
