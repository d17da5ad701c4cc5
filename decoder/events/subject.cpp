#include "decoder/events/subject.h"

#include "decoder/events/builtin/builtin_schemas.h"

namespace etwlens::events {
namespace {

// Nothing if no field has the role, or if one of varying size comes before it.
std::optional<size_t> offset_of(Role role, const FieldSchemas& fields, size_t pointer_size) {
  size_t offset = 0;
  for (const FieldSchema& field : fields) {
    if (field.role == role) return offset;
    const std::optional<size_t> size = fixed_size(field.type, pointer_size);
    if (!size || field.count.source != Extent::Source::kNone) break;
    offset += *size;
  }
  return {};
}

}  // namespace

SubjectLocator::SubjectLocator(const EventType& type) {
  const EventSchema* schema = find_schema(builtin_schemas(), type).event;
  if (schema == nullptr) return;
  pid_offset_ = offset_of(Role::kProcess, *schema->fields, type.pointer_size);
  tid_offset_ = offset_of(Role::kThread, *schema->fields, type.pointer_size);
}

}  // namespace etwlens::events
