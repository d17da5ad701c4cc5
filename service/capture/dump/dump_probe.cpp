#include "service/capture/dump/dump_probe.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "service/base/trace_kinds.h"
#include "storage/import/dump_import.h"
#include "storage/ingest/trace_writer.h"
#include "storage/names.h"
#include "storage/queries/dump/captured.h"
#include "storage/queries/dump/stored_dump.h"

namespace etwlens::capture {
namespace {

constexpr auto kImportADump = "Take the dump on Windows, with Task Manager for one, and import it here.";
constexpr uint32_t kKernelDumpPid = 4;
constexpr uint32_t kRightsToDump = rights::kQuery | rights::kVmRead | rights::kDuplicateHandle;
constexpr uint64_t kModulesAllowance = 256 << 20;
constexpr uint64_t kKernelsShareOfMemory = 4;  // a quarter
constexpr uint32_t kFirstBuildWithAbort = 17134;
constexpr uint32_t kWin32Hresult = 0x8007'0000;
constexpr uint32_t kHresultCodeMask = 0xFFFF;
constexpr NtStatus kNtDiskFull{0xC000007F};
constexpr NtStatus kDebuggerInactive{0xC0000354};

uint32_t minidump_type(api::DumpedMemory memory) {
  constexpr uint32_t kAlways =
      minidump::kHandles | minidump::kUnloadedModules | minidump::kThreadInfo | minidump::kIgnoreInaccessible;
  if (memory == api::DumpedMemory::kFull) return kAlways | minidump::kFullMemory | minidump::kMemoryInfo;
  return memory == api::DumpedMemory::kCode ? kAlways | minidump::kCode : kAlways;
}

Error no_room_for_dump(const std::string& detail) {
  return {ErrorCode::kDiskFull, detail, "Delete some traces or free some space; for a process, ask for less memory."};
}

void check_process_dump(const ProbeTables& system, const Target& target, Status status) {
  if (status == Status::kSuccess) return;
  if (const auto code = static_cast<uint32_t>(status); (code & ~kHresultCodeMask) == kWin32Hresult) {
    status = Status{code & kHresultCodeMask};
  }
  if (status == Status::kDiskFull) throw no_room_for_dump("The disk filled up while the dump was written.");
  require_running(system, target);
  throw windows_failure(fmt::format("dump {}", target.label()), status);
}

void check_kernel_dump(NtStatus status) {
  if (status == NtStatus::kSuccess) return;
  if (status == kNtDiskFull) throw no_room_for_dump("The disk filled up while the dump was written.");
  if (status == kDebuggerInactive || status == NtStatus::kNotImplemented || status == NtStatus::kNotSupported) {
    throw Error(ErrorCode::kUnsupported, "This system takes no live kernel dumps; Wine, for one, does not.",
                kImportADump);
  }
  throw windows_failure("dump the kernel", status == NtStatus::kPrivilegeNotHeld ? NtStatus::kAccessDenied : status);
}

storage::TraceLabel label_of_dump(const storage::Store& store, const Target& target, const api::DumpRequest& request) {
  storage::DumpOrigin origin;
  const std::string named = request.trace ? store.trace(*request.trace).id : "";
  for (const storage::TraceInfo& trace : store.traces()) {
    if (records_this_machine(trace) || trace.id == named) origin.tied_to.push_back(trace.id);
  }
  std::string name = "dump-kernel";
  if (target.pid != kKernelDumpPid) {
    origin.pid = target.pid;
    origin.process = target.name;
    name = fmt::format("dump-{}", target.pid);
  }
  if (request.name) storage::check_name(*request.name);
  return {.name = request.name.value_or(name), .kind = std::string(storage::kDumpTraceKind), .facts = origin.facts()};
}

}  // namespace

storage::TraceInfo DumpProbe::dump_process(uint32_t pid, api::DumpedMemory memory, const api::DumpRequest& request,
                                           Progress& progress) {
  const Target target = find_dumpable(pid);
  return take_process(target, memory, label_of_dump(store_, target, request), progress);
}

storage::TraceInfo DumpProbe::dump_for_rule(uint32_t pid, const std::string& name, Progress& progress) {
  const Target target = find_dumpable(pid);
  storage::TraceLabel label = label_of_dump(store_, target, {.name = name});
  label.is_by_hand = false;
  return take_process(target, api::DumpedMemory::kCode, label, progress);
}

Target DumpProbe::find_dumpable(uint32_t pid) const {
  const ProbeTables& here = require_windows(system_, "Dumping a process", kImportADump);
  Target target = find_target(here, pid);
  if (pid == here.processes.own_pid() || equals_ignoring_case(target.name, "lsass.exe")) {
    throw Error(ErrorCode::kForbidden,
                fmt::format("etwlens does not dump {}, which holds credentials.", target.label()),
                "If you must, use Task Manager, and import the file.");
  }
  return target;
}

storage::TraceInfo DumpProbe::take_process(const Target& target, api::DumpedMemory memory,
                                           const storage::TraceLabel& label, Progress& progress) {
  uint64_t expected_bytes = kModulesAllowance;
  if (memory == api::DumpedMemory::kFull) {
    expected_bytes += table_->private_bytes(open_target(*system_, target, kRightsToDump).get());
  }
  require_room(expected_bytes);
  return take(target, label, progress, [table = table_, target, memory](const auto& system, const auto& path) {
    const OwnedHandle process = open_target(system, target, kRightsToDump);
    system.machine.enable_privilege(kDebugPrivilege);  // its threads may refuse although the process did not
    check_process_dump(system, target,
                       table->write_process_dump(process.get(), target.pid, path, minidump_type(memory)));
  });
}

storage::TraceInfo DumpProbe::dump_kernel(const api::DumpRequest& request, Progress& progress) {
  const ProbeTables& here = require_windows(system_, "Dumping the kernel", kImportADump);
  if (!options_.allows_kernel) {
    throw Error(ErrorCode::kForbidden,
                "Kernel dumps are off: one stops the machine for a moment, and holds its secrets.",
                R"(Put "allow_kernel_dumps": true in config.json, and restart etwlens.)");
  }
  require_room(here.machine.memory_bytes() / kKernelsShareOfMemory);
  const Target kernel{.pid = kKernelDumpPid, .name = "System"};
  return take(kernel, label_of_dump(store_, kernel, request), progress,
              [table = table_](const auto& system, const auto& path) {
                system.machine.enable_privilege(kDebugPrivilege);
                const bool can_abort = system.machine.os_build() >= kFirstBuildWithAbort;
                check_kernel_dump(table->write_kernel_dump(path, can_abort ? kAbortOnMemoryPressure : 0));
              });
}

void DumpProbe::require_room(uint64_t expected_bytes) const {
  const uint64_t room = os::free_space(store_.folder());
  const uint64_t spare = room - std::min(room, options_.min_free_bytes);
  if (spare >= expected_bytes) return;
  throw no_room_for_dump(fmt::format("The dump may take {}, and the disk has {} to spare above min_free_bytes.",
                                     readable_bytes(static_cast<int64_t>(expected_bytes)),
                                     readable_bytes(static_cast<int64_t>(spare))));
}

storage::TraceInfo DumpProbe::take(const Target& target, const storage::TraceLabel& label, Progress& progress,
                                   Writer write) {
  std::unique_lock lock(mutex_);
  if (!under_way_.expired()) {
    throw Error(ErrorCode::kBusy, "Another dump is still being written.", "Try again when it is done.");
  }
  const auto file = std::make_shared<os::TempFile>(store_.scratch_folder());
  under_way_ = file;
  lock.unlock();
  try {
    calls_.run(target, options_.deadline, progress,
               [held = file, write = std::move(write)](const ProbeTables& system) mutable {
                 write(system, std::exchange(held, nullptr)->path());  // lets go of the file as soon as it is written
               });
  } catch (const Error&) {
    table_->cut_short(file->path());
    throw;
  }
  const os::InputFile written(file->path());
  return storage::import_dump(store_, label, {.name = label.name, .source = &written, .owner = file.get()}, {},
                              progress);
}

}  // namespace etwlens::capture
