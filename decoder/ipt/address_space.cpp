#include "decoder/ipt/address_space.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::ipt {
namespace {

bool overlap(const Module& left, const Module& right) {
  return left.contains(right.base) || right.contains(left.base);
}

bool is_same_build(const Module& image, const Module& traced) {
  if (!traced.key.empty()) return equals_ignoring_case(image.key, traced.key);
  return image.size == traced.size;
}

void check_against_trace(const Module& image, const Module& traced) {
  if (!overlap(image, traced)) return;
  if (!is_same_build(image, traced)) {
    const std::string wanted = traced.key.empty() ? fmt::format("size {:#x}", traced.size) : "key " + traced.key;
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("{} has key {}, but at {:#x} the trace has {} with {}.", image.name, image.key, traced.base,
                            traced.name, wanted),
                "Use the very build that ran on the traced machine: any other gives a wrong path.");
  }
  if (image.base != traced.base) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The trace has {} at {:#x}, not at {:#x}.", traced.name, traced.base, image.base),
                "Leave the base out.");
  }
}

}  // namespace

AddressSpace::AddressSpace(const std::vector<Module>& traced, ImageFinder find_image)
    : find_image_(std::move(find_image)) {
  for (const Module& module : traced) traced_.push_back({module, std::nullopt});
}

void AddressSpace::place(const std::string& name, SharedImage image, std::optional<uint64_t> base) {
  const std::optional<pe::PeFile>& pe = image->pe();
  Module module{.name = name, .size = image->size(), .key = pe ? pe->identity().key : ""};
  module.base = base ? *base : default_base(module, *image);
  if (module.base + (module.size - 1) < module.base) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("At {:#x}, {} passes the end of memory.", module.base, name),
                "Correct the base.");
  }
  for (const Mapping& other : placed_) {
    if (!overlap(module, other.module)) continue;
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{} at {:#x} overlaps {} at {:#x}.", name, module.base, other.module.name, other.module.base),
        "Give each image once, with the base at which it was loaded.");
  }
  if (pe) {
    for (const Mapping& traced : traced_) check_against_trace(module, traced.module);
  }
  placed_.push_back({std::move(module), std::move(image)});
}

uint64_t AddressSpace::default_base(const Module& module, const CodeImage& image) const {
  const std::optional<pe::PeFile>& pe = image.pe();
  if (!pe) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("{} is flat code, which has no base of its own.", module.name),
                "Add the address of its first byte, as in @0x401000.");
  }
  // The right build comes first. Another of the same name is chosen only to be refused.
  const Module* best = nullptr;
  int best_score = 0;
  for (const Mapping& traced : traced_) {
    const int score = (equals_ignoring_case(traced.module.key, module.key) ? 2 : 0) +
                      (equals_ignoring_case(traced.module.name, module.name) ? 1 : 0);
    if (score > best_score) {
      best = &traced.module;
      best_score = score;
    }
  }
  return best != nullptr ? best->base : pe->preferred_base();
}

const AddressSpace::Mapping* AddressSpace::find(const std::vector<Mapping>& mappings, uint64_t address) {
  const auto found = std::ranges::find_if(mappings, [&](const Mapping& at) { return at.module.contains(address); });
  return found == mappings.end() ? nullptr : &*found;
}

const CodeImage* AddressSpace::image_of(const Mapping* mapping) const {
  if (mapping == nullptr) return nullptr;
  if (!mapping->image) mapping->image = find_image_(mapping->module);
  return mapping->image->get();
}

Bytes AddressSpace::code_at(uint64_t address) const {
  if (const Mapping* placed = find(placed_, address)) return image_of(placed)->code_at(address - placed->module.base);
  const Mapping* traced = find(traced_, address);
  const CodeImage* image = image_of(traced);
  if (image == nullptr) return {};
  Bytes code = image->code_at(address - traced->module.base);
  for (const Mapping& cover : placed_) {
    if (cover.module.base - address < code.size()) code = code.first(cover.module.base - address);
  }
  return code;
}

// An instruction may straddle two images, as when code was saved page by page.
size_t AddressSpace::read(uint64_t address, MutableBytes into) const {
  size_t filled = 0;
  while (filled < into.size()) {
    const Bytes code = code_at(address + filled);
    if (code.empty()) break;
    const size_t count = std::min(code.size(), into.size() - filled);
    std::ranges::copy(code.first(count), into.subspan(filled).begin());
    filled += count;
  }
  return filled;
}

const Module* AddressSpace::module_at(uint64_t address) const {
  const Mapping* mapping = find(traced_, address);
  if (mapping == nullptr) mapping = find(placed_, address);
  return mapping != nullptr ? &mapping->module : nullptr;
}

bool AddressSpace::has_image_at(uint64_t address) const {
  return find(placed_, address) != nullptr || image_of(find(traced_, address)) != nullptr;
}

}  // namespace etwlens::ipt
