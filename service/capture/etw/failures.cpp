#include "service/capture/etw/failures.h"

#include <fmt/core.h>

namespace etwlens::etw {
namespace {

constexpr auto kRunElevated = "Install etwlens as a service, or run it from an elevated prompt.";
constexpr auto kReport = "Run `etwlens doctor`, and send its report with this message to the project.";
constexpr auto kStopAnother =
    "List the sessions with `logman query -ets`, and stop one that you do not need with `logman stop NAME -ets`.";

}  // namespace

std::string describe(Status status) {
  return fmt::format("error {}", static_cast<uint32_t>(status));
}

std::string describe(NtStatus status) {
  return fmt::format("status 0x{:08X}", static_cast<uint32_t>(status));
}

Error no_working_etw(const std::string& reason) {
  return {ErrorCode::kUnsupported, reason, "Record with wpr.exe on Windows, then run `etwlens import FILE.etl`."};
}

Error may_not_trace() {
  return {ErrorCode::kForbidden,
          "Only administrators, members of Performance Log Users and built-in services may start ETW sessions.",
          kRunElevated};
}

Error start_failure(Status status, std::string_view logger, bool is_heap) {
  switch (status) {
    case Status::kAccessDenied: return may_not_trace();
    case Status::kAlreadyExists:
      return {ErrorCode::kConflict,
              is_heap ? "Another tool records heap events, and Windows has one session for them."
                      : fmt::format("An earlier session named {} could not be stopped.", logger),
              kStopAnother};
    case Status::kNoSystemResources:
      return {ErrorCode::kBusy,
              "Windows has no free logger, or no memory for its buffers. All tools share six kernel sessions and 64 "
              "sessions in all.",
              kStopAnother};
    case Status::kNotSupported:
      return {ErrorCode::kUnsupported, "This Windows allows no kernel sessions, as in a container.",
              "Run etwlens on the host, or record user providers only."};
    default: return call_failure(status, fmt::format("start the session {}", logger));
  }
}

Error provider_failure(Status status, std::string_view provider) {
  switch (status) {
    case Status::kNoSystemResources:
      return {ErrorCode::kBusy, fmt::format("Eight sessions record {} already, and Windows allows no more.", provider),
              kStopAnother};
    case Status::kAccessDenied:
      return {ErrorCode::kForbidden, fmt::format("This account may not record {}.", provider),
              "Run etwlens as a service. If it runs as one, the provider is for protected processes: leave it out."};
    default: return call_failure(status, fmt::format("enable {}", provider));
  }
}

Error processor_trace_failure(NtStatus status) {
  const auto failure = [status](ErrorCode code, std::string_view cause, const char* remedy) {
    return Error(code, fmt::format("Processor trace did not start: {} ({}).", cause, describe(status)), remedy);
  };
  switch (status) {
    case NtStatus::kDriverUnableToLoad:
      return failure(ErrorCode::kUnsupported, "Windows' driver for Intel PT did not load",
                     "Use an Intel processor with PT. AMD processors and most virtual machines have none, and Hyper-V "
                     "or memory integrity may hide it.");
    case NtStatus::kNotImplemented:
    case NtStatus::kInvalidInfoClass:
      return failure(ErrorCode::kUnsupported, "this Windows does not know it", "Use Windows 10 version 1803 or later.");
    case NtStatus::kInvalidParameter:
    case NtStatus::kNotSupported:
      return failure(ErrorCode::kUnsupported, "Windows accepted no option word with these triggers",
                     "Run `etwlens doctor`, which learns the word from wpr.exe, or give the word yourself.");
    case NtStatus::kAccessDenied:
    case NtStatus::kPrivilegeNotHeld:
      return failure(ErrorCode::kForbidden, "this account may not use it", kRunElevated);
    case NtStatus::kAlreadyEnabled:
      return failure(ErrorCode::kConflict, "it is on already", "Stop the other processor trace, and start again.");
    case NtStatus::kNoSuchSession:
      return failure(ErrorCode::kConflict, "something stopped the session while it started", "Start it again.");
    case NtStatus::kNoMemory:
    case NtStatus::kInsufficientResources:
      return failure(ErrorCode::kBusy, "Windows has no memory for it", "Ask for a smaller trace buffer.");
    default: return failure(ErrorCode::kInternal, "Windows refused the request", kReport);
  }
}

Error call_failure(Status status, std::string_view action) {
  const std::string detail = fmt::format("Windows refused to {} ({}).", action, describe(status));
  switch (status) {
    case Status::kAccessDenied:
    case Status::kPrivilegeNotHeld: return {ErrorCode::kForbidden, detail, kRunElevated};
    case Status::kNotEnoughMemory:
    case Status::kOutOfMemory:
    case Status::kNoSystemResources:
      return {ErrorCode::kBusy, detail, "Ask for fewer or smaller buffers, or stop another session."};
    case Status::kDiskFull: return {ErrorCode::kDiskFull, detail, "Free some space on the disk that holds Windows."};
    case Status::kBusy: return {ErrorCode::kBusy, detail, kStopAnother};
    case Status::kIncorrectSize: return {ErrorCode::kTooLarge, detail, "Ask for fewer of them."};
    case Status::kNoSuchSession:
      return {ErrorCode::kConflict, detail, "Something stopped the session. Start it again."};
    case Status::kNotSupported:
    case Status::kNotImplemented:
      return {ErrorCode::kUnsupported, detail, "Leave that out of the session, or use a newer Windows."};
    default: return {ErrorCode::kInternal, detail, kReport};
  }
}

void check(Status status, std::string_view action) {
  if (status != Status::kSuccess) throw call_failure(status, action);
}

}  // namespace etwlens::etw
