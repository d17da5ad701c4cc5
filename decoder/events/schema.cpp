#include "decoder/events/schema.h"

#include <fmt/core.h>

namespace etwlens::events {

std::string ValueMap::label_of(uint64_t value) const {
  if (const auto exact = labels.find(value); exact != labels.end()) return exact->second;
  if (!is_bit_map) return {};
  std::string label;
  uint64_t unnamed = value;
  for (const auto& [mask, text] : labels) {
    if (mask == 0 || (unnamed & mask) != mask) continue;
    label += (label.empty() ? "" : "|") + text;
    unnamed &= ~mask;
  }
  if (!label.empty() && unnamed != 0) label += fmt::format("|{:#x}", unnamed);
  return label;
}

SchemaMatch find_schema(const ProviderSchemas& schemas, const EventType& type) {
  const auto found = schemas.find(type.provider);
  if (found == schemas.end()) return {};
  const ProviderSchema& provider = found->second;
  const EventKey wanted = EventKey::of(type);
  const auto newer = provider.events.upper_bound(wanted);
  if (newer == provider.events.begin()) return {&provider};
  const auto& [key, event] = *std::prev(newer);
  if (key.kind != wanted.kind || key.id != wanted.id) return {&provider};
  return {&provider, &event, key.version};
}

std::optional<size_t> fixed_size(FieldType type, size_t pointer_size) {
  using enum FieldType;
  const size_t pointer = pointer_size == 4 ? 4 : 8;
  switch (type) {
    case kBits:
    case kFlag: return 0;
    case kInt8:
    case kUint8:
    case kBool8: return 1;
    case kInt16:
    case kUint16:
    case kPort: return 2;
    case kInt32:
    case kUint32:
    case kAddress32:
    case kFloat:
    case kBool32:
    case kIpv4: return 4;
    case kInt64:
    case kUint64:
    case kAddress64:
    case kDouble:
    case kFileTime: return 8;
    case kGuid:
    case kSystemTime:
    case kIpv6: return 16;
    case kSize:
    case kPointer: return pointer;
    case kAlign64: return pointer - 4;
    default: return {};
  }
}

std::string bounded_name(std::string_view name) {
  if (name.size() <= kMaxNameBytes) return std::string(name);
  const auto continues_a_character = [&](size_t at) { return (static_cast<uint8_t>(name[at]) & 0xC0) == 0x80; };
  size_t end = kMaxNameBytes;
  while (end > 0 && continues_a_character(end)) --end;
  return std::string(name.substr(0, end));
}

void make_names_unique(FieldSchemas& fields) {
  // Each name in use, with the last number given to a repeat of it.
  std::map<std::string, size_t> last_number;
  std::vector<FieldSchema*> repeats;
  for (FieldSchema& field : fields) {
    field.name = field.name.empty() ? "Field" : bounded_name(field.name);
    if (!last_number.emplace(field.name, 1).second) repeats.push_back(&field);
    make_names_unique(field.members);
  }
  for (FieldSchema* field : repeats) {
    const std::string stem = field->name;
    while (!last_number.emplace(field->name, 1).second) field->name = fmt::format("{}_{}", stem, ++last_number[stem]);
  }
}

std::string name_part(std::string_view caption) {
  constexpr std::string_view kStandardPrefix = "win:";
  if (caption.starts_with(kStandardPrefix)) caption.remove_prefix(kStandardPrefix.size());
  std::string part = bounded_name(caption);
  std::erase(part, ' ');
  return part;
}

std::string event_name(std::string_view task, std::string_view opcode, uint16_t id) {
  std::string name = task.empty() ? fmt::format("EventID({})", id) : std::string(task);
  if (!opcode.empty()) name += fmt::format("/{}", opcode);
  return name;
}

}  // namespace etwlens::events
