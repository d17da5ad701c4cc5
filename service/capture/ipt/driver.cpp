#include "service/capture/ipt/driver.h"

#include <bit>

#include <fmt/core.h>

#include "api/ipt_control.h"

namespace etwlens::capture {
namespace {

using ipt_sys::Range;
using ipt_sys::RangeKind;
using ipt_sys::Type;

constexpr uint32_t kProcessRights = rights::kVmRead | rights::kQuery;
constexpr int kReadTries = 8;
constexpr uint64_t kMaxReadBytes = kMaxRingBytes + kMaxRingBytes / 64;  // with the headers of the smallest rings
constexpr auto kUseSession = "Start a session with the profile ipt instead, which records short paths through ETW.";

template <typename T>
MutableBytes bytes_of(T& value) {
  return {reinterpret_cast<uint8_t*>(&value), sizeof(T)};
}

Error no_driver(const ProbeTables& system, std::string_view action, Status status) {
  if (status == Status::kAccessDenied) return windows_failure(action, status);
  if (status == kServiceDisabled) {
    return {ErrorCode::kUnsupported, "Windows' Ipt service is disabled.",
            "Run `sc.exe config Ipt start= demand` in an elevated prompt."};
  }
  if (status == Status::kNotSupported || (!system.machine.has_processor_trace() && !system.machine.is_wine())) {
    return {ErrorCode::kUnsupported, "This processor has no Intel Processor Trace, or a hypervisor hides it.",
            "Use an Intel processor of 2015 or later, outside a virtual machine or in one that passes the feature on."};
  }
  return {ErrorCode::kUnsupported,
          fmt::format("Windows could not {} (error {}).", action, static_cast<uint32_t>(status)),
          "Use Windows 10 version 1809 or later, which has the driver ipt.sys. Wine does not."};
}

OwnedHandle open_device(const ProbeTables& system) {
  if (system.machine.os_build() < ipt_sys::kFirstBuild) {
    throw Error(ErrorCode::kUnsupported, "Tracing one process needs Windows 10 version 1809 or later.", kUseSession);
  }
  KernelHandle device = 0;
  if (system.driver.open_device(device, ipt_sys::kDevice) == Status::kSuccess) return {system.processes, device};
  const Status started = system.driver.start_service(ipt_sys::kService);
  if (started != Status::kSuccess && started != kServiceAlreadyRunning) {
    throw no_driver(system, "start the Ipt service", started);
  }
  const Status opened = system.driver.open_device(device, ipt_sys::kDevice);
  if (opened != Status::kSuccess) throw no_driver(system, "open the IPT driver", opened);
  return {system.processes, device};
}

}  // namespace

const ProbeTables& require_ipt_driver(const ProbeSystem& system) {
  return require_windows(system, "The IPT driver", "Trace the process on Windows. Its Intel PT imports here.");
}

uint64_t ring_option(uint32_t buffer_kb) {
  if (buffer_kb < api::kMinRingKb || buffer_kb > api::kMaxRingKb || !std::has_single_bit(buffer_kb)) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("A thread's buffer cannot have {} KB.", buffer_kb),
                fmt::format("Give buffer_kb a power of two from {} to {}.", api::kMinRingKb, api::kMaxRingKb));
  }
  const auto doublings = static_cast<uint64_t>(std::countr_zero(buffer_kb / api::kMinRingKb));
  return ipt_sys::kRingMode | doublings << ipt_sys::kRingSizeShift;
}

IptDriver::IptDriver(const ProbeTables& system) : system_(system), device_(open_device(system)) {
  ipt_sys::Reply reply{};
  Status status = send(Type::kVersion, {}, reply);
  if (status == Status::kInvalidParameter) {
    sizes_ = ipt_sys::kOldSizes;
    status = send(Type::kVersion, {}, reply);
  }
  if (status != Status::kSuccess || static_cast<uint16_t>(reply[0]) != ipt_sys::kTraceVersion) {
    throw Error(ErrorCode::kUnsupported,
                fmt::format("This version of the IPT driver is unknown to etwlens (error {}, trace version {}).",
                            static_cast<uint32_t>(status), static_cast<uint16_t>(reply[0])),
                kUseSession);
  }
}

void IptDriver::start(const Target& target, uint64_t option) const {
  const OwnedHandle process = open_target(system_, target, kProcessRights);
  if (is_traced(process.get())) {
    throw Error(ErrorCode::kConflict, fmt::format("{} is being traced already.", target.label()),
                fmt::format("Stop that with DELETE /api/v1/ipt/processes/{}, whoever started it.", target.pid));
  }
  ipt_sys::Reply reply{};
  const Status status = send(Type::kStart, {process.get(), option}, reply);
  if (status == Status::kSuccess) return;
  require_running(system_, target);
  if (status == Status::kInvalidParameter || status == Status::kNoSystemResources ||
      status == Status::kNotEnoughMemory) {
    throw Error(ErrorCode::kTooLarge,
                fmt::format("The IPT driver refused buffers of {} KB for {} (error {}).",
                            api::kMinRingKb << (option >> ipt_sys::kRingSizeShift), target.label(),
                            static_cast<uint32_t>(status)),
                "Give a smaller buffer_kb, and a filter so that less is written.");
  }
  if (status == Status::kNotSupported) throw no_driver(system_, "trace " + target.label(), status);
  throw windows_failure("trace " + target.label(), status);
}

