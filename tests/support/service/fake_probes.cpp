#include "tests/support/service/fake_probes.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::testing {
namespace {

using etw::NtStatus;
using etw::Status;
namespace rights = capture::rights;

constexpr std::string_view kOptionsKey = R"(SOFTWARE\Microsoft\Windows NT\CurrentVersion\Image File Execution Options)";
constexpr uint32_t kVersion1803 = 17112;
constexpr uint32_t kVersion1809 = 17763;
constexpr NtStatus kProcessIsTerminating{0xC000010A};
constexpr size_t kSliceSize = size_t{64} << 10;

using Callback = NtStatus (*)(const uint8_t* data, size_t size, void* context);

}  // namespace

Status FakeRegistry::read_dword(const std::string& key, const std::string& name, uint32_t& value) {
  const auto found = keys.find(image_of(key));
  if (found == keys.end() || !found->second.contains(name)) return Status::kFileNotFound;
  if (!found->second[name]) return capture::kUnsupportedType;
  value = *found->second[name];
  return Status::kSuccess;
}

Status FakeRegistry::write_dword(const std::string& key, const std::string& name, uint32_t value) {
  if (!begin_write()) return Status::kAccessDenied;
  keys[image_of(key)][name] = value;
  return Status::kSuccess;
}

Status FakeRegistry::delete_value(const std::string& key, const std::string& name) {
  if (!begin_write()) return Status::kAccessDenied;
  const auto found = keys.find(image_of(key));
  return found != keys.end() && found->second.erase(name) == 1 ? Status::kSuccess : Status::kFileNotFound;
}

Status FakeRegistry::count_entries(const std::string& key, uint32_t& count) {
  const auto found = keys.find(image_of(key));
  if (found == keys.end()) return Status::kFileNotFound;
  count = static_cast<uint32_t>(found->second.size());
  return Status::kSuccess;
}

Status FakeRegistry::delete_key(const std::string& key) {
  if (!begin_write()) return Status::kAccessDenied;
  return keys.erase(image_of(key)) == 1 ? Status::kSuccess : Status::kFileNotFound;
}

Status FakeRegistry::flush(const std::string& key) {
  is_flushed = key.starts_with(kOptionsKey);
  return Status::kSuccess;
}

std::string FakeRegistry::image_of(const std::string& key) {
  const std::string_view image = base_name(key);
  misuses_.expect(!image.empty() && key == std::string(kOptionsKey) + '\\' + std::string(image),
                  "Only the options of one image are touched.");
  return to_lower_ascii(image);
}

bool FakeRegistry::begin_write() {
  if (is_read_only) return false;
  before_write();
  is_flushed = false;
  return true;
}

NtStatus FakeHeap::set_information(uint32_t info_class, void* data, size_t size) {
  if (machine_.wine) return NtStatus::kSuccess;
  const auto* const request = static_cast<const uint8_t*>(data);
  if (!misuses_.expect(
          info_class == 5 && size == 16 && load<uint16_t>(request) == 1 && load<uint16_t>(request + 2) <= 1,
          "Tracking is set by class 5, version 1, in 16 bytes, with the flags 0 or 1.")) {
    return NtStatus::kInvalidParameter;
  }
  FakeProcesses::Lock held = processes_.lock();
  FakeProcess* const process = reach(request, held);
  if (process == nullptr) return kProcessIsTerminating;
  if (!ignores_changes) process->is_tracking = load<uint16_t>(request + 2) == 1;
  return NtStatus::kSuccess;
}

NtStatus FakeHeap::query_information(uint32_t info_class, void* data, size_t size) {
  if (machine_.wine || info_class != 5) return NtStatus::kInvalidInfoClass;
  auto* const request = static_cast<uint8_t*>(data);
  const bool is_version_2 = machine_.build >= kVersion1809;
  if (load<uint32_t>(request) != (is_version_2 ? 2U : 1U) || size != (is_version_2 ? 40U : 32U)) {
    return NtStatus::kInvalidParameter;
  }
  const auto write = load<Callback>(request + 16);
  const int level = is_version_2 ? request[32] : 2;
  if (!misuses_.expect(write != nullptr && (level == 1 || level == 2), "A query has a callback and a level.")) {
    return NtStatus::kInvalidParameter;
  }
  FakeProcesses::Lock held = processes_.lock();
  const FakeProcess* const process = reach(request, held);
  if (process == nullptr) return kProcessIsTerminating;
  if (is_version_2) request[33] = process->is_tracking ? 1 : 0;
  if (level == 1) return NtStatus::kSuccess;
  if (!process->is_tracking) return NtStatus::kInvalidParameter;
  const ByteBuffer& stream = process->heap_stream;
  for (size_t at = 0; at < stream.size(); at += kSliceSize) {
    const NtStatus status = write(&stream[at], std::min(kSliceSize, stream.size() - at), load<void*>(request + 24));
    if (status != NtStatus::kSuccess) return status;
  }
  return NtStatus::kSuccess;
}

// Null if it has exited.
FakeProcess* FakeHeap::reach(const uint8_t* request, FakeProcesses::Lock& held) {
  constexpr uint32_t kNeeded =
      rights::kCreateThread | rights::kVmOperation | rights::kVmRead | rights::kVmWrite | rights::kDuplicateHandle;
  const auto* const object = processes_.use(load<uint64_t>(request + 8), FakeProcesses::Kind::kProcess, kNeeded);
  if (object == nullptr) return nullptr;
  misuses_.expect(machine_.build >= kVersion1803, "An older Windows is not asked about heap stacks.");
  misuses_.expect(!object->process->is_32_bit, "No thread is started in a process of the other bitness.");
  processes_.wait_while_hung(held, *object->process);
  return object->process->has_exited ? nullptr : object->process.get();
}

FakeProbes::FakeProbes()
    : system_(&tables_, [this](const capture::ProbeTables* /*tables*/) {
        const std::lock_guard lock(mutex_);
        is_released_ = true;
        released_.notify_all();
      }) {}

FakeProbes::~FakeProbes() {
  processes.end_all_hangs();
  system_.reset();
  std::unique_lock lock(mutex_);
  released_.wait(lock, [this] { return is_released_; });
}

}  // namespace etwlens::testing
