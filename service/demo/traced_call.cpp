#include <string>

#include "decoder/ipt/input/payload.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/kernel_events.h"
#include "service/demo/ledger_driver.h"
#include "service/demo/programs.h"

namespace etwlens::demo {
namespace {

constexpr uint64_t kTimedKernelRingOf4Kb = 0x0100'0321;
constexpr uint32_t kStatusInvalidParameter = 0xC000'000D;
constexpr int64_t kLedgerCallEveryMs = 1500;
constexpr int64_t kFailedLedgerCallMs = 150'000;

// Orders differ in length, and an interrupt falls into every third.
ledger::Call ledger_call_at(int64_t ms) {
  if (ms == kFailedLedgerCallMs) return {.items = 12, .bad_item = 7, .interrupted_item = 4};
  const int number = static_cast<int>(ms / kLedgerCallEveryMs);
  const int items = 1 + number * 5 % 12;
  return {.items = items, .interrupted_item = number % 3 == 0 ? std::optional(items / 2) : std::nullopt};
}

void add_ledger_call(Events& events, int64_t ms) {
  const ledger::Call call = ledger_call_at(ms);
  const writers::At enter = at_ms(ms, 1);
  const writers::At exit = {enter.time + 20, enter.cpu};
  const ByteBuffer ring = ledger::record(call);
  const ipt::Payload payload{
      exit.time, kLeakerPid, kWorkerTid, kTimedKernelRingOf4Kb, static_cast<uint32_t>(ring.size()), ring};
  events.push_back(
      system_call_enter(enter, entry_of("ntoskrnl!NtDeviceIoControlFile")).written_by(kLeakerPid, kWorkerTid));
  events.push_back(
      system_call_exit(exit, call.bad_item ? kStatusInvalidParameter : 0).written_by(kLeakerPid, kWorkerTid));
  events.push_back({{exit.time + 1, exit.cpu}, ipt::processor_trace_type(), payload.serialize()});
}

}  // namespace

Events traced_call_events() {
  const ByteBuffer file = ledger::image_file();
  const writers::Image driver{.path = std::string(R"(\??\C:\MadeUp\)").append(ledger::kImageName),
                              .base = ledger::kBase,
                              .size = pe::PeFile(file).size_of_image(),
                              .time_stamp = ledger::kLinkTime};
  const writers::At start = at_ms(0);
  Events events = {image_id(start, driver), image_pdb(start, driver, {std::string(ledger::kPdbName), ledger::kPdbGuid}),
                   image(writers::Life::kRundownStart, start, driver)};
  for (int64_t ms = kLedgerCallEveryMs; ms < kDurationMs; ms += kLedgerCallEveryMs) add_ledger_call(events, ms);
  return events;
}

}  // namespace etwlens::demo
