#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace etwlens::dump {

// Where a field of a kernel structure lies.
struct Member {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint8_t bit_position = 0;
  uint8_t bit_count = 0;  // 0 unless it is a bit field
};

struct KnownMember {
  std::string_view type;
  std::string_view name;
  Member member;
};

// Whether the table has this x64 build. A dump names the base build, such as 19041 for all of 19041 to 19045.
bool is_known_build(uint32_t build);
// For any other build, only the few fields that have never moved.
std::vector<KnownMember> known_members(uint32_t build);

}  // namespace etwlens::dump
