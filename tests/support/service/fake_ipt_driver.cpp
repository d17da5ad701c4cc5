#include "tests/support/service/fake_ipt_driver.h"

#include <algorithm>

#include "decoder/base/byte_writer.h"

namespace etwlens::testing {
namespace {

using capture::KernelHandle;
using etw::Status;
using Kind = FakeProcesses::Kind;

enum Type : uint32_t { kVersion, kSize, kRead, kStart = 5, kStop, kPause, kResume, kOption, kSetRange = 13, kGetRange };

constexpr uint32_t kVersion2004 = 19041;
constexpr Status kNoSuchService{1060};
constexpr uint64_t kUsedOptionBits = 0xF0001;

size_t ring_size(uint64_t option) {
  return size_t{4096} << (option >> 16 & 0xF);
}

Status answer(MutableBytes output, const ByteWriter& reply) {
  if (reply.size() > output.size()) return Status::kInsufficientBuffer;
  std::ranges::copy(reply.view(), output.begin());
  return Status::kSuccess;
}

ByteWriter trace_data(const FakeProcess& process) {
  ByteWriter records;
  for (const auto& [tid, thread] : process.threads) {
    if (thread.has_exited) continue;
    ByteBuffer ring(ring_size(process.ipt_option));
    for (size_t index = 0; index < thread.path.size(); ++index) ring[index % ring.size()] = thread.path[index];
    records.u64(tid).fill(12).u32(static_cast<uint32_t>(thread.path.size() % ring.size()));
    records.u32(static_cast<uint32_t>(ring.size())).bytes(ring);
  }
  return ByteWriter().u16(1).u16(1).u32(static_cast<uint32_t>(records.size())).bytes(records.view());
}

}  // namespace

Status FakeIptDriver::start_service(const std::string& name) {
  if (name != "Ipt" || machine_.wine) return kNoSuchService;
  if (!machine_.is_administrator) return Status::kAccessDenied;
  if (service_is_disabled) return capture::kServiceDisabled;
  if (!machine_.intel_pt) return Status::kNotSupported;
  return is_running_.exchange(true) ? capture::kServiceAlreadyRunning : Status::kSuccess;
}

Status FakeIptDriver::open_device(KernelHandle& device, const std::string& path) {
  if (!is_running_ || path != R"(\??\IPT)") return Status::kFileNotFound;
  const FakeProcesses::Lock held = processes_.lock();
  device = processes_.add_handle({Kind::kDevice});
  return Status::kSuccess;
}

Status FakeIptDriver::control(KernelHandle device, uint32_t code, Bytes input, MutableBytes output) {
  FakeProcesses::Lock held = processes_.lock();
  const bool is_new = machine_.build >= kVersion2004;
  if (processes_.use(device, Kind::kDevice, 0) == nullptr) return Status::kInvalidHandle;
  if (input.size() != (is_new ? 0x30U : 0x28U)) return Status::kInvalidParameter;
  const auto type = load<uint32_t>(&input[8]);
  if (!misuses_.expect(load<uint64_t>(input.data()) == 1, "A request has the version 1.0.") ||
      !misuses_.expect(code == (type == kRead ? 0x220006U : 0x220004U), "Only a read has the direct control code.") ||
      !misuses_.expect(type == kRead || output.size() == (is_new ? 0x18U : 0x10U), "A reply has its size.") ||
      !misuses_.expect(is_new || type < kSetRange, "An old driver is sent no ranges.")) {
    return Status::kInvalidParameter;
  }
  if (type == kVersion) return answer(output, ByteWriter().u16(1));
  const bool is_for_thread = type == kPause || type == kResume || type >= kSetRange;
  return is_for_thread ? on_thread(type, input, output) : on_process(type, input, output, held);
}

Status FakeIptDriver::on_process(uint32_t type, Bytes input, MutableBytes output, FakeProcesses::Lock& held) {
  const bool has_version = type == kSize || type == kRead;
  const auto* const object = processes_.use(load<uint64_t>(&input[has_version ? 0x18 : 0x10]), Kind::kProcess,
                                            capture::rights::kVmRead | capture::rights::kQuery);
  if (object == nullptr) return Status::kAccessDenied;
  FakeProcess& process = *object->process;
  if (type == kStart) {
    const auto option = load<uint64_t>(&input[0x18]);
    misuses_.expect((option & 1) != 0 && (option & ~kUsedOptionBits) == 0, "The option asks for a user-mode ring.");
    if (process.ipt_option != 0 || ring_size(option) > largest_ring) return Status::kInvalidParameter;
    process.ipt_option = option;
    return Status::kSuccess;
  }
  if (process.ipt_option == 0) return Status::kNotFound;
  if (type == kOption) return answer(output, ByteWriter().u64(process.ipt_option));
  if (type == kStop) {
    process.ipt_option = 0;
    for (auto& [tid, thread] : process.threads) thread = {thread.has_begun, thread.has_exited};
    return Status::kSuccess;
  }
  misuses_.expect(has_version && load<uint16_t>(&input[0x10]) == 1, "A read asks for the trace version 1.");
  processes_.wait_while_hung(held, process);
  if (type == kRead) return answer(output, trace_data(process));
  const size_t size = trace_data(process).size();
  if (threads_to_interpose > 0) {
    --threads_to_interpose;
    process.threads[process.threads.rbegin()->first + 4];
  }
  return answer(output, ByteWriter().u64(1).u64(size));
}

Status FakeIptDriver::on_thread(uint32_t type, Bytes input, MutableBytes output) {
  const auto* const object =
      processes_.use(load<uint64_t>(&input[0x10]), Kind::kThread, capture::rights::kThreadGetContext);
  if (object == nullptr) return Status::kAccessDenied;
  FakeThread& thread = object->process->threads.at(object->tid);
  if (object->process->ipt_option == 0 || thread.has_exited) return Status::kNotFound;
  if (type == kSetRange) return set_range(thread, input);
  if (type != kGetRange) {
    const bool was_paused = std::exchange(thread.is_paused, type == kPause);
    return answer(output, ByteWriter().u8(was_paused ? 0 : 1));
  }
  const auto index = load<uint32_t>(&input[0x18]);
  if (index >= range_count) return Status::kInvalidParameter;
  const FakeRange range = thread.ranges.contains(index) ? thread.ranges[index] : FakeRange();
  return answer(output, ByteWriter().u64(range.kind).u64(range.first).u64(range.last));
}

Status FakeIptDriver::set_range(FakeThread& thread, Bytes input) {
  const auto index = load<uint32_t>(&input[takes_kind_first ? 0x1C : 0x18]);
  const auto kind = load<uint32_t>(&input[takes_kind_first ? 0x18 : 0x1C]);
  misuses_.expect(thread.has_begun, "A filter is set only after the thread has reached LdrInitializeThunk.");
  if (index >= range_count || kind > 2) return Status::kInvalidParameter;
  thread.ranges.erase(index);
  if (kind != 0 && !drops_ranges)
    thread.ranges[index] = {kind, load<uint64_t>(&input[0x20]), load<uint64_t>(&input[0x28])};
  return Status::kSuccess;
}

}  // namespace etwlens::testing
