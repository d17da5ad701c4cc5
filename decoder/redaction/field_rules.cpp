#include "decoder/redaction/field_rules.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"

namespace etwlens::redaction {
namespace {

using events::FieldSchema;
using events::FieldType;
using Source = events::Extent::Source;

struct FieldRule {
  Guid provider;
  Treatment treatment;
  std::string_view fields;  // each between spaces
};

constexpr auto kFieldRules = std::to_array<FieldRule>({
    {providers::kEventTrace, Treatment::kKeep, " GuidSig Guids "},
    {providers::kEventTrace, Treatment::kScrub, " BuildString "},
    {providers::kEventTrace, Treatment::kProgramPath, " PDBFileName BinaryPath "},
    {providers::kImageId, Treatment::kKeep, " GuidSig "},
    {providers::kImageId, Treatment::kProgramPath, " OriginalFileName OrigFileName PDBFileName "},
    {providers::kImageId, Treatment::kScrub, " BinFileVersion "},
    {providers::kEventMetadata, Treatment::kKeep, " ProviderGuid EventGuid "},
    {providers::kEventMetadata, Treatment::kMask, " Schema Map "},
    {providers::kSystemConfigEx, Treatment::kScrub, " BuildLab ProductName SystemDirectory SystemWindowsDirectory "},
    {providers::kSystemConfigEx, Treatment::kFilePath, " NtPath DosPath "},
    {providers::kConfig, Treatment::kErase, " PhysicalAddr "},
    {providers::kConfig, Treatment::kKeep, " ClassGuid "},
    {providers::kConfig, Treatment::kScrub,
     " Manufacturer BootDriveLetter DriveLetterString FileSystem SystemManufacturer SystemProductName BiosDate"
     " BiosVersion ProcessorName ProcessorIdentifier VendorIdentifier "},
    {providers::kConfig, Treatment::kLabel, " ServiceName "},
    {providers::kConfig, Treatment::kProgramPath, " ProcessName "},
    {providers::kProcess, Treatment::kProgramPath, " ImageFileName "},
    {providers::kThread, Treatment::kLabel, " ThreadName "},
    {providers::kImage, Treatment::kProgramPath, " FileName "},
    {providers::kKernelProcess, Treatment::kProgramPath, " ImageName "},
    {providers::kPerfInfo, Treatment::kLabel, " SourceName CounterNames "},
    {providers::kProcessorTrace, Treatment::kKeep, " Trace "},
    {providers::kHeapSnapshot, Treatment::kKeep, " HeapSnapshotBuffer "},
    {providers::kPageFault, Treatment::kKeep, " Data "},
    {providers::kPool, Treatment::kKeep, " Tag "},
    {providers::kObject, Treatment::kKeep, " Tag "},
    {providers::kObject, Treatment::kLabel, " ObjectTypeName "},
    {providers::kFileIo, Treatment::kFilePath, " FileName "},
    {providers::kRegistry, Treatment::kStandIn, " KeyName ValueName "},
    {providers::kProcessorPower, Treatment::kKeep, " CstStates QosClasses FurtherFields "},
    {providers::kProcessorPower, Treatment::kLabel, " Name "},
});

constexpr auto kAddressWords = std::to_array<std::string_view>({"addr", "ip", "mac", "host", "gateway", "server"});
constexpr auto kPrivateNameEndings =
    std::to_array<std::string_view>({"computername", "domainname", "hostname", "machinename", "username"});

bool lists(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    if (at != 0 && words[at - 1] == ' ' && words.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

// What the type alone says. Nothing for numbers, times and the like.
std::optional<Treatment> treatment_of_type(FieldType type) {
  using enum FieldType;
  switch (type) {
    case kIpv4:
    case kIpv6: return Treatment::kIpAddress;
    case kSid:
    case kTokenUser: return Treatment::kSid;
    case kUtf16:
    case kNarrow:
    case kBinary:
    case kGuid:
    case kIpAddress:
    case kSocketAddress:
    case kAlign64:
    case kUnknown: return Treatment::kErase;
    default: return std::nullopt;
  }
}

}  // namespace

Treatment treatment_of_builtin(const Guid& provider, const FieldSchema& field) {
  const std::optional<Treatment> by_type = treatment_of_type(field.type);
  // Only the machine's description has a number that is private, and other events come by the million.
  if (field.name.empty() || (!by_type && provider != providers::kConfig)) return by_type.value_or(Treatment::kKeep);
  for (const FieldRule& rule : kFieldRules) {
    if (rule.provider == provider && lists(rule.fields, field.name)) return rule.treatment;
  }
  if (field.type == FieldType::kBinary && field.length.source != Source::kFixed) return Treatment::kDropPayload;
  return by_type.value_or(Treatment::kKeep);
}

Treatment treatment_of_foreign(const FieldSchema& field) {
  if (const std::optional<Treatment> by_type = treatment_of_type(field.type)) return *by_type;
  if (field.type == FieldType::kPointer) return Treatment::kKeep;
  // Providers write text, addresses and whole packets as arrays of numbers.
  if (field.count.source != Source::kNone) return Treatment::kErase;
  const auto is_in_name = [&field](std::string_view word) { return contains_ignoring_case(field.name, word); };
  return std::ranges::any_of(kAddressWords, is_in_name) ? Treatment::kEraseUnlessSmall : Treatment::kEraseIfAddress;
}

bool holds_private_name(const FieldSchema& field) {
  const std::string name = to_lower_ascii(field.name);
  return std::ranges::any_of(kPrivateNameEndings, [&name](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace etwlens::redaction
