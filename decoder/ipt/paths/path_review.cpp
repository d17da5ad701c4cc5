#include "decoder/ipt/paths/path_review.h"

#include <algorithm>
#include <array>

namespace etwlens::ipt {
namespace {

constexpr size_t kSeenBlockSlots = size_t{1} << 15;
// A wrong turn meets a packet that does not fit well within this many instructions.
constexpr uint64_t kMaxInstructionsAfterDoubt = 256;
constexpr std::array<std::string_view, 2> kFatalFunctions = {"KeBugCheckEx", "KeBugCheck"};

const pe::Export* exported_function(const CodeImage& image, std::string_view name) {
  return image.find_export({.name = std::string(name)});
}

bool can_cast_doubt(const CodeImage& image) {
  const auto is_exported = [&](std::string_view name) { return exported_function(image, name) != nullptr; };
  return !image.sites().empty() || image.has_damaged_sites() || std::ranges::any_of(kFatalFunctions, is_exported);
}

}  // namespace

bool needs_review(const AddressSpace& space) {
  const auto is_plain = [&](const Module& module) {
    return std::ranges::any_of(space.placed(), [&](const AddressSpace::Placed& given) {
      return given.module.base == module.base && given.image->pe() && !can_cast_doubt(*given.image);
    });
  };
  return space.has_dump() || !std::ranges::all_of(space.modules(), is_plain);
}

PathReviewer::PathReviewer(const AddressSpace& space) : space_(space), seen_(kSeenBlockSlots) {}

void PathReviewer::on_blocks(std::span<const Block* const> blocks) {
  for (const Block* block : blocks) {
    Seen& seen = seen_[reinterpret_cast<uintptr_t>(block) / sizeof(Block) % kSeenBlockSlots];
    if (seen.block != block) seen = examine(*block);
    instructions_ += block->count;
    if (seen.doubt) {
      last_doubt_ = DoubtfulBranch{*seen.doubt, block->last_address()};
      last_doubt_instruction_ = instructions_;
    }
  }
}

void PathReviewer::on_gap(const Gap& gap) {
  if (instructions_ - last_doubt_instruction_ > kMaxInstructionsAfterDoubt) last_doubt_.reset();
  if (const auto doubt = gap.address ? doubt_about(*gap.address, 1) : std::nullopt) {
    last_doubt_ = DoubtfulBranch{*doubt, *gap.address};
  }
  if (review_.before_gaps.size() < kMaxListedGaps) review_.before_gaps.push_back(last_doubt_);
  last_doubt_.reset();
}

PathReviewer::Seen PathReviewer::examine(const Block& block) {
  const Module* const module = space_.module_at(block.address);
  if (module == nullptr) return {&block};
  bool uses_image = false;
  for (const uint64_t address : {block.address, block.address + block.size - 1}) {
    if (!space_.relies_on_image(address)) continue;
    uses_image = true;
    review_.image_pages.insert(address - address % kCodePageSize);
  }
  // Where a dump has the code, only the kernel's image is worth a download, for its exports.
  const SharedImage image = uses_image || module->is_kernel_image() ? space_.image_of(*module) : nullptr;
  if (!image) return {&block};
  if (uses_image && image->has_damaged_sites()) review_.damaged_tables.insert(module->name);
  if (!review_.fatal_call) look_for_fatal_call(*image, module->base, block.address);
  if (block.branch == Branch::kNone) return {&block};
  const uint64_t branch = block.last_address();
  const std::optional<DoubtfulBranch::Kind> doubt = doubt_about(branch, block.sizes[block.count - 1]);
  if (doubt == DoubtfulBranch::Kind::kOverride) review_.overrides.insert(branch);
  return {&block, doubt};
}

void PathReviewer::look_for_fatal_call(const CodeImage& image, uint64_t base, uint64_t address) {
  const auto starts_here = [&](std::string_view name) {
    const pe::Export* const function = exported_function(image, name);
    return function != nullptr && base + function->rva == address;
  };
  const auto name = std::ranges::find_if(kFatalFunctions, starts_here);
  if (name != kFatalFunctions.end()) review_.fatal_call = FatalCall{*name, address, instructions_};
}

std::optional<DoubtfulBranch::Kind> PathReviewer::doubt_about(uint64_t address, uint64_t size) const {
  const Module* const module = space_.module_at(address);
  const SharedImage image = module != nullptr && space_.relies_on_image(address) ? space_.image_of(*module) : nullptr;
  if (!image) return std::nullopt;
  for (const pe::DynamicSite& site : image->sites_within(address - module->base, size)) {
    if (site.kind == pe::SiteKind::kOverride) return DoubtfulBranch::Kind::kOverride;
    if (site.kind != pe::SiteKind::kImport && is_kernel_address(address)) return DoubtfulBranch::Kind::kRetpoline;
  }
  return std::nullopt;
}

}  // namespace etwlens::ipt
