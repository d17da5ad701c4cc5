#include "service/capture/heap/stack_traces.h"

#include <new>

#include <fmt/core.h>

#include "decoder/heap/stream_layout.h"

namespace etwlens::capture {
namespace {

constexpr uint32_t kFirstBuildWithQueryVersion2 = 17763;
constexpr uint32_t kHeapRights = rights::kCreateThread | rights::kVmOperation | rights::kVmRead | rights::kVmWrite |
                                 rights::kDuplicateHandle | rights::kQuery;

struct Collector {
  ByteBuffer stream;
  bool is_too_large = false;
};

// ntdll calls both, so neither may throw.
NtStatus discard(const uint8_t* /*data*/, size_t /*size*/, void* /*context*/) {
  return NtStatus::kSuccess;
}

NtStatus collect(const uint8_t* data, size_t size, void* context) {
  Collector& collector = *static_cast<Collector*>(context);
  try {
    if (size > heap::kMaxStreamSize - collector.stream.size()) throw std::bad_alloc();
    collector.stream.insert(collector.stream.end(), data, data + size);
    return NtStatus::kSuccess;
  } catch (const std::bad_alloc&) {
    collector.is_too_large = true;
    return NtStatus::kNoMemory;
  }
}

OwnedHandle open_heaps(const ProbeTables& system, const Target& target) {
  require_snapshot_support(system);
  if (target.is_32_bit) {
    throw Error(ErrorCode::kConflict,
                fmt::format("{} is a 32-bit process, whose heaps a 64-bit program cannot reach.", target.label()),
                fmt::format("Turn tracking on with image={}, and start the program again. Take its snapshots in a "
                            "session that has the source heap_snapshot.",
                            target.name));
  }
  return open_target(system, target, kHeapRights);
}

// Leaves in `query` the version that Windows was last asked in. A wrong version gives kInvalidParameter.
NtStatus query_in_either_version(const ProbeTables& system, StackTraceQuery& query) {
  const NtStatus status = system.heap.query_information(kHeapStackTraceClass, &query, sizeof(query));
  if (status != NtStatus::kInvalidParameter) return status;
  query.version = 1;
  return system.heap.query_information(kHeapStackTraceClass, &query, StackTraceQuery::kVersion1Size);
}

[[noreturn]] void fail(const ProbeTables& system, const Target& target, std::string_view action, NtStatus status) {
  require_running(system, target);
  if (status == NtStatus::kInvalidInfoClass || status == NtStatus::kNotImplemented ||
      status == NtStatus::kInvalidParameter) {
    throw Error(ErrorCode::kUnsupported,
                fmt::format("This system does not answer etwlens's calls about heap stacks (status 0x{:08X}).",
                            static_cast<uint32_t>(status)),
                "Use Windows 10 version 1803 or later; Wine lacks these calls. If this is such a Windows, run "
                "`etwlens doctor` and report what it writes.");
  }
  throw windows_failure(fmt::format("{} of {}", action, target.label()), status);
}

}  // namespace

const ProbeTables& require_heap_tracking(const ProbeSystem& system) {
  return require_windows(system, "Heap tracking",
                         "Take the snapshots on Windows, with etwlens or wpr.exe. An .etl file of them imports here.");
}

void require_snapshot_support(const ProbeTables& system) {
  const uint32_t build = system.machine.os_build();
  if (build >= kFirstBuildWithSnapshots) return;
  throw Error(ErrorCode::kUnsupported,
              fmt::format("Heap snapshots need Windows 10 version 1803 (build {}) or later, and this is build {}.",
                          kFirstBuildWithSnapshots, build),
              "Update Windows, or track the program by image name with kind=events and record the source heap_events.");
}

Error not_tracking(const Target& target) {
  return {ErrorCode::kConflict, fmt::format("Heap tracking is off in {}.", target.label()),
          fmt::format("Turn it on with POST /api/v1/heap/tracking?pid={}. Only blocks allocated later have stacks.",
                      target.pid)};
}

bool is_tracking(const ProbeTables& system, const Target& target) {
  const OwnedHandle process = open_heaps(system, target);
  StackTraceQuery query{.process = process.get(), .write = discard, .level = StackTraceQuery::kAsk};
  const NtStatus status = query_in_either_version(system, query);
  if (status == NtStatus::kSuccess) return query.version == 1 || (query.flags & StackTraceQuery::kOn) != 0;
  // Version 1 can only fetch, which fails while tracking is off.
  if (status == NtStatus::kInvalidParameter && system.machine.os_build() < kFirstBuildWithQueryVersion2) return false;
  fail(system, target, "ask about the heap tracking", status);
}

void set_tracking(const ProbeTables& system, const Target& target, bool on) {
  const OwnedHandle process = open_heaps(system, target);
  StackTraceControl control{.flags = on ? StackTraceControl::kOn : uint16_t{0}, .process = process.get()};
  const NtStatus status = system.heap.set_information(kHeapStackTraceClass, &control, sizeof(control));
  if (status != NtStatus::kSuccess) fail(system, target, "change the heap tracking", status);
  if (is_tracking(system, target) == on) return;
  throw Error(
      ErrorCode::kUnsupported,
      fmt::format("Windows reported success, yet heap tracking is still {} in {}.", on ? "off" : "on", target.label()),
      on ? fmt::format("Turn tracking on with image={}, and start the program again.", target.name)
         : "Start the program again.");
}

ByteBuffer fetch_heap_stream(const ProbeTables& system, const Target& target) {
  const OwnedHandle process = open_heaps(system, target);
  Collector collector;
  StackTraceQuery query{
      .process = process.get(), .write = collect, .context = &collector, .level = StackTraceQuery::kFetch};
  const NtStatus status = query_in_either_version(system, query);
  if (collector.is_too_large) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("The heap snapshot of {} is larger than {} MiB, or than the free memory.", target.label(),
                            heap::kMaxStreamSize >> 20),
                "Take the snapshot earlier, while the process has fewer blocks.");
  }
  if (status == NtStatus::kSuccess && !collector.stream.empty()) return std::move(collector.stream);
  if (status == NtStatus::kSuccess || !is_tracking(system, target)) throw not_tracking(target);
  fail(system, target, "fetch a heap snapshot", status);
}

}  // namespace etwlens::capture
