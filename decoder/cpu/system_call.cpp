#include "decoder/cpu/system_call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/events/kernel_names.h"

namespace etwlens::cpu {
namespace {

constexpr events::HookId kSystemCallEntryHook = 0x0F33;
constexpr events::HookId kSystemCallExitHook = 0x0F34;

constexpr auto kStatusNames = std::to_array<std::pair<uint32_t, std::string_view>>({
    {0x00000000, "STATUS_SUCCESS"},
    {0x000000C0, "STATUS_USER_APC"},
    {0x00000101, "STATUS_ALERTED"},
    {0x00000102, "STATUS_TIMEOUT"},
    {0x00000103, "STATUS_PENDING"},
    {0x40000000, "STATUS_OBJECT_NAME_EXISTS"},
    {0x40000003, "STATUS_IMAGE_NOT_AT_BASE"},
    {0x40000024, "STATUS_NO_YIELD_PERFORMED"},
    {0x80000005, "STATUS_BUFFER_OVERFLOW"},
    {0x80000006, "STATUS_NO_MORE_FILES"},
    {0x8000000D, "STATUS_PARTIAL_COPY"},
    {0x8000001A, "STATUS_NO_MORE_ENTRIES"},
    {0xC0000001, "STATUS_UNSUCCESSFUL"},
    {0xC0000002, "STATUS_NOT_IMPLEMENTED"},
    {0xC0000003, "STATUS_INVALID_INFO_CLASS"},
    {0xC0000004, "STATUS_INFO_LENGTH_MISMATCH"},
    {0xC0000005, "STATUS_ACCESS_VIOLATION"},
    {0xC0000008, "STATUS_INVALID_HANDLE"},
    {0xC000000B, "STATUS_INVALID_CID"},
    {0xC000000D, "STATUS_INVALID_PARAMETER"},
    {0xC000000F, "STATUS_NO_SUCH_FILE"},
    {0xC0000010, "STATUS_INVALID_DEVICE_REQUEST"},
    {0xC0000011, "STATUS_END_OF_FILE"},
    {0xC0000017, "STATUS_NO_MEMORY"},
    {0xC0000018, "STATUS_CONFLICTING_ADDRESSES"},
    {0xC0000022, "STATUS_ACCESS_DENIED"},
    {0xC0000023, "STATUS_BUFFER_TOO_SMALL"},
    {0xC0000024, "STATUS_OBJECT_TYPE_MISMATCH"},
    {0xC0000033, "STATUS_OBJECT_NAME_INVALID"},
    {0xC0000034, "STATUS_OBJECT_NAME_NOT_FOUND"},
    {0xC0000035, "STATUS_OBJECT_NAME_COLLISION"},
    {0xC000003A, "STATUS_OBJECT_PATH_NOT_FOUND"},
    {0xC0000043, "STATUS_SHARING_VIOLATION"},
    {0xC0000056, "STATUS_DELETE_PENDING"},
    {0xC0000061, "STATUS_PRIVILEGE_NOT_HELD"},
    {0xC000007C, "STATUS_NO_TOKEN"},
    {0xC000007F, "STATUS_DISK_FULL"},
    {0xC000009A, "STATUS_INSUFFICIENT_RESOURCES"},
    {0xC00000A3, "STATUS_DEVICE_NOT_READY"},
    {0xC00000BA, "STATUS_FILE_IS_A_DIRECTORY"},
    {0xC00000BB, "STATUS_NOT_SUPPORTED"},
    {0xC0000120, "STATUS_CANCELLED"},
    {0xC000014B, "STATUS_PIPE_BROKEN"},
    {0xC000020D, "STATUS_CONNECTION_RESET"},
    {0xC0000225, "STATUS_NOT_FOUND"},
    {0xC0000236, "STATUS_CONNECTION_REFUSED"},
});

}  // namespace

bool is_system_call_entry(const EventType& type) {
  return events::hook_of(type) == kSystemCallEntryHook;
}

bool is_system_call_exit(const EventType& type) {
  return events::hook_of(type) == kSystemCallExitHook;
}

std::optional<uint64_t> read_system_call_routine(const Event& entry) {
  if (entry.payload.size() < entry.type.pointer_size) return std::nullopt;
  return ByteCursor(entry.payload, "A system call").pointer(entry.type.pointer_size);
}

std::optional<uint32_t> read_system_call_status(const Event& exit) {
  if (exit.payload.size() < sizeof(uint32_t)) return std::nullopt;
  return load<uint32_t>(exit.payload.data());
}

std::optional<SystemCall> SystemCallTracker::enter(const SystemCall& call) {
  if (call.tid == kNoId) return call;
  std::vector<SystemCall>& calls = open_[call.tid];
  calls.push_back(call);
  if (calls.size() <= kMaxNesting) return std::nullopt;
  SystemCall oldest = calls.front();
  calls.erase(calls.begin());
  return oldest;
}

std::optional<SystemCall> SystemCallTracker::leave(uint32_t tid, Nanos ts, uint32_t status) {
  const auto found = open_.find(tid);
  if (found == open_.end() || found->second.empty()) return std::nullopt;
  SystemCall call = found->second.back();
  found->second.pop_back();
  call.status = status;
  call.duration = ts - call.ts;
  return call;
}

std::vector<SystemCall> SystemCallTracker::unfinished() const {
  std::vector<SystemCall> all;
  for (const auto& [tid, calls] : open_) all.insert(all.end(), calls.begin(), calls.end());
  std::ranges::sort(all, {}, [](const SystemCall& call) { return std::pair(call.ts, call.event_id); });
  return all;
}

std::string_view status_name(uint32_t status) {
  for (const auto& [value, name] : kStatusNames) {
    if (value == status) return name;
  }
  return {};
}

}  // namespace etwlens::cpu
