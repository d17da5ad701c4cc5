#pragma once

#include <cstdint>
#include <string>

namespace etwlens::ipt {

constexpr uint64_t kCodePageSize = 0x1000;

// On a 64-bit machine.
constexpr bool is_kernel_address(uint64_t address) {
  return address >> 63 != 0;
}

// An image, or a piece of flat code, at the place where it ran. What is not known is empty.
struct Module {
  std::string name;
  uint64_t base = 0;
  uint64_t size = 0;
  std::string key;  // in a symbol store
  std::string pdb;
  std::string pdb_key;

  bool contains(uint64_t address) const { return address - base < size; }
  bool overlaps(const Module& other) const { return contains(other.base) || other.contains(base); }
  // By key, or by size where one of them has no key.
  bool is_same_build(const Module& other) const;
  // "key D245230E7000" or "size 0x7000".
  std::string describe_build() const;
  // Whether this is the kernel's own image, under any of its names.
  bool is_kernel_image() const;
};

}  // namespace etwlens::ipt