bool IptDriver::stop(const Target& target) const {
  const OwnedHandle process = open_target(system_, target, kProcessRights);
  const bool was_traced = is_traced(process.get());
  ipt_sys::Reply reply{};
  const Status status = send(Type::kStop, {process.get()}, reply);
  if (was_traced && status != Status::kSuccess) throw windows_failure("stop tracing " + target.label(), status);
  return status == Status::kSuccess;
}

ByteBuffer IptDriver::read(const Target& target) const {
  const OwnedHandle process = open_target(system_, target, kProcessRights);
  ipt_sys::Request request{.type = Type::kRead, .arguments = {ipt_sys::kTraceVersion, process.get()}};
  Status status = Status::kSuccess;
  // A thread that starts between the two requests makes the buffer too small.
  for (int tries = 0; tries < kReadTries; ++tries) {
    ipt_sys::Reply reply{};
    status = send(Type::kSize, request.arguments, reply);
    if (status != Status::kSuccess) break;
    const uint64_t size = reply[1];
    if (size > kMaxReadBytes) {
      throw Error(ErrorCode::kTooLarge,
                  fmt::format("The buffers of {} have grown past {} MiB.", target.label(), kMaxRingBytes >> 20),
                  "Stop tracing it, and start again with a smaller buffer_kb.");
    }
    ByteBuffer data(size);
    status = system_.driver.control(device_.get(), ipt_sys::kReadCode, bytes_of(request).first(sizes_.request), data);
    if (status == Status::kSuccess) return data;
  }
  require_running(system_, target);
  if (!is_traced(process.get())) {
    throw Error(ErrorCode::kConflict, fmt::format("Something else has stopped the tracing of {}.", target.label()),
                "Start it again with POST /api/v1/ipt/processes.");
  }
  if (status == Status::kInsufficientBuffer || status == Status::kMoreData) {
    throw Error(ErrorCode::kBusy,
                fmt::format("{} starts threads faster than their traces can be read.", target.label()), "Try again.");
  }
  throw windows_failure("read the trace of " + target.label(), status);
}

bool IptDriver::set_thread_tracing(KernelHandle thread, bool on) const {
  ipt_sys::Reply reply{};
  const Status status = send(on ? Type::kResume : Type::kPause, {thread}, reply);
  if (status != Status::kSuccess) throw windows_failure(on ? "resume the tracing" : "pause the tracing", status);
  return static_cast<uint8_t>(reply[0]) != 0;
}

void IptDriver::set_ranges(KernelHandle thread, std::span<const Range> ranges) {
  if (sizes_ == ipt_sys::kOldSizes) {
    if (ranges.empty()) return;
    throw Error(ErrorCode::kUnsupported, "Address filters need Windows 10 version 2004 or later.",
                "Trace without filters, with a larger buffer_kb.");
  }
  uint32_t count = 0;
  while (count < ipt_sys::kMaxRanges && get_range(thread, count)) ++count;
  if (ranges.size() > count) {
    throw Error(ErrorCode::kTooLarge, fmt::format("This processor has {} address filters.", count),
                "Give no more than that. One range can span several modules.");
  }
  if (!field_order_ && !ranges.empty()) field_order_ = find_field_order(thread, ranges.front());
  for (uint32_t index = 0; index < count; ++index) {
    const Range wanted = index < ranges.size() ? ranges[index] : Range();
    if (get_range(thread, index) == wanted) continue;
    if (!field_order_ || !set_range(thread, index, wanted, *field_order_)) {
      throw Error(ErrorCode::kConflict, "The IPT driver did not keep an address filter.",
                  "Check that the addresses are the process's own, or trace without filters.");
    }
  }
}

Status IptDriver::send(Type type, const std::array<uint64_t, 4>& arguments, ipt_sys::Reply& reply) const {
  ipt_sys::Request request{.type = type, .arguments = arguments};
  return system_.driver.control(device_.get(), ipt_sys::kRequestCode, bytes_of(request).first(sizes_.request),
                                bytes_of(reply).first(sizes_.reply));
}

bool IptDriver::is_traced(KernelHandle process) const {
  ipt_sys::Reply reply{};
  return send(Type::kOption, {process}, reply) == Status::kSuccess && reply[0] != 0;
}

// Nothing past the processor's last range.
std::optional<Range> IptDriver::get_range(KernelHandle thread, uint32_t index) const {
  ipt_sys::Reply reply{};
  if (send(Type::kGetRange, {thread, index}, reply) != Status::kSuccess) return std::nullopt;
  const auto kind = static_cast<RangeKind>(static_cast<uint32_t>(reply[0]));
  return kind == RangeKind::kOff ? Range() : Range{kind, reply[1], reply[2]};
}

bool IptDriver::set_range(KernelHandle thread, uint32_t index, const Range& range, FieldOrder order) const {
  const auto kind = static_cast<uint64_t>(range.kind);
  const uint64_t both = order == FieldOrder::kIndexFirst ? index | kind << 32 : kind | uint64_t{index} << 32;
  ipt_sys::Reply reply{};
  return send(Type::kSetRange, {thread, both, range.first, range.last}, reply) == Status::kSuccess &&
         get_range(thread, index) == range;
}

// Clearing range 0 reads the same either way. Setting it in the wrong order only turns another range off.
std::optional<IptDriver::FieldOrder> IptDriver::find_field_order(KernelHandle thread, const Range& range) const {
  for (const FieldOrder order : {FieldOrder::kIndexFirst, FieldOrder::kKindFirst}) {
    if (set_range(thread, 0, Range(), order) && set_range(thread, 0, range, order)) return order;
  }
  return std::nullopt;
}

}  // namespace etwlens::capture
