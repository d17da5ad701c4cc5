#pragma once

#include <cstdint>
#include <string_view>

namespace etwlens {

// Whether an NTSTATUS has the severity of an error.
constexpr bool is_nt_error(uint32_t status) {
  return status >> 30 == 3;
}

// Such as "STATUS_ACCESS_DENIED". Empty for all but those that system calls, files and the registry commonly give.
std::string_view nt_status_name(uint32_t status);

}  // namespace etwlens
