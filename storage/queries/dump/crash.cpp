#include "storage/queries/dump/crash.h"

#include <algorithm>
#include <utility>

#include "decoder/dump/codes.h"
#include "storage/queries/dump/stored_dump.h"

namespace etwlens::storage {
namespace {

std::optional<uint64_t> crash_address(const dump::Dump& dump) {
  if (!dump.bug_check) return dump.exception ? std::optional(dump.exception->address) : std::nullopt;
  for (const dump::ExplainedParameter& parameter : dump::explain(*dump.bug_check).parameters) {
    if (parameter.is_code && dump.module_at(parameter.value) != nullptr) return parameter.value;
  }
  return std::nullopt;
}

std::optional<uint32_t> failure_code(const dump::Dump& dump) {
  if (dump.bug_check) return dump.bug_check->is_live ? std::nullopt : std::optional(dump.bug_check->code);
  return dump.exception && dump::is_fault(*dump.exception) ? std::optional(dump.exception->code) : std::nullopt;
}

// A bug check's stack begins in the code that reports the fault. If it does not lead to the place that the bug check
// names, that place is the better witness.
std::vector<DumpFrame> frames_from_fault(const dump::Dump& dump, const DumpCrash& crash) {
  std::vector<DumpFrame> frames = crash.stack ? crash.stack->frames : std::vector<DumpFrame>();
  if (!crash.place || (!dump.bug_check && !frames.empty())) return frames;
  const uint64_t address = crash.place->address;
  const auto fault =
      std::ranges::find_if(frames, [address](const DumpFrame& frame) { return frame.walked.address == address; });
  frames.erase(frames.begin(), fault);
  if (frames.empty()) frames.push_back({{}, *crash.place});
  // The bug check vouches for it, however it was found.
  frames.front() = {{.address = address, .module = dump.module_at(address)}, *crash.place};
  return frames;
}

}  // namespace

DumpCrash::DumpCrash(TraceReader& reader, const dump::Dump& dump) : stack(DumpStacks(reader, dump).of_crash()) {
  if (const std::optional<uint64_t> address = crash_address(dump)) place = dump_frame(reader.symbols(), dump, *address);
  const std::vector<DumpFrame> frames = frames_from_fault(dump, *this);
  std::vector<unwind::NamedCall> calls;
  std::vector<const Frame*> frame_of_call;
  for (const auto& [walked, named] : frames) {
    const std::string build = walked.module != nullptr ? walked.module->key() : "";
    bool is_scanned = walked.found_by == unwind::FoundBy::kScan;
    for (const InlinedCall& inlined : named.inlined) {
      calls.push_back({named.module, build, inlined.function, named.offset, std::exchange(is_scanned, false)});
    }
    calls.push_back({named.module, build, named.function, named.offset, is_scanned});
    frame_of_call.resize(calls.size(), &named);
  }
  if (const std::optional<size_t> own = unwind::first_own_call(calls)) own_frame = *frame_of_call[*own];
  // Such a stack begins in KeBugCheckEx, whose offset would pass for the place of the fault.
  if (dump.is_kernel() && !place && !own_frame && !calls.empty() && calls.front().function.empty()) calls.clear();
  if (const std::optional<uint32_t> code = failure_code(dump)) signature = unwind::make_signature(*code, calls);
}

}  // namespace etwlens::storage
