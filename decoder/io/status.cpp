#include "decoder/io/status.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "decoder/base/nt_status.h"

namespace etwlens::io {
namespace {

constexpr auto kRoutineErrors = std::to_array<uint32_t>({
    0xC000'0011,  // the end of a file
    0xC000'0023,  // a buffer that is too small
    0xC000'0275,  // not a reparse point
    0xC01C'0004,  // a filter asks for the slow way
});

}  // namespace

bool is_failure(uint32_t status) {
  return is_nt_error(status) && std::ranges::count(kRoutineErrors, status) == 0;
}

std::string status_text(uint32_t status) {
  const std::string_view name = nt_status_name(status);
  return name.empty() ? fmt::format("{:#010x}", status) : std::string(name);
}

}  // namespace etwlens::io
