#include "decoder/ipt/module.h"

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::ipt {

bool Module::is_same_build(const Module& other) const {
  return key.empty() || other.key.empty() ? size == other.size : equals_ignoring_case(key, other.key);
}

std::string Module::describe_build() const {
  return key.empty() ? fmt::format("size {:#x}", size) : fmt::format("key {}", key);
}

bool Module::is_kernel_image() const {
  constexpr std::string_view kVariants = "ntkr";  // ntkrnlmp.exe, ntkrla57.exe
  return equals_ignoring_case(name, "ntoskrnl.exe") ||
         equals_ignoring_case(std::string_view(name).substr(0, kVariants.size()), kVariants);
}

}  // namespace etwlens::ipt
