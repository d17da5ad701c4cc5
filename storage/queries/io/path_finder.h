#pragma once

#include "decoder/events/drive_map.h"
#include "decoder/io/operation.h"
#include "storage/queries/io/object_names.h"

namespace etwlens::storage {

// Stands for the unknown key above a relative path.
constexpr std::string_view kUnknownKey = "?";

// Gives the operations of one source their full paths, as users write them.
class IoPathFinder {
 public:
  IoPathFinder(TraceReader& reader, io::Source source, UnknownLayouts& unknown_layouts);

  // Empty if unknown. Operations are asked about in the order of their events.
  std::string path_of(const io::Operation& operation, EventPosition at);

 private:
  std::string key_path(const io::Operation& operation, EventPosition at);

  ObjectNames objects_;
  ObjectNames file_objects_;
  events::DriveMap drives_;
};

}  // namespace etwlens::storage
