#include "decoder/heap/blame.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"

namespace etwlens::heap {
namespace {

constexpr std::string_view kRpcRuntime = "rpcrt4";

// They allocate only for their callers.
constexpr std::array kRuntimeModules = {"ntdll",    "kernelbase", "kernel32", "ucrtbase*",  "msvcr*",
                                        "msvcp*",   "vcruntime*", "rpcrt4",   "libstdc++*", "libc++",
                                        "verifier", "vrfcore",    "vfbasics", "ntoskrnl",   "wow64*"};
// They hold allocators among much else, so a function's name decides where there is one.
constexpr std::array kComModules = {"combase", "ole32", "oleaut32"};
// In any module, as runtimes are linked statically too. Leading underscores are left out.
constexpr std::array kAllocatorFunctions = {"malloc",
                                            "malloc_*",
                                            "calloc",
                                            "calloc_*",
                                            "realloc",
                                            "realloc_*",
                                            "recalloc*",
                                            "nh_malloc*",
                                            "heap_alloc*",
                                            "aligned_*alloc*",
                                            "strdup*",
                                            "wcsdup*",
                                            "operator new*",
                                            "std::*",
                                            "MIDL_user_allocate",
                                            "CoTaskMem*alloc",
                                            "CRetailMalloc_*",
                                            "Sys*AllocString*",
                                            "APP_DATA::AllocCachedMem",
                                            "NdrOleAllocate"};

// 64-bit Windows loads programs below this address, and libraries above it.
constexpr uint64_t kLibraryRange = 0x7FF8'0000'0000;

bool fits(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return equals_ignoring_case(pattern, text);
  if (!equals_ignoring_case(pattern.substr(0, star), text.substr(0, star))) return false;
  const std::string rest = to_lower_ascii(text.substr(star));
  const std::string parts = to_lower_ascii(pattern.substr(star + 1));
  size_t used = 0;
  size_t start = 0;
  for (size_t end = parts.find('*'); end != std::string::npos; start = end + 1, end = parts.find('*', start)) {
    used = rest.find(std::string_view(parts).substr(start, end - start), used);
    if (used == std::string::npos) return false;
    used += end - start;
  }
  return std::string_view(rest).substr(used).ends_with(std::string_view(parts).substr(start));
}

bool fits_any(std::span<const char* const> patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [text](const char* pattern) { return fits(pattern, text); });
}

bool is_allocator(const Frame& frame) {
  const std::string_view module = module_stem(frame.module);
  if (fits_any(kRuntimeModules, module)) return true;
  if (frame.function.empty()) return fits_any(kComModules, module);
  const std::string_view function = frame.function;
  return fits_any(kAllocatorFunctions, function.substr(std::min(function.find_first_not_of('_'), function.size())));
}

// An RPC client's MIDL_user_allocate, known without its name: the runtime calls back into the module that called it.
bool is_rpc_callback(std::span<const Frame> frames) {
  const auto caller = std::find_if(frames.begin() + 1, frames.end(), [](const Frame& frame) {
    return !equals_ignoring_case(module_stem(frame.module), kRpcRuntime);
  });
  return frames.front().function.empty() && caller != frames.begin() + 1 && caller != frames.end() &&
         caller->module == frames.front().module;
}

}  // namespace

size_t headline_of(std::span<const Frame> frames) {
  const bool knows_modules = std::ranges::any_of(frames, [](const Frame& frame) { return !frame.module.empty(); });
  for (size_t index = 0; index < frames.size(); ++index) {
    const bool is_passed = knows_modules ? is_allocator(frames[index]) || is_rpc_callback(frames.subspan(index))
                                         : frames[index].address >= kLibraryRange;
    if (!is_passed) return index;
  }
  return 0;
}

std::string frame_label(const Frame& frame) {
  std::string address = hex_address(frame.address.value_or(0));
  if (frame.module.empty() && frame.function.empty()) return address;
  const std::string symbol = frame.symbol();
  return symbol == module_stem(frame.module) ? symbol + '@' + address : symbol;
}

std::string function_label(const Frame& frame) {
  return frame.function.empty() ? frame_label(frame) : std::string(module_stem(frame.module)) + '!' + frame.function;
}

bool matches(std::string_view pattern, const Frame& frame) {
  const std::string stem(module_stem(frame.module));
  const std::array names = {frame.module,       stem,
                            frame.function,     stem + '!' + frame.function,
                            frame_label(frame), frame.address ? hex_address(*frame.address) : ""};
  const auto is_named = [&](const symbols::InlinedFunction& inlined) {
    return fits(pattern, inlined.name) || fits(pattern, stem + '!' + inlined.name);
  };
  return equals_ignoring_case(module_stem(pattern), stem) || std::ranges::any_of(frame.inlined, is_named) ||
         std::ranges::any_of(names,
                             [pattern](const std::string& name) { return !name.empty() && fits(pattern, name); });
}

}  // namespace etwlens::heap
