#include "decoder/events/state_records.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::events {
namespace {

enum class About : uint8_t { kProcess, kThread, kImage };

struct RecordMeaning {
  Guid provider;
  uint16_t number;  // the opcode, or a manifest event's id
  About about;
  StateChange change;
};

constexpr auto kMeanings = std::to_array<RecordMeaning>({
    {providers::kImage, 10, About::kImage, StateChange::kStart},
    {providers::kImage, 2, About::kImage, StateChange::kEnd},
    {providers::kImage, 3, About::kImage, StateChange::kRundown},
    {providers::kImage, 4, About::kImage, StateChange::kRundown},
    {providers::kImageId, 0, About::kImage, StateChange::kDetail},
    {providers::kImageId, 36, About::kImage, StateChange::kDetail},
    {providers::kThread, 1, About::kThread, StateChange::kStart},
    {providers::kThread, 2, About::kThread, StateChange::kEnd},
    {providers::kThread, 3, About::kThread, StateChange::kRundown},
    {providers::kThread, 4, About::kThread, StateChange::kRundown},
    {providers::kThread, 72, About::kThread, StateChange::kDetail},
    {providers::kProcess, 1, About::kProcess, StateChange::kStart},
    {providers::kProcess, 2, About::kProcess, StateChange::kEnd},
    {providers::kProcess, 3, About::kProcess, StateChange::kRundown},
    {providers::kProcess, 4, About::kProcess, StateChange::kRundown},
    {providers::kProcess, 39, About::kProcess, StateChange::kRundown},
    {providers::kKernelProcess, 1, About::kProcess, StateChange::kStart},
    {providers::kKernelProcess, 2, About::kProcess, StateChange::kEnd},
    {providers::kKernelProcess, 15, About::kProcess, StateChange::kRundown},
    {providers::kKernelProcess, 3, About::kThread, StateChange::kStart},
    {providers::kKernelProcess, 4, About::kThread, StateChange::kEnd},
    {providers::kKernelProcess, 5, About::kImage, StateChange::kStart},
    {providers::kKernelProcess, 6, About::kImage, StateChange::kEnd},
});

const RecordMeaning* meaning_of(const EventType& type) {
  if (type.kind == EventKind::kWpp) return nullptr;
  const uint16_t number = type.kind == EventKind::kManifest ? type.id : type.opcode;
  const auto found = std::ranges::find_if(
      kMeanings, [&](const RecordMeaning& row) { return row.number == number && row.provider == type.provider; });
  return found != kMeanings.end() ? &*found : nullptr;
}

// The providers name the same things differently, so each look-up takes the names to try.
class NamedValues {
 public:
  using Names = std::initializer_list<std::string_view>;

  explicit NamedValues(Fields fields) : fields_(std::move(fields)) {}

  template <typename T>
  std::optional<T> number(Names names) const {
    const Field* const field = find(names);
    const std::optional<uint64_t> value = field != nullptr ? as_unsigned(field->value) : std::nullopt;
    return value ? std::optional(static_cast<T>(*value)) : std::nullopt;
  }

  std::string text(Names names) const {
    const Field* const field = find(names);
    return field != nullptr ? to_text(field->value) : "";
  }

 private:
  const Field* find(Names names) const {
    for (const std::string_view name : names) {
      if (const Field* const field = find_field(fields_, name)) return field;
    }
    return nullptr;
  }

  Fields fields_;
};

ProcessRecord process_from(const NamedValues& values, StateChange change, uint32_t pid) {
  return {.change = change,
          .pid = pid,
          .parent_pid = values.number<uint32_t>({"ParentID", "ParentProcessID"}),
          .key = values.number<uint64_t>({"UniqueProcessKey"}).value_or(0),
          .exit_status = values.number<uint32_t>({"ExitStatus", "ExitCode"}),
          .name = std::string(base_name(values.text({"ImageFileName", "ImageName"}))),
          .command_line = values.text({"CommandLine"})};
}

std::string pdb_key_from(const NamedValues& values) {
  const std::optional<Guid> guid = Guid::parse(values.text({"GuidSig"}));
  const std::optional<uint32_t> age = values.number<uint32_t>({"Age"});
  return guid && age ? pe::pdb_key(*guid, *age) : "";
}

std::optional<StateRecord> image_from(const NamedValues& values, StateChange change, uint32_t pid) {
  const std::optional<uint64_t> base = values.number<uint64_t>({"ImageBase"});
  if (!base) return std::nullopt;
  return ImageRecord{.change = change,
                     .pid = pid,
                     .base = *base,
                     .size = values.number<uint64_t>({"ImageSize"}).value_or(0),
                     .time_stamp = values.number<uint32_t>({"TimeDateStamp"}).value_or(0),
                     .path = values.text({"FileName", "OriginalFileName", "ImageName"}),
                     .pdb = values.text({"PDBFileName"}),
                     .pdb_key = pdb_key_from(values)};
}

}  // namespace

bool is_state_record(const EventType& type) {
  return meaning_of(type) != nullptr;
}

std::optional<StateRecord> read_state_record(const Event& event) {
  static const SchemaCatalog built_in;
  const RecordMeaning* const meaning = meaning_of(event.type);
  if (meaning == nullptr) return std::nullopt;
  const NamedValues values(built_in.decode(event).fields);
  const std::optional<uint32_t> pid = values.number<uint32_t>({"ProcessID"});
  // The oldest image records name no process: it is the one that wrote them.
  if (meaning->about == About::kImage) return image_from(values, meaning->change, pid.value_or(event.pid));
  if (!pid) return std::nullopt;
  if (meaning->about == About::kProcess) return process_from(values, meaning->change, *pid);
  const std::optional<uint32_t> tid = values.number<uint32_t>({"ThreadID"});
  if (!tid) return std::nullopt;
  return ThreadRecord{meaning->change, *pid, *tid, values.text({"ThreadName"})};
}

}  // namespace etwlens::events
