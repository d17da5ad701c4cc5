#include "storage/queries/ipt/question.h"

#include <map>

#include <fmt/core.h>

#include "decoder/events/kernel_names.h"
#include "storage/queries/ipt/events.h"

namespace etwlens::storage {
namespace {

bool is_ipt_evidence(const TypeInfo& info) {
  return ipt::is_processor_trace(info.type);
}

// The call's status, if it is an NTSTATUS of severity error.
std::optional<uint32_t> failed_call_status(const StoredEvent& exit) {
  constexpr uint32_t kSeverityMask = 0xF000'0000;
  constexpr uint32_t kSeverityError = 0xC000'0000;
  const Bytes payload = exit.record().payload;
  const uint32_t status = payload.size() >= sizeof(uint32_t) ? load<uint32_t>(payload.data()) : 0;
  return (status & kSeverityMask) == kSeverityError ? std::optional(status) : std::nullopt;
}

std::vector<Finding> find_traced_failures(TraceReader& reader, TimeRange range) {
  struct Failure {
    Nanos ts = 0;
    uint32_t status = 0;
  };
  const auto is_wanted = [](const TypeInfo& info) {
    return is_ipt_evidence(info) || events::wpr_event_name(info.type) == "SystemCallExit";
  };
  std::map<uint16_t, Failure> latest;  // by processor
  std::optional<Failure> first;
  EventId first_path = 0;
  uint64_t paths = 0;
  uint64_t failed = 0;
  EventScan scan(reader, {.range = range, .type = is_wanted});
  while (const StoredEvent* const event = scan.next()) {
    if (!is_ipt_evidence(event->type())) {
      if (const std::optional<uint32_t> status = failed_call_status(*event))
        latest[event->cpu()] = {event->ts(), *status};
      continue;
    }
    ++paths;
    const auto failure = latest.extract(event->cpu());
    const auto payload = failure ? ipt::Payload::parse(event->record().payload) : std::nullopt;
    if (!payload || trigger_time(*event, *payload) != failure.mapped().ts || failed++ > 0) continue;
    first = failure.mapped();
    first_path = event->id();
  }
  if (!first) return {};
  return {{.kind = "traced_failed_call",
           .text = fmt::format(
               "Of {} recorded paths, {} ended in a system call that failed; the first, event {}, with status {:#x}.",
               paths, failed, first_path, first->status),
           .range = {first->ts, first->ts + 1},
           .route = fmt::format("/traces/{}/ipt?from={}ns&limit=1", reader.info().id, first->ts)}};
}

}  // namespace

const Question kIptQuestion = {.name = "ipt",
                               .text = "Which path did the processor take to an event?",
                               .route = "ipt",
                               .source = "processor_trace",
                               .is_evidence = is_ipt_evidence,
                               .find = find_traced_failures};

}  // namespace etwlens::storage
