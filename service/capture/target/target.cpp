#include "service/capture/target/target.h"

#include <optional>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::capture {
namespace {

constexpr uint32_t kIdlePid = 0;
constexpr uint32_t kSystemPid = 4;
constexpr uint32_t kRightsToDescribe = rights::kQueryLimited | rights::kSynchronize;
constexpr auto kElevate = "Run etwlens as a service, or from an elevated prompt.";
constexpr auto kReport = "Try again. If it keeps failing, run `etwlens doctor` and report what it writes.";

struct OpenProcess {
  OwnedHandle handle;
  ProcessFacts facts;
};

// Nothing if no running process has the pid.
std::optional<OpenProcess> try_open(const ProbeTables& system, uint32_t pid, uint32_t access) {
  KernelHandle handle = 0;
  Status status = system.processes.open_process(handle, access | kRightsToDescribe, pid);
  if (status == Status::kAccessDenied && system.machine.enable_privilege(kDebugPrivilege) == Status::kSuccess) {
    status = system.processes.open_process(handle, access | kRightsToDescribe, pid);
  }
  if (status == Status::kInvalidParameter) return std::nullopt;
  if (status != Status::kSuccess) throw windows_failure(fmt::format("open process {}", pid), status);

  OpenProcess process{{system.processes, handle}, {}};
  status = system.processes.describe_process(handle, process.facts);
  if (system.processes.has_exited(handle)) return std::nullopt;
  if (status != Status::kSuccess) throw windows_failure(fmt::format("describe process {}", pid), status);
  return process;
}

OpenProcess open_same(const ProbeTables& system, const Target& target, uint32_t access) {
  std::optional<OpenProcess> process = try_open(system, target.pid, access);
  if (process && process->facts.created == target.created) return std::move(*process);
  const std::string heir =
      process ? fmt::format(", and its pid now belongs to {}", base_name(process->facts.path)) : "";
  throw Error(ErrorCode::kNotFound, fmt::format("The process {} has exited{}.", target.label(), heir),
              "Start the program again, and use its new pid.");
}

}  // namespace

std::string Target::label() const {
  return fmt::format("{} (pid {})", name, pid);
}

const ProbeTables& require_windows(const ProbeSystem& system, std::string_view subject, std::string remedy) {
  if (!system)
    throw Error(ErrorCode::kUnsupported, fmt::format("{} exists only on Windows.", subject), std::move(remedy));
  return *system;
}

Target find_target(const ProbeTables& system, uint32_t pid) {
  if (pid == kIdlePid || pid == kSystemPid) {
    throw Error(
        ErrorCode::kForbidden,
        fmt::format("Pid {} is the {} process, which runs only kernel code.", pid, pid == kIdlePid ? "Idle" : "System"),
        "Choose a program's pid. To follow kernel code, start a session with the profile ipt.");
  }
  const std::optional<OpenProcess> process = try_open(system, pid, 0);
  if (!process) {
    throw Error(ErrorCode::kNotFound, fmt::format("No running process has the pid {}.", pid),
                "Take the pid from Task Manager's Details page, or from `tasklist`.");
  }
  const ProcessFacts& facts = process->facts;
  Target target{pid, facts.created, std::string(base_name(facts.path)), facts.is_32_bit};
  if (facts.is_protected) {
    throw Error(ErrorCode::kForbidden,
                fmt::format("{} is a protected process, which Windows lets no tool reach into.", target.label()),
                "Run the code in a process that is not protected, or watch this one from outside with a session.");
  }
  return target;
}

OwnedHandle open_target(const ProbeTables& system, const Target& target, uint32_t access) {
  // The pid's heir may refuse `access`, which would hide the true cause.
  const OpenProcess keeps_the_pid = open_same(system, target, 0);
  return std::move(open_same(system, target, access).handle);
}

void require_running(const ProbeTables& system, const Target& target) {
  open_same(system, target, 0);
}

bool has_ended(const ProbeTables& system, const Target& target) {
  try {
    require_running(system, target);
    return false;
  } catch (const Error&) {
    // We could open it before, so one that refuses is another process.
    return true;
  }
}

Error windows_failure(std::string_view action, Status status) {
  if (status == Status::kAccessDenied || status == Status::kPrivilegeNotHeld) {
    return {ErrorCode::kForbidden, fmt::format("Windows did not allow etwlens to {}.", action), kElevate};
  }
  return {ErrorCode::kInternal, fmt::format("Windows could not {} (error {}).", action, static_cast<uint32_t>(status)),
          kReport};
}

Error windows_failure(std::string_view action, NtStatus status) {
  if (status == NtStatus::kAccessDenied) return windows_failure(action, Status::kAccessDenied);
  return {ErrorCode::kInternal,
          fmt::format("Windows could not {} (status 0x{:08X}).", action, static_cast<uint32_t>(status)), kReport};
}

}  // namespace etwlens::capture
