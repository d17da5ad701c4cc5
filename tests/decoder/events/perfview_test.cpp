#include <algorithm>
#include <array>
#include <set>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "decoder/events/subject.h"
#include "tests/decoder/events/helpers.h"
#include "tests/decoder/events/perfview_baseline.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::events {
namespace {

using testing::BaselineEvent;
using testing::contains;

// Where we differ from PerfView on purpose. `event` is part of PerfView's name for the event.
struct Difference {
  std::string_view event;
  std::string_view subject;  // a field, "name", "count", "PID" or "TID"
  std::string_view why;
};

constexpr std::string_view kOwnEnum = "PerfView has its own names for these numbers, and we keep the number";
constexpr std::string_view kComposite = "the manifest has one name for this set of flags, and PerfView lists them";
constexpr std::string_view kNewProcess = "the event is about the new process, and PerfView gives its parent";
constexpr std::string_view kHeaderThread = "the header names a thread of the same process, which PerfView drops";

constexpr auto kDifferences = std::to_array<Difference>({
    {"MSNT_SystemTrace/", "name", "PerfView leaves these two to Windows, which has another name for the kernel"},
    {"MSNT_SystemTrace/", "count", "as for the name"},
    {"Kernel-File/Create", "CreateOptions", "PerfView moves the top byte into CreateDisposition"},
    {"Kernel-File/Create", "ShareAccess", kOwnEnum},
    {"Kernel-File/Create", "FileName", "PerfView turns device paths into drive letters"},
    {"Kernel/Image/", "FileName", "PerfView turns device paths into drive letters"},
    {"Kernel/Process/", "Flags", kOwnEnum},
    {"Kernel/DiskIO/", "IrpFlags", kOwnEnum},
    {"KernelEnableParameters", "keywords", kComposite},
    {"KernelEnableParameters", "stacks", kComposite},
    {"PerfInfo/Sample", "count", "PerfView drops the samples of idle processors"},
    {"Kernel-Process/ProcessStart", "PID", kNewProcess},
    {"Kernel-Process/ProcessStart", "TID", kNewProcess},
    {"Kernel/Process/Stop", "TID", kHeaderThread},
    {"Kernel/Image/Unload", "TID", kHeaderThread},
    {"KernelTraceControl/ImageID", "TID", "the header's thread is of another process than the image's"},
    {"SystemConfig/Services", "TID", "the header's thread is of another process than the service's"},
    {"DiskIO/WriteInit", "TID", "we give the thread that issued the request, and PerfView the one that passed it on"},
    {"DiskIO/WriteInit", "PID", "as for the thread"},
    {"DiskIO/FlushBuffers", "TID", "PerfView reads the response time as the thread"},
    {"DiskIO/FlushBuffers", "PID", "as for the thread"},
    {"KernelTraceControl/ImageID", "ProcessID", "PerfView reads the upper half of the size"},
    {"SystemConfig/IRQ", "IRQNum", "PerfView reads the group, which version 3 put before it"},
    {"SystemConfig/PnP", "PdoName", "PerfView reads it only from version 4 on"},
    {"SystemConfig/Services", "ProcessName", "PerfView gives the name of process 0 for a stopped service"},
    {"PrimitiveTypesTest", "char_type", "the schema asks for text, and PerfView gives the character's code"},
    {"PrimitiveTypesTest", "system_time_type", "PerfView reads the seconds as the milliseconds"},
});

// PerfView has a parser of its own for the .NET runtime, with its own names for events and for numbers.
bool is_dotnet(std::string_view event) {
  return contains(event, "DotNETRuntime");
}

std::string without(std::string text, std::string_view letters) {
  std::erase_if(text, [&](char letter) { return letters.find(letter) != std::string_view::npos; });
  return text;
}

// Whether PerfView, which cuts values at 20 characters, would print `ours` as `theirs`.
bool prints_as(const std::string& ours, std::string_view theirs) {
  return ours == theirs || (theirs.ends_with("...") && ours.starts_with(theirs.substr(0, theirs.size() - 3)));
}

// PerfView groups digits, shows some numbers in hex, and reads most integers as signed.
bool same_number(uint64_t ours, const std::string& theirs) {
  const std::string digits = without(theirs, ",");
  return parse_unsigned(digits) == ours || prints_as(std::to_string(ours), digits) ||
         prints_as(std::to_string(static_cast<int64_t>(ours)), digits) ||
         (ours >> 32 == 0 && std::to_string(static_cast<int32_t>(ours)) == digits);
}

// "2021-09-09T14:59:35.79" is "21/09/09 14:59:35.79" there.
bool same_time(std::string ours, const std::string& theirs) {
  if (ours.size() < 11 || ours[10] != 'T') return false;
  ours[4] = ours[7] = '/';
  ours[10] = ' ';
  return prints_as(ours.substr(2), theirs);
}

bool same_value(const Field& ours, const std::string& theirs) {
  const std::string text = to_text(ours.value);
  const std::optional<uint64_t> number = as_unsigned(ours.value);
  if (std::holds_alternative<bool>(ours.value.data)) return equals_ignoring_case(text, theirs);
  if (number) return same_number(*number, theirs) || (!ours.label.empty() && prints_as(ours.label, theirs));
  return prints_as(text, theirs) || same_time(text, theirs);
}

struct Tally {
  size_t lines = 0;
  size_t header_only = 0;  // lines of events whose schema only PerfView has
  size_t equal_values = 0;
  size_t dotnet_enums = 0;    // numbers of the .NET runtime that PerfView names otherwise than the trace does
  size_t not_in_payload = 0;  // values that PerfView derives, renames, or fills in for older versions
  size_t equal_counts = 0;
  size_t deliberate = 0;

