#include "decoder/events/sources/tdh_types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::events {
namespace {

using enum FieldType;
using Source = Extent::Source;

struct InType {
  uint16_t number;
  std::string_view name;
  FieldType type;
  Meaning meaning = Meaning::kPlain;
  Source length = Source::kNone;
};

// Those from 300 on come from MOF classes, and manifests have no name for them.
constexpr auto kInTypes = std::to_array<InType>({
    {1, "UnicodeString", kUtf16},
    {2, "AnsiString", kNarrow},
    {3, "Int8", kInt8},
    {4, "UInt8", kUint8},
    {5, "Int16", kInt16},
    {6, "UInt16", kUint16},
    {7, "Int32", kInt32},
    {8, "UInt32", kUint32},
    {9, "Int64", kInt64},
    {10, "UInt64", kUint64},
    {11, "Float", kFloat},
    {12, "Double", kDouble},
    {13, "Boolean", kBool32},
    {kBinaryInType, "Binary", kBinary},
    {15, "GUID", kGuid},
    {16, "Pointer", kPointer},
    {17, "FILETIME", kFileTime},
    {18, "SYSTEMTIME", kSystemTime},
    {19, "SID", kSid},
    {20, "HexInt32", kUint32, Meaning::kHex},
    {21, "HexInt64", kUint64, Meaning::kHex},
    {22, "CountedUnicodeString", kUtf16, Meaning::kPlain, Source::kBytePrefix},
    {23, "CountedAnsiString", kNarrow, Meaning::kPlain, Source::kBytePrefix},
    {25, "CountedBinary", kBinary, Meaning::kPlain, Source::kBytePrefix},
    {300, "", kUtf16, Meaning::kPlain, Source::kBytePrefix},
    {301, "", kNarrow, Meaning::kPlain, Source::kBytePrefix},
    {304, "", kUtf16, Meaning::kPlain, Source::kRest},
    {305, "", kNarrow, Meaning::kPlain, Source::kRest},
    {306, "", kUint16, Meaning::kText},
    {307, "", kUint8, Meaning::kText},
    {308, "", kSize},
    {310, "", kTokenUser},
});

struct OutType {
  uint16_t number;
  uint8_t tracelogging_number;  // 0 if it has none
  std::string_view name;
  Meaning meaning;
};

constexpr auto kOutTypes = std::to_array<OutType>({
    {1, 2, "string", Meaning::kText},
    {2, 16, "dateTime", Meaning::kFileTime},
    {13, 3, "boolean", Meaning::kBoolean},
    {16, 0, "HexInt8", Meaning::kHex},
    {17, 0, "HexInt16", Meaning::kHex},
    {18, 4, "HexInt32", Meaning::kHex},
    {19, 0, "HexInt64", Meaning::kHex},
    {22, 7, "Port", Meaning::kPort},
    {23, 8, "IPv4", Meaning::kIpv4},
    {24, 9, "IPv6", Meaning::kIpv6},
    {25, 10, "SocketAddress", Meaning::kSocketAddress},
    {29, 0, "ErrorCode", Meaning::kHex},
    {31, 14, "NTSTATUS", Meaning::kHex},
    {32, 15, "HResult", Meaning::kHex},
    {37, 37, "CodePointer", Meaning::kCodePointer},
});

// What a stored type becomes under a meaning. Any other pair leaves it as it is.
struct Refinement {
  FieldType stored;
  Meaning meaning;
  FieldType shown;
};

constexpr auto kRefinements = std::to_array<Refinement>({
    {kUint8, Meaning::kBoolean, kBool8},
    {kUint32, Meaning::kBoolean, kBool32},
    {kUint16, Meaning::kPort, kPort},
    {kUint32, Meaning::kIpv4, kIpv4},
    {kBinary, Meaning::kSocketAddress, kSocketAddress},
    {kBinary, Meaning::kIpv6, kIpAddress},
    {kInt64, Meaning::kFileTime, kFileTime},
    {kUint64, Meaning::kFileTime, kFileTime},
    {kUint32, Meaning::kCodePointer, kAddress32},
    {kUint64, Meaning::kCodePointer, kAddress64},
});

template <typename Matches>
Meaning meaning_where(const Matches& matches) {
  const auto found = std::ranges::find_if(kOutTypes, matches);
  return found == kOutTypes.end() ? Meaning::kPlain : found->meaning;
}

// A character, or an array of them, is text.
void turn_characters_into_text(FieldSchema& field) {
  if (field.type != kInt8 && field.type != kUint8 && field.type != kUint16) return;
  field.type = field.type == kUint16 ? kUtf16 : kNarrow;
  field.length = field.count.source == Source::kNone ? Extent{Source::kFixed, 1} : std::exchange(field.count, {});
}

}  // namespace

uint16_t in_type_named(std::string_view name) {
  const auto found = std::ranges::find_if(
      kInTypes, [&](const InType& type) { return !name.empty() && equals_ignoring_case(type.name, name); });
  return found == kInTypes.end() ? 0 : found->number;
}

Meaning meaning_of_out_type(uint16_t out_type) {
  return meaning_where([&](const OutType& type) { return type.number == out_type; });
}

Meaning meaning_of_out_type_named(std::string_view name) {
  return meaning_where([&](const OutType& type) { return equals_ignoring_case(type.name, name); });
}

Meaning meaning_of_tracelogging_out_type(uint8_t out_type) {
  return meaning_where([&](const OutType& type) { return out_type != 0 && type.tracelogging_number == out_type; });
}

void apply_type(FieldSchema& field, uint16_t in_type, Meaning meaning) {
  constexpr uint32_t kIpv6Size = 16;
  const auto stored = std::ranges::find(kInTypes, in_type, &InType::number);
  if (stored == kInTypes.end()) return;
  if (meaning == Meaning::kPlain) meaning = stored->meaning;
  field.type = stored->type;
  field.hex = meaning == Meaning::kHex;
  if (stored->length != Source::kNone) field.length = {stored->length};
  for (const Refinement& refinement : kRefinements) {
    if (refinement.stored == stored->type && refinement.meaning == meaning) field.type = refinement.shown;
  }
  if (field.type == kIpAddress && field.length.source == Source::kNone) field.length = {Source::kFixed, kIpv6Size};
  if (meaning == Meaning::kText) turn_characters_into_text(field);
}

}  // namespace etwlens::events
