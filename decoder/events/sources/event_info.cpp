#include "decoder/events/sources/event_info.h"

#include <algorithm>
#include <array>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "decoder/events/sources/tdh_types.h"

namespace etwlens::events {
namespace {

using Source = Extent::Source;

constexpr uint8_t kEventInfoOpcode = 32;
constexpr uint8_t kMapInfoOpcode = 33;
constexpr std::string_view kSubject = "A schema record";

// TRACE_EVENT_INFO. Each `_at` is the offset of a UTF-16 string, or 0.
struct InfoHead {
  Guid provider;
  Guid event_class;
  uint16_t id;
  uint8_t version;
  uint8_t channel;
  uint8_t level;
  uint8_t opcode;
  uint16_t task;
  uint64_t keyword;
  uint32_t decoding_source;
  uint32_t provider_name_at;
  std::array<uint32_t, 3> level_channel_and_keyword_names_at;
  uint32_t task_name_at;
  uint32_t opcode_name_at;
  uint32_t message_at;
  std::array<uint32_t, 5> unused;
  uint32_t property_count;
  uint32_t top_level_count;
  uint32_t flags;
};
static_assert(sizeof(InfoHead) == 112);

constexpr uint32_t kFromManifest = 0;
constexpr uint32_t kFromMof = 1;

// EVENT_PROPERTY_INFO.
struct Property {
  uint32_t flags;
  uint32_t name_at;
  uint16_t in_type_or_first_member;
  uint16_t out_type_or_member_count;
  uint32_t map_name_at;
  uint16_t count;
  uint16_t length;
  uint32_t tags;
};
static_assert(sizeof(Property) == 24);

constexpr uint32_t kIsStruct = 0x01;
constexpr uint32_t kLengthIsIndex = 0x02;
constexpr uint32_t kCountIsIndex = 0x04;
constexpr uint32_t kLengthIsFixed = 0x10;
constexpr uint32_t kCountIsFixed = 0x20;
constexpr uint32_t kHasCustomSchema = 0x80;

// EVENT_MAP_INFO, which its entries follow.
struct MapHead {
  uint32_t name_at;
  uint32_t flags;
  uint32_t entry_count;
  uint32_t key_type;
};

constexpr uint32_t kManifestValueMap = 0x01;
constexpr uint32_t kManifestBitMap = 0x02;

// Windows ends many of these strings with a space. The limit matters as many offsets may point at one long string.
std::string string_at(Bytes record, uint32_t offset, size_t max_characters = kMaxNameBytes) {
  if (offset == 0) return {};
  ByteCursor cursor(record, kSubject);
  cursor.seek(offset);
  const Bytes text = cursor.take(std::min(cursor.remaining(), max_characters * sizeof(char16_t)));
  return std::string(trim(ByteCursor(text, kSubject).utf16_string()));
}

class PropertyReader {
 public:
  PropertyReader(Bytes record, const InfoHead& head) : record_(record), top_level_count_(head.top_level_count) {}

  FieldSchemas read() {
    FieldSchemas fields = read_range(0, top_level_count_, 0);
    make_names_unique(fields);
    return fields;
  }

 private:
  FieldSchemas read_range(size_t first, size_t count, size_t depth) {
    field_count_ += count;
    if (depth > kMaxStructDepth || field_count_ > kMaxFieldsPerEvent) {
      throw Error(ErrorCode::kTooLarge, "A schema record is too large.", "Read the event's raw bytes.");
    }
    ByteCursor cursor(record_, kSubject);
    cursor.seek(sizeof(InfoHead) + first * sizeof(Property));
    FieldSchemas fields;
    while (fields.size() < count) fields.push_back(field_of(cursor.read<Property>(), first, depth));
    return fields;
  }

  FieldSchema field_of(const Property& property, size_t first_sibling, size_t depth) {
    FieldSchema field{.name = string_at(record_, property.name_at)};
    if ((property.flags & kCountIsIndex) != 0) {
      field.count = reference_to(property.count, first_sibling);
    } else if ((property.flags & kCountIsFixed) != 0 || property.count > 1) {
      field.count = {Source::kFixed, property.count};
    }
    if ((property.flags & kIsStruct) != 0) {
      field.type = FieldType::kStruct;
      field.members = read_range(property.in_type_or_first_member, property.out_type_or_member_count, depth + 1);
      return field;
    }
    if ((property.flags & kLengthIsIndex) != 0) {
      field.length = reference_to(property.length, first_sibling);
    } else if ((property.flags & kLengthIsFixed) != 0 || property.length > 0) {
      field.length = {Source::kFixed, property.length};
    }
    if ((property.flags & kHasCustomSchema) == 0) field.map = string_at(record_, property.map_name_at);
    apply_type(field, property.in_type_or_first_member, meaning_of_out_type(property.out_type_or_member_count));
    return field;
  }

  // An index outside both scopes wraps to one that the walker refuses.
  Extent reference_to(uint32_t index, size_t first_sibling) const {
    if (index < top_level_count_) return {Source::kTopLevel, index};
    return {Source::kSibling, static_cast<uint32_t>(index - first_sibling)};
  }

  Bytes record_;
  size_t top_level_count_;
  size_t field_count_ = 0;
};

void learn_event(Bytes record, ProviderSchemas& schemas) {
  const auto head = ByteCursor(record, kSubject).read<InfoHead>();
  const bool classic = head.decoding_source == kFromMof;
  if (!classic && head.decoding_source != kFromManifest) return;

  const std::string opcode = head.opcode == 0 ? "" : name_part(string_at(record, head.opcode_name_at));
  EventSchema event{event_name(name_part(string_at(record, head.task_name_at)), opcode, head.id),
                    std::make_shared<const FieldSchemas>(PropertyReader(record, head).read()),
                    string_at(record, head.message_at, record.size())};
  std::string provider_name = string_at(record, head.provider_name_at);

  ProviderSchema& provider = schemas[classic ? head.event_class : head.provider];
  if (!provider_name.empty()) provider.name = std::move(provider_name);
  const EventKey key = classic ? EventKey{EventKind::kClassic, head.opcode, head.version}
                               : EventKey{EventKind::kManifest, head.id, head.version};
  provider.events.insert_or_assign(key, std::move(event));
}

void learn_map(Bytes payload, ProviderSchemas& schemas) {
  ByteCursor cursor(payload, kSubject);
  const auto provider = cursor.read<Guid>();
  const Bytes record = payload.subspan(cursor.offset());
  const auto head = cursor.read<MapHead>();
  if ((head.flags & (kManifestValueMap | kManifestBitMap)) == 0) return;

  ValueMap map{.is_bit_map = (head.flags & kManifestBitMap) != 0};
  for (uint32_t entry = 0; entry < head.entry_count; ++entry) {
    std::string label = string_at(record, cursor.u32());
    map.labels.emplace(cursor.u32(), std::move(label));
  }
  const std::string name = string_at(record, head.name_at);
  schemas[provider].maps.insert_or_assign(name, std::move(map));
}

}  // namespace

bool is_event_info(const EventType& type) {
  return type.provider == providers::kEventMetadata &&
         (type.opcode == kEventInfoOpcode || type.opcode == kMapInfoOpcode);
}

void learn_event_info(const Event& event, ProviderSchemas& schemas) {
  try {
    (event.type.opcode == kEventInfoOpcode ? learn_event : learn_map)(event.payload, schemas);
  } catch (const Error&) {
    // The events that it describes stay raw, and each of them says so.
    return;
  }
}

}  // namespace etwlens::events