  std::string text() const {
    return fmt::format(
        "{} lines, {} header only; values: {} equal, {} .NET enums, {} not in the payload; "
        "{} equal counts; {} deliberate",
        lines, header_only, equal_values, dotnet_enums, not_in_payload, equal_counts, deliberate);
  }
};

class Comparison {
 public:
  explicit Comparison(testing::Baseline baseline) : baseline_(std::move(baseline)) {
    for (const BaselineEvent& line : baseline_.events) waiting_.emplace(line.micros, &line);
  }

  void visit(const SchemaCatalog& catalog, const Event& event, int64_t nanos) {
    Count& count = count_of(catalog, event);
    ++count.events;
    if (event.type.provider == providers::kThread) {
      const Subject thread = SubjectLocator(event.type).subject_of(event);
      process_of_thread_.emplace(thread.tid, thread.pid);
    }
    const BaselineEvent* line = take_line(event, nanos, count.name);
    if (line == nullptr) return;
    if (count.name != line->name && !is_dotnet(line->name)) differs(line->name, "name", count.name);
    subjects_.emplace_back(line, SubjectLocator(event.type).subject_of(event));
    compare_fields(*line, catalog.decode(event));
  }

  Tally finish() {
    for (const auto& [micros, line] : waiting_) FAIL_CHECK("no event matches " << line->name << " at " << micros);
    tally_.lines = subjects_.size();
    for (const auto& [line, subject] : subjects_) compare_ids(*line, subject);
    compare_counts();
    return tally_;
  }

 private:
  struct Count {
    std::string name;
    size_t events = 0;
  };

  // In these traces, the provider and the id or opcode settle an event's name.
  Count& count_of(const SchemaCatalog& catalog, const Event& event) {
    Count& count = counts_[{EventKey::of(event.type).id, event.type.provider.to_string()}];
    if (count.name.empty()) count.name = testing::full_name(catalog, event);
    return count;
  }

  void compare_counts() {
    std::map<std::string, size_t> ours;
    for (const auto& [key, count] : counts_) ours[count.name] += count.events;
    for (const auto& [name, theirs] : baseline_.counts) {
      if (ours[name] == theirs) {
        ++tally_.equal_counts;
      } else if (!is_dotnet(name)) {
        differs(name, "count", std::to_string(ours[name]));
      }
    }
  }

  // The first line left with this time, processor and payload size, and with this name unless PerfView's differs.
  const BaselineEvent* take_line(const Event& event, int64_t nanos, const std::string& name) {
    // PerfView rounds to microseconds in floating point, after converting to 100 ns.
    constexpr int64_t kToleranceNanos = 600;
    const auto last = waiting_.upper_bound((nanos + kToleranceNanos) / 1000);
    for (auto at = waiting_.lower_bound((nanos - kToleranceNanos + 999) / 1000); at != last; ++at) {
      const BaselineEvent* line = at->second;
      if (line->cpu != event.cpu || line->payload_size != event.payload.size()) continue;
      if (line->name != name && !is_dotnet(line->name) && !is_deliberate(line->name, "name")) continue;
      waiting_.erase(at);
      return line;
    }
    return nullptr;
  }

  void compare_ids(const BaselineEvent& line, Subject subject) {
    // Storage does the same for events that name only a thread.
    const auto known = process_of_thread_.find(subject.tid);
    if (subject.pid == kNoId && known != process_of_thread_.end()) subject.pid = known->second;
    if (subject.pid != line.pid) differs(line.name, "PID", std::to_string(subject.pid));
    if (subject.tid != line.tid) differs(line.name, "TID", std::to_string(subject.tid));
  }

