#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/events/event.h"

// The one model that built-in tables, TraceLogging, TRACE_EVENT_INFO and manifests are all read into.
namespace etwlens::events {

constexpr size_t kMaxFieldsPerEvent = 4096;  // members of structures included
constexpr size_t kMaxStructDepth = 16;
constexpr size_t kMaxNameBytes = 256;

enum class FieldType : uint8_t {
  kUnknown,  // decoding stops here
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kSize,  // a number as wide as a pointer
  kPointer,
  kAddress32,
  kAddress64,
  kFloat,
  kDouble,
  kBool8,
  kBool32,
  kGuid,
  kFileTime,
  kSystemTime,
  kIpv4,
  kIpv6,
  kPort,     // big-endian
  kBits,     // a number in part of the next byte, which it leaves for the next field
  kFlag,     // the same, as a Boolean
  kAlign64,  // the four bytes that a compiler adds where pointers have eight
  kSid,
  kTokenUser,  // two pointers and a SID, or four zero bytes
  kUtf16,
  kNarrow,
  kBinary,
  kIpAddress,  // binary data that holds one
  kSocketAddress,
  kCompactSwitches,
  kStruct,
};

// Where the count of an array, or the length of text or binary data, comes from.
struct Extent {
  enum class Source : uint8_t {
    kNone,        // not an array; text that ends at a zero; binary data that ends with the payload
    kFixed,       // `value`
    kSibling,     // the earlier field of the same structure whose index is `value`
    kTopLevel,    // the same, among the event's own fields
    kPrefix,      // a u16 before the data
    kBytePrefix,  // the same, but counting bytes even in UTF-16 text
    kRest,        // up to the end of the payload
  };

  Source source = Source::kNone;
  uint32_t value = 0;
};

// Marks the fields that say whom an event is about.
enum class Role : uint8_t { kNone, kProcess, kThread };

struct FieldSchema;
using FieldSchemas = std::vector<FieldSchema>;

struct FieldSchema {
  std::string name;  // empty for padding, which is skipped and has no index
  FieldType type = FieldType::kUnknown;
  Extent count;
  Extent length;
  Role role = Role::kNone;
  bool hex = false;       // in a message
  bool optional = false;  // the payload may end before this field
  uint8_t first_bit = 0;
  uint8_t bit_count = 0;
  std::string map;  // the name of one of the provider's value maps
  FieldSchemas members;
};

struct ValueMap {
  bool is_bit_map = false;
  std::map<uint64_t, std::string> labels;

  // Empty if the map does not name the value. Flags are joined by '|', and those without a name follow in hex.
  std::string label_of(uint64_t value) const;
};

struct EventSchema {
  std::string name;
  std::shared_ptr<const FieldSchemas> fields;  // never null
  std::string message;                         // with %1 for the first field
};

struct EventKey {
  EventKind kind = EventKind::kClassic;
  uint16_t id = 0;  // the opcode of a classic event
  uint16_t version = 0;

  static EventKey of(const EventType& type) {
    return {type.kind, type.kind == EventKind::kClassic ? uint16_t{type.opcode} : type.id, type.version};
  }
  friend auto operator<=>(const EventKey&, const EventKey&) = default;
};

struct ProviderSchema {
  std::string name;
  std::string class_name;  // of a kernel class, which its events' names start with
  std::map<EventKey, EventSchema> events;
  std::map<std::string, ValueMap, std::less<>> maps;
};

using ProviderSchemas = std::map<Guid, ProviderSchema>;

struct SchemaMatch {
  const ProviderSchema* provider = nullptr;
  const EventSchema* event = nullptr;
  uint16_t version = 0;
};

// The provider if it is there, and the newest version of the event that is not newer than the type's.
SchemaMatch find_schema(const ProviderSchemas& schemas, const EventType& type);

// The bytes that one value takes, if the type alone tells.
std::optional<size_t> fixed_size(FieldType type, size_t pointer_size);

// Cuts a name at kMaxNameBytes, on a character boundary.
std::string bounded_name(std::string_view name);

// Names nameless fields, and numbers the repeats of a name ("Size", "Size_2"), at every depth.
void make_names_unique(FieldSchemas& fields);

// A task's or opcode's caption as part of an event's name: "Data sent." gives "Datasent.", and "win:Start" "Start".
std::string name_part(std::string_view caption);

// "Task/Opcode", or "Task" if there is no opcode. Without a task, "EventID(12)" stands for it.
std::string event_name(std::string_view task, std::string_view opcode, uint16_t id);

}  // namespace etwlens::events
