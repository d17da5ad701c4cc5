#include "decoder/ipt/code/address_space.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/ipt/code/import_optimization.h"

namespace etwlens::ipt {
namespace {

void check_against_trace(const Module& image, const Module& traced) {
  if (!image.overlaps(traced)) return;
  if (!image.is_same_build(traced)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("{} has key {}, but at {:#x} the trace has {} with {}.", image.name, image.key, traced.base,
                            traced.name, traced.describe_build()),
                "Use the very build that ran on the traced machine: any other gives a wrong path.");
  }
  if (image.base != traced.base) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The trace has {} at {:#x}, not at {:#x}.", traced.name, traced.base, image.base),
                "Leave the base out.");
  }
}

MutableBytes at_most(MutableBytes bytes, uint64_t count) {
  return bytes.first(std::min<uint64_t>(bytes.size(), count));
}

size_t copy_code(Bytes code, MutableBytes into) {
  const size_t count = std::min(code.size(), into.size());
  std::ranges::copy(code.first(count), into.begin());
  return count;
}

}  // namespace

AddressSpace::AddressSpace(std::vector<Module> traced, ImageFinder find_image)
    : modules_(std::move(traced)), find_image_(std::move(find_image)) {
  std::ranges::stable_sort(modules_, {}, &Module::base);
}

void AddressSpace::use_dump(std::shared_ptr<const DumpCode> dump) {
  check_dump_modules(dump->modules, modules_);
  for (const Module& module : dump->modules) list(module);
  dump_ = std::move(dump);
}

void AddressSpace::place(const std::string& name, SharedImage image, std::optional<uint64_t> base) {
  const std::optional<pe::PeFile>& pe = image->pe();
  const pe::Identity identity = pe ? pe->identity() : pe::Identity();
  Module module{name, 0, image->size(), identity.key, identity.pdb, identity.pdb_key};
  module.base = base ? *base : default_base(module, *image);
  if (module.base + (module.size - 1) < module.base) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("At {:#x}, {} passes the end of memory.", module.base, name),
                "Correct the base.");
  }
  for (const Placed& other : placed_) {
    if (!module.overlaps(other.module)) continue;
    throw Error(
        ErrorCode::kInvalidArgument,
        fmt::format("{} at {:#x} overlaps {} at {:#x}.", name, module.base, other.module.name, other.module.base),
        "Give each image once, with the base at which it was loaded.");
  }
  if (pe) {
    for (const Module& traced : modules_) check_against_trace(module, traced);
    list(module);
  }
  placed_.push_back({std::move(module), std::move(image)});
}

// A module that is listed already keeps its name, and gains the keys that it lacks.
void AddressSpace::list(Module module) {
  const auto listed = std::ranges::lower_bound(modules_, module.base, {}, &Module::base);
  if (listed == modules_.end() || listed->base != module.base) {
    modules_.insert(listed, std::move(module));
    return;
  }
  if (listed->key.empty()) listed->key = std::move(module.key);
  if (listed->pdb_key.empty()) {
    listed->pdb = std::move(module.pdb);
    listed->pdb_key = std::move(module.pdb_key);
  }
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
  for (const Module& traced : modules_) {
    const int score = (equals_ignoring_case(traced.key, module.key) ? 2 : 0) +
                      (equals_ignoring_case(traced.name, module.name) ? 1 : 0);
    if (score > best_score) {
      best = &traced;
      best_score = score;
    }
  }
  return best != nullptr ? best->base : pe->preferred_base();
}

// An instruction may straddle two sources, as when code was saved page by page.
size_t AddressSpace::read(uint64_t address, MutableBytes into) const {
  size_t filled = 0;
  while (filled < into.size()) {
    const size_t count = read_stretch(address + filled, into.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

size_t AddressSpace::read_stretch(uint64_t address, MutableBytes into) const {
  if (const Placed* flat = flat_code_at(address)) {
    return copy_code(flat->image->code_at(address - flat->module.base), into);
  }
  for (const Placed& cover : placed_) {
    if (!cover.image->pe()) into = at_most(into, cover.module.base - address);
  }
  if (!dump_) return read_image(address, into);
  into = at_most(into, kCodePageSize - address % kCodePageSize);
  const size_t dumped = read_dump(address, into);
  return dumped > 0 ? dumped : read_image(address, into);
}

// Where a module has since been unloaded, the dump has something else. So it does in the half of memory in which it
// lists no module: the user pages of a kernel dump are those of whichever process was running.
size_t AddressSpace::read_dump(uint64_t address, MutableBytes into) const {
  const Module* const module = listed_at(address);
  const auto vouches = [&](const Module& dumped) {
    if (module != nullptr) return dumped.base == module->base;
    return is_kernel_address(dumped.base) == is_kernel_address(address);
  };
  return dump_->modules.empty() || std::ranges::any_of(dump_->modules, vouches) ? dump_->read(address, into) : 0;
}

size_t AddressSpace::read_image(uint64_t address, MutableBytes into) const {
  const Module* const module = listed_at(address);
  const SharedImage image = module != nullptr ? image_of(*module) : nullptr;
  if (!image) return 0;
  const size_t count = copy_code(image->code_at(address - module->base), into);
  if (!optimizes_imports_) return count;
  return apply_import_optimization(*this, *module, *image, address, into.first(count));
}

const Module* AddressSpace::listed_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(modules_, address, {}, &Module::base);
  return after != modules_.begin() && std::prev(after)->contains(address) ? &*std::prev(after) : nullptr;
}

const AddressSpace::Placed* AddressSpace::flat_code_at(uint64_t address) const {
  const auto is_there = [&](const Placed& given) { return !given.image->pe() && given.module.contains(address); };
  const auto found = std::ranges::find_if(placed_, is_there);
  return found != placed_.end() ? &*found : nullptr;
}

const Module* AddressSpace::module_at(uint64_t address) const {
  if (const Module* listed = listed_at(address)) return listed;
  const Placed* const flat = flat_code_at(address);
  return flat != nullptr ? &flat->module : nullptr;
}

SharedImage AddressSpace::image_of(const Module& module) const {
  for (const Placed& given : placed_) {
    if (given.image->pe() ? given.module.base == module.base : &given.module == &module) return given.image;
  }
  return find_image_ ? find_image_(module) : nullptr;
}

bool AddressSpace::is_in_dump(uint64_t address) const {
  std::array<uint8_t, 1> byte{};
  return dump_ && read_dump(address, byte) > 0;
}

bool AddressSpace::relies_on_image(uint64_t address) const {
  return flat_code_at(address) == nullptr && !is_in_dump(address);
}

bool AddressSpace::may_have_import_sites() const {
  return std::ranges::any_of(modules_, [this](const Module& module) {
    const auto is_plain = [&](const Placed& given) {
      return given.module.base == module.base && given.image->pe() && given.image->sites().empty();
    };
    return is_kernel_address(module.base) && std::ranges::none_of(placed_, is_plain);
  });
}

}  // namespace etwlens::ipt