  void compare_fields(const BaselineEvent& line, const DecodedEvent& decoded) {
    if (decoded.problem && decoded.problem->starts_with("No schema")) {
      CHECK_MESSAGE(is_dotnet(line.name), line.name);
      ++tally_.header_only;
      return;
    }
    for (const auto& [name, theirs] : line.fields) {
      const Field* ours = find_field(decoded.fields, name);
      if (ours == nullptr) {
        if (!is_absent_on_purpose(name)) FAIL_CHECK(line.name << " lacks " << name);
        ++tally_.not_in_payload;
      } else if (same_value(*ours, theirs)) {
        ++tally_.equal_values;
      } else if (is_dotnet(line.name) && as_unsigned(ours->value) && theirs.front() >= 'A') {
        ++tally_.dotnet_enums;
      } else {
        differs(line.name, name, fmt::format("{} ({}), not {}", to_text(ours->value), ours->label, theirs));
      }
    }
  }

  static bool is_absent_on_purpose(const std::string& field) {
    static const std::set<std::string> fields = {
        // Derived from other fields, the header or other events.
        "BuildTime", "CreateDisposition", "Depth", "DiskServiceTimeMSec", "ElapsedTimeMSec", "FileName",
        "ModuleILFileName", "OptimizationTier", "ParentProcessID", "ParentThreadID", "PayloadLength", "Priority",
        "ProcessorNumber", "TotalHeapSize", "TotalPromoted", "TypeID_0", "TypeName", "TypeName_0",
        // Of another version of the event.
        "ApplicationID", "ClientSequenceNumber", "Flags", "GenerationSize4", "ObjectSize", "PackageFullName", "ReJITID",
        "ServiceName", "StartAddr", "ThreadName", "TotalPromotedSize4", "context", "dsize",
        // We keep Windows' names: CreateAttributes, Irp and PageFaultCount.
        "FileAttributes", "IrpPtr", "MemoryCount"};
    return fields.contains(field);
  }

  static bool is_deliberate(std::string_view event, std::string_view subject) {
    return std::ranges::any_of(kDifferences, [&](const Difference& difference) {
      return difference.subject == subject && contains(event, difference.event);
    });
  }

  void differs(const std::string& event, const std::string& subject, const std::string& ours) {
    if (!is_deliberate(event, subject)) FAIL_CHECK(event << ": our " << subject << " is " << ours);
    ++tally_.deliberate;
  }

  testing::Baseline baseline_;
  std::multimap<int64_t, const BaselineEvent*> waiting_;  // by time in microseconds
  std::map<std::pair<uint16_t, std::string>, Count> counts_;
  std::vector<std::pair<const BaselineEvent*, Subject>> subjects_;
  std::map<uint32_t, uint32_t> process_of_thread_;
  Tally tally_;
};

void check_baseline(const std::string& trace, const std::string& expected) {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/" + trace + ".etl");
  const std::optional<ByteBuffer> text = testing::shared_data("etl/baselines/" + trace + ".baseline.txt");
  if (!file || !text) return;
  Comparison comparison(testing::parse_baseline(decode_text_file(*text)));
  testing::visit_trace(*file, [&](const SchemaCatalog& catalog, const Event& event, int64_t nanos) {
    comparison.visit(catalog, event, nanos);
  });
  CHECK(comparison.finish().text() == expected);
}

TEST_CASE("PerfView's baseline: Windows 8, a 64-bit process") {
  check_baseline("perfview-net.4.5.2.x64",
                 "480 lines, 58 header only; values: 2008 equal, 9 .NET enums, 241 not in the payload; "
                 "90 equal counts; 96 deliberate");
}

TEST_CASE("PerfView's baseline: Windows 7, a 32-bit process") {
  check_baseline("perfview-net.4.5.x86",
                 "495 lines, 253 header only; values: 1230 equal, 0 .NET enums, 209 not in the payload; "
                 "71 equal counts; 63 deliberate");
}

TEST_CASE("PerfView's baseline: .NET events without their schemas") {
  check_baseline("perfview-gcevents",
                 "52 lines, 51 header only; values: 21 equal, 0 .NET enums, 0 not in the payload; "
                 "1 equal counts; 0 deliberate");
}

TEST_CASE("PerfView's baseline: TraceLogging") {
  check_baseline("perfview-primitive-types",
                 "6 lines, 0 header only; values: 71 equal, 0 .NET enums, 0 not in the payload; "
                 "2 equal counts; 10 deliberate");
}

}  // namespace
}  // namespace etwlens::events
