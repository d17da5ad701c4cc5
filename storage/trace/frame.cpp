#include "storage/trace/frame.h"

#include <fmt/core.h>

namespace etwlens::storage {
namespace {

std::string_view without_extension(std::string_view module) {
  return module.substr(0, module.rfind('.'));
}

}  // namespace

std::string Frame::symbol() const {
  if (module.empty()) return "";
  if (function.empty()) return fmt::format("{}+{:#x}", without_extension(module), offset);
  if (offset == function_rva) return qualified_function();
  // An optimiser may move a function's rare paths in front of it.
  if (offset < function_rva) return fmt::format("{}-{:#x}", qualified_function(), function_rva - offset);
  return fmt::format("{}+{:#x}", qualified_function(), offset - function_rva);
}

std::string Frame::qualified_function() const {
  return function.empty() ? symbol() : fmt::format("{}!{}", without_extension(module), function);
}

}  // namespace etwlens::storage
