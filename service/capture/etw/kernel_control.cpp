#include "service/capture/etw/kernel_control.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/events/kernel_names.h"
#include "decoder/events/providers.h"
#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

using capture::GroupMasks;
using capture::HookId;

constexpr uint32_t kProcessesThreadsAndImages =
    events::masks::kProcess | events::masks::kThread | events::masks::kLoader;
constexpr size_t kMaxSourceListBytes = size_t{256} << 10;

template <typename Number>
ByteBuffer as_words(const std::vector<Number>& numbers) {
  ByteWriter out;
  for (const Number number : numbers) out.u32(number);
  return out.take();
}

ByteBuffer as_event_ids(const std::vector<HookId>& hooks) {
  ByteWriter out;
  for (const HookId hook : hooks) {
    const size_t group = hook >> 8;
    if (group >= providers::kByKernelGroup.size()) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("The hook id 0x{:04X} is in no known kernel group.", hook),
                  "Leave it out.");
    }
    out.write(ClassicEventId{providers::kByKernelGroup[group], static_cast<uint8_t>(hook)});
  }
  return out.take();
}

NtStatus request(const Logger& logger, uint32_t what, Bytes arguments) {
  ByteWriter out;
  out.write(PerformanceTraceHead{.request = what, .session = logger.handle()}).bytes(arguments);
  return logger.api().set_system_information(PerformanceTraceHead::kSystemClass, out.view());
}

bool ask_for_rundown(const Logger& logger, uint64_t kind, const GroupMasks& wanted) {
  const ByteBuffer words = ByteWriter().write(wanted.words).take();
  const FilterDescriptor filter{words.data(), static_cast<uint32_t>(words.size()), FilterDescriptor::kGroupMasks};
  const EnableRequest ask{.provider = kSystemTraceControl,
                          .code = EnableCode::kCaptureState,
                          .match_any = kind,
                          .parameters = {.filters = &filter, .filter_count = 1}};
  return logger.api().enable_trace(logger.handle(), ask) == Status::kSuccess;
}

// Asking is undocumented. Switching always gives a rundown, but misses the events of a moment.
void switch_off_and_on(const Logger& logger, const GroupMasks& masks, const GroupMasks& wanted) {
  GroupMasks with = masks;
  GroupMasks without = masks;
  for (size_t word = 0; word < masks.words.size(); ++word) {
    with.words[word] |= wanted.words[word];
    without.words[word] &= ~wanted.words[word];
  }
  if (with != masks) set_masks(logger, with);
  set_masks(logger, without);
  if (without != masks) set_masks(logger, masks);
}

}  // namespace

void set_masks(const Logger& logger, const GroupMasks& masks) {
  check(logger.api().set_information(logger.handle(), InfoClass::kGroupMasks, ByteWriter().write(masks.words).view()),
        "switch on the kernel's events");
}

void set_stacks(const Logger& logger, const std::vector<HookId>& hooks) {
  check(logger.api().set_information(logger.handle(), InfoClass::kStacks, as_event_ids(hooks)),
        "take stacks of these events");
}

uint32_t find_profile_source(EtwApi& api, const std::string& name) {
  ByteBuffer list(kMaxSourceListBytes);
  uint32_t size = 0;
  check(api.query_information(0, InfoClass::kSourceList, list, size), "list the hardware counters");
  list.resize(std::min<size_t>(size, list.size()));

  const std::optional<uint64_t> number = parse_unsigned(name);
  std::string offered;
  ByteCursor cursor(list, "Windows' list of hardware counters");
  while (cursor.remaining() >= sizeof(ProfileSourceHead)) {
    const size_t start = cursor.offset();
    const auto head = cursor.read<ProfileSourceHead>();
    const std::string description = cursor.utf16_string();
    if (number == head.source || equals_ignoring_case(description, name)) return head.source;
    offered += (offered.empty() ? "" : ", ") + description;
    if (head.next_offset == 0) break;
    cursor.seek(start + head.next_offset);
  }
  throw Error(ErrorCode::kInvalidArgument, fmt::format("This machine has no hardware counter {}.", name),
              fmt::format("Use one that it offers: {}. Most virtual machines offer only the timer.", offered));
}

void set_sampled_sources(EtwApi& api, const std::vector<uint32_t>& sources) {
  check(api.set_information(0, InfoClass::kSampledSources, as_words(sources)), "sample these hardware counters");
}

void set_counters(const Logger& logger, const std::vector<uint32_t>& sources, const std::vector<HookId>& hooks) {
  check(logger.api().set_information(logger.handle(), InfoClass::kCounters, as_words(sources)),
        "read these hardware counters");
  check(logger.api().set_information(logger.handle(), InfoClass::kCounterEvents, as_event_ids(hooks)),
        "read hardware counters at these events");
}

NtStatus start_processor_trace(const Logger& logger, uint64_t option, const std::vector<HookId>& triggers) {
  const NtStatus status =
      request(logger, PerformanceTraceHead::kProcessorTraceOptions, ByteWriter().u64(option).view());
  if (status != NtStatus::kSuccess) return status;
  return request(logger, PerformanceTraceHead::kProcessorTraceTriggers, as_words(triggers));
}

void run_down_processes(const Logger& logger, const GroupMasks& masks) {
  GroupMasks wanted;
  wanted.set(masks.words[0] & kProcessesThreadsAndImages);
  if (wanted.any() && !ask_for_rundown(logger, kStartRundown, wanted)) switch_off_and_on(logger, masks, wanted);
}

void run_down_machine(const Logger& logger, const GroupMasks& masks, const capture::Rundowns& wanted) {
  GroupMasks at_end;
  if (wanted.power) at_end.set(events::masks::kPower);
  if (wanted.topology) at_end.set(events::masks::kCpuConfig);
  const EnableRequest file_names{.provider = kKernelRundown, .match_any = kFileNameRundown};
  if (wanted.file_names && logger.api().enable_trace(logger.handle(), file_names) != Status::kSuccess) {
    at_end.set(events::masks::kFileName);
  }
  if (at_end.any() && !ask_for_rundown(logger, kEndRundown, at_end)) switch_off_and_on(logger, masks, at_end);
}

}  // namespace etwlens::etw
