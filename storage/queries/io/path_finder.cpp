#include "storage/queries/io/path_finder.h"

#include <fmt/core.h>

namespace etwlens::storage {

IoPathFinder::IoPathFinder(TraceReader& reader, io::Source source, UnknownLayouts& unknown_layouts)
    : objects_(reader, source == io::Source::kRegistry ? io::ObjectKind::kKeyBlock : io::ObjectKind::kFileKey,
               unknown_layouts),
      file_objects_(reader, io::ObjectKind::kFileObject, unknown_layouts) {
  EventScan mappings(reader,
                     {.type = [](const TypeInfo& type) { return events::DriveMap::carries_mapping(type.type); }});
  while (const StoredEvent* const event = mappings.next()) drives_.learn(event->record());
}

std::string IoPathFinder::path_of(const io::Operation& operation, EventPosition at) {
  if (operation.action->source == io::Source::kRegistry) return io::familiar_key_path(key_path(operation, at));
  if (operation.action->effect == io::Effect::kOpen) return drives_.to_dos(operation.path);
  std::string_view path = objects_.name_of(operation.object, at);
  if (path.empty()) path = file_objects_.name_of(operation.file_object, at);
  return drives_.to_dos(path);
}

std::string IoPathFinder::key_path(const io::Operation& operation, EventPosition at) {
  if (operation.path.starts_with('\\')) return operation.path;
  const std::string_view base = objects_.name_of(operation.object, at);
  if (operation.path.empty()) return std::string(base);
  return fmt::format("{}\\{}", base.empty() ? kUnknownKey : base, operation.path);
}

}  // namespace etwlens::storage
