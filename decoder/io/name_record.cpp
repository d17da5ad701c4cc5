#include "decoder/io/name_record.h"

#include <array>
#include <utility>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"

namespace etwlens::io {
namespace {

struct NamingEvent {
  ObjectKind kind;
  uint8_t opcode;
  NameChange change;
};

constexpr auto kNamingEvents = std::to_array<NamingEvent>({
    {ObjectKind::kFileKey, 0, NameChange::kHolds},
    {ObjectKind::kFileKey, 32, NameChange::kBegins},
    {ObjectKind::kFileKey, 35, NameChange::kEnds},
    {ObjectKind::kFileKey, 36, NameChange::kHolds},
    {ObjectKind::kFileObject, 64, NameChange::kBegins},
    {ObjectKind::kFileObject, 66, NameChange::kEnds},
    {ObjectKind::kKeyBlock, 22, NameChange::kBegins},
    {ObjectKind::kKeyBlock, 23, NameChange::kEnds},
    {ObjectKind::kKeyBlock, 24, NameChange::kHolds},
    {ObjectKind::kKeyBlock, 25, NameChange::kHolds},
});

// By ObjectKind.
constexpr auto kObjectFields = std::to_array<std::string_view>({"FileKey", "FileObject", "KeyHandle"});

constexpr auto kRegistryRoots = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{R"(\REGISTRY\MACHINE)", "HKLM"}, {R"(\REGISTRY\USER)", "HKU"}});

}  // namespace

std::optional<NameChange> name_change(ObjectKind kind, const EventType& type) {
  if (type.provider != (kind == ObjectKind::kKeyBlock ? providers::kRegistry : providers::kFileIo)) return std::nullopt;
  for (const NamingEvent& event : kNamingEvents) {
    if (event.kind == kind && event.opcode == type.opcode) return event.change;
  }
  return std::nullopt;
}

NameReader::NameReader(const EventType& type, ObjectKind kind)
    : change_(name_change(kind, type).value()),
      layout_(type),
      object_(layout_.place(kObjectFields[static_cast<size_t>(kind)])),
      name_(layout_.place(kind == ObjectKind::kKeyBlock ? "KeyName" : "FileName")) {}

std::optional<NameRecord> NameReader::read(Bytes payload) const {
  if (!layout_.fits(payload)) return std::nullopt;
  return NameRecord{change_, object_.number(payload).value_or(0), name_.text(payload)};
}

std::string familiar_key_path(std::string_view path) {
  for (const auto& [root, familiar] : kRegistryRoots) {
    if (!equals_ignoring_case(path.substr(0, root.size()), root)) continue;
    const std::string_view rest = path.substr(root.size());
    if (rest.empty() || rest.starts_with('\\')) return std::string(familiar).append(rest);
  }
  return std::string(path);
}

}  // namespace etwlens::io
