#include "decoder/io/operation.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "decoder/events/providers.h"
#include "decoder/io/status.h"

namespace etwlens::io {
namespace {

constexpr uint8_t kFileCompletionOpcode = 76;

// By Source.
constexpr std::array kSourceProviders = {providers::kDiskIo, providers::kFileIo, providers::kPageFault,
                                         providers::kRegistry};

// The file events that add a path to a delete or a rename repeat those operations, and are left out.
constexpr auto kActions = std::to_array<Action>({
    {Source::kDisk, 10, "read", Effect::kRead},
    {Source::kDisk, 11, "write", Effect::kWrite},
    {Source::kDisk, 14, "flush", Effect::kOther},
    {Source::kDisk, 55, "read", Effect::kRead},  // optical drives
    {Source::kDisk, 56, "write", Effect::kWrite},
    {Source::kDisk, 57, "flush", Effect::kOther},
    {Source::kFile, 64, "open", Effect::kOpen},
    {Source::kFile, 65, "cleanup", Effect::kOther},
    {Source::kFile, 66, "close", Effect::kOther},
    {Source::kFile, 67, "read", Effect::kRead},
    {Source::kFile, 68, "write", Effect::kWrite},
    {Source::kFile, 69, "set_information", Effect::kOther},
    {Source::kFile, 70, "delete", Effect::kOther},
    {Source::kFile, 71, "rename", Effect::kOther},
    {Source::kFile, 72, "list", Effect::kOther},
    {Source::kFile, 73, "flush", Effect::kOther},
    {Source::kFile, 74, "query_information", Effect::kOther},
    {Source::kFile, 75, "control", Effect::kControl},
    {Source::kFile, 77, "watch", Effect::kWatch},
    {Source::kHardFault, 32, "read", Effect::kRead},
    {Source::kRegistry, 10, "create", Effect::kOpen},
    {Source::kRegistry, 11, "open", Effect::kOpen},
    {Source::kRegistry, 12, "delete", Effect::kWrite},
    {Source::kRegistry, 13, "query", Effect::kRead},
    {Source::kRegistry, 14, "set_value", Effect::kWrite},
    {Source::kRegistry, 15, "delete_value", Effect::kWrite},
    {Source::kRegistry, 16, "query_value", Effect::kRead},
    {Source::kRegistry, 17, "list_keys", Effect::kRead},
    {Source::kRegistry, 18, "list_values", Effect::kRead},
    {Source::kRegistry, 19, "query_values", Effect::kRead},
    {Source::kRegistry, 20, "set_information", Effect::kWrite},
    {Source::kRegistry, 21, "flush", Effect::kOther},
    {Source::kRegistry, 27, "close", Effect::kOther},
    {Source::kRegistry, 28, "set_security", Effect::kWrite},
    {Source::kRegistry, 29, "query_security", Effect::kRead},
});

FieldPlace first_place(const PayloadLayout& layout, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const FieldPlace place = layout.place(name); place.offset) return place;
  }
  return {};
}

template <typename T>
std::optional<T> number_as(const FieldPlace& place, Bytes payload) {
  const std::optional<uint64_t> number = place.number(payload);
  if (!number) return std::nullopt;
  return static_cast<T>(*number);
}

}  // namespace

const Action* action_of(const EventType& type) {
  const auto found = std::ranges::find_if(kActions, [&type](const Action& action) {
    return action.opcode == type.opcode && kSourceProviders[static_cast<size_t>(action.source)] == type.provider;
  });
  return found != kActions.end() ? &*found : nullptr;
}

std::vector<std::string_view> actions_of(Source source) {
  std::vector<std::string_view> names;
  for (const Action& action : kActions) {
    if (action.source == source && std::ranges::count(names, action.name) == 0) names.push_back(action.name);
  }
  return names;
}

bool is_file_completion(const EventType& type) {
  return type.provider == providers::kFileIo && type.opcode == kFileCompletionOpcode;
}

bool Operation::has_failed() const {
  return status && is_failure(*status);
}

void Operation::complete(const Operation& completion) {
  status = completion.status;
  // A read may get less than it asked for.
  bytes = has_failed() ? 0 : std::min(bytes, completion.bytes);
  if (action->effect != Effect::kWatch) duration = completion.start - start;
}

OperationReader::OperationReader(const EventType& type)
    : action_(action_of(type)),
      layout_(type),
      elapsed_(first_place(layout_, {"HighResResponseTime", "ElapsedTime"})),
      bytes_(action_ != nullptr ? first_place(layout_, {"TransferSize", "IoSize", "ByteCount"})
                                : layout_.place("ExtraInfo")),
      offset_(first_place(layout_, {"ByteOffset", "Offset", "ReadOffset"})),
      status_(first_place(layout_, {"NtStatus", "Status"})),
      object_(first_place(layout_, {"FileKey", "KeyHandle"})) {
  // The name in a folder's listing is a pattern.
  if (action_ != nullptr && action_->effect == Effect::kOpen) path_ = first_place(layout_, {"FileName", "KeyName"});
}

std::optional<Nanos> OperationReader::duration(Bytes payload, Nanos ts, const Clock& clock) const {
  if (const auto began = number_as<int64_t>(began_, payload)) return ts - clock.to_nanos(*began);
  if (const auto ticks = number_as<int64_t>(elapsed_, payload)) return Clock{clock.frequency}.to_nanos(*ticks);
  return std::nullopt;
}

std::optional<Operation> OperationReader::read(Bytes payload, Nanos ts, const Clock& clock) const {
  if (!layout_.fits(payload)) return std::nullopt;
  const std::optional<Nanos> taken = duration(payload, ts, clock);
  if (taken && (*taken < 0 || *taken > kLongestOperation)) return std::nullopt;
  return Operation{.action = action_,
                   .start = ts - taken.value_or(0),
                   .duration = taken,
                   .bytes = number_as<uint32_t>(bytes_, payload).value_or(0),
                   .offset = number_as<int64_t>(offset_, payload),
                   .disk = number_as<uint32_t>(disk_, payload),
                   .status = number_as<uint32_t>(status_, payload),
                   .irp = irp_.number(payload).value_or(0),
                   .object = object_.number(payload).value_or(0),
                   .file_object = file_object_.number(payload).value_or(0),
                   .path = path_.text(payload),
                   .value = value_.text(payload)};
}

}  // namespace etwlens::io
