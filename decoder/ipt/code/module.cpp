#include "decoder/ipt/code/module.h"

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::ipt {

bool Module::is_same_build(const Module& other) const {
  return key.empty() || other.key.empty() ? size == other.size : equals_ignoring_case(key, other.key);
}

std::string Module::describe_build() const {
  return key.empty() ? fmt::format("size {:#x}", size) : fmt::format("key {}", key);
}

bool Module::is_kernel_image() const {
  return pe::is_kernel_file(name);
}

}  // namespace etwlens::ipt
