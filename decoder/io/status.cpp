#include "decoder/io/status.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

namespace etwlens::io {
namespace {

constexpr uint32_t kFirstErrorStatus = 0xC000'0000;

struct KnownStatus {
  uint32_t code;
  std::string_view name;
  bool is_routine = false;
};

constexpr auto kKnownStatuses = std::to_array<KnownStatus>({
    {0x0000'0000, "SUCCESS"},
    {0x0000'0103, "PENDING"},
    {0x0000'0104, "REPARSE"},
    {0x8000'0005, "BUFFER_OVERFLOW"},
    {0x8000'0006, "NO_MORE_FILES"},
    {0x8000'001A, "NO_MORE_ENTRIES"},
    {0xC000'000D, "INVALID_PARAMETER"},
    {0xC000'000F, "NO_SUCH_FILE"},
    {0xC000'0010, "INVALID_DEVICE_REQUEST"},
    {0xC000'0011, "END_OF_FILE", true},
    {0xC000'0022, "ACCESS_DENIED"},
    {0xC000'0023, "BUFFER_TOO_SMALL", true},
    {0xC000'0033, "OBJECT_NAME_INVALID"},
    {0xC000'0034, "OBJECT_NAME_NOT_FOUND"},
    {0xC000'0035, "OBJECT_NAME_COLLISION"},
    {0xC000'003A, "OBJECT_PATH_NOT_FOUND"},
    {0xC000'0043, "SHARING_VIOLATION"},
    {0xC000'0054, "FILE_LOCK_CONFLICT"},
    {0xC000'0056, "DELETE_PENDING"},
    {0xC000'007F, "DISK_FULL"},
    {0xC000'00BA, "FILE_IS_A_DIRECTORY"},
    {0xC000'0101, "DIRECTORY_NOT_EMPTY"},
    {0xC000'0120, "CANCELLED"},
    {0xC000'017C, "KEY_DELETED"},
    {0xC000'0275, "NOT_A_REPARSE_POINT", true},
    {0xC01C'0004, "FLT_DISALLOW_FAST_IO", true},
});

const KnownStatus* find_status(uint32_t status) {
  const auto found = std::ranges::find(kKnownStatuses, status, &KnownStatus::code);
  return found != kKnownStatuses.end() ? &*found : nullptr;
}

}  // namespace

bool is_failure(uint32_t status) {
  if (status < kFirstErrorStatus) return false;
  const KnownStatus* const known = find_status(status);
  return known == nullptr || !known->is_routine;
}

std::string status_text(uint32_t status) {
  const KnownStatus* const known = find_status(status);
  return known != nullptr ? fmt::format("STATUS_{}", known->name) : fmt::format("{:#010x}", status);
}

}  // namespace etwlens::io
