#include "decoder/heap/snapshot.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"

namespace etwlens::heap {
namespace {

// Named frames are numbered from here, where no processor has addresses.
constexpr uint64_t kFirstNamedFrame = uint64_t{1} << 61;

}  // namespace

std::string Frame::symbol() const {
  const std::string stem(module_stem(module));
  if (!function.empty()) {
    const bool is_before_entry = static_cast<int64_t>(offset) < 0;
    return stem + '!' + function + (is_before_entry ? '-' + hex_address(0 - offset) : '+' + hex_address(offset));
  }
  // A UMDH diff may name a module and not say where it was loaded.
  return module.empty() || address == offset ? stem : stem + '+' + hex_address(offset);
}

std::string_view module_stem(std::string_view name) {
  constexpr std::array kExtensions = {".dll", ".exe", ".sys", ".drv", ".ocx", ".cpl", ".scr", ".pyd", ".node", ".ax"};
  const size_t dot = std::min(name.rfind('.'), name.size());
  const auto is_its = [&](const char* extension) { return equals_ignoring_case(name.substr(dot), extension); };
  return std::ranges::any_of(kExtensions, is_its) ? name.substr(0, dot) : name;
}

std::string_view name_of(Source source) {
  constexpr std::array kNames = {"stream", "heap_events", "virtual_alloc", "umdh_log", "umdh_diff"};
  return kNames.at(static_cast<size_t>(source));
}

Usage Snapshot::total() const {
  Usage sum;
  for (const Usage& stack : usage) sum += stack;
  return sum;
}

uint64_t Snapshot::committed() const {
  uint64_t sum = 0;
  for (const Heap& heap : heaps) sum += heap.committed;
  return sum;
}

const Module* Snapshot::module_at(uint64_t address) const {
  const auto after = std::partition_point(modules.begin(), modules.end(),
                                          [address](const Module& module) { return module.base <= address; });
  if (after == modules.begin()) return nullptr;
  const Module& module = *(after - 1);
  return address - module.base < module.size ? &module : nullptr;
}

Frame Snapshot::frame(uint64_t value, const FrameNamer& namer) const {
  if (const Frame* const named = named_frame(value)) return *named;
  const Module* const module = module_at(value);
  if (module == nullptr) return {.address = value};
  if (namer) return namer(*module, value);
  return {.address = value, .module = module->name, .offset = value - module->base};
}

std::vector<Frame> Snapshot::frames(StackIndex stack, const FrameNamer& namer) const {
  std::vector<Frame> list;
  for (const uint64_t value : stacks.frames(stack)) list.push_back(frame(value, namer));
  return list;
}

const Frame* Snapshot::named_frame(uint64_t value) const {
  return value - kFirstNamedFrame < named_frames.size() ? &named_frames[value - kFirstNamedFrame] : nullptr;
}

uint64_t Snapshot::add_named_frame(Frame frame) {
  named_frames.push_back(std::move(frame));
  return kFirstNamedFrame + named_frames.size() - 1;
}

}  // namespace etwlens::heap
