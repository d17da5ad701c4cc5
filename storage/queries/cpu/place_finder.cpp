#include "storage/queries/cpu/place_finder.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxRecentRegions = 1 << 14;
constexpr size_t kMaxRecentPlaces = 1 << 19;
constexpr size_t kFramesPerRecentPlace = 8;
constexpr unsigned kModuleAlignmentBits = 16;

template <typename Number>
void sort_distinct(std::vector<Number>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  numbers.shrink_to_fit();
}

uint32_t image_and_kind_of(const CpuPlace& place) {
  return 2 * place.image + (place.address_kind == AddressKind::kReturn ? 1 : 0);
}

}  // namespace

void require_profile_limit(size_t count, size_t limit, std::string_view what) {
  if (count <= limit) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The profile has more than {} {}.", limit, what),
              "Ask for a shorter range, or for one process with pid.");
}

uint32_t CpuPlaceFinder::Space::epoch_at(Nanos ts) const {
  return first_epoch + static_cast<uint32_t>(std::ranges::upper_bound(epochs, ts) - epochs.begin());
}

const CpuPlaceFinder::Space& CpuPlaceFinder::space_of(const Process* process) {
  const auto [entry, is_new] = spaces_.try_emplace(process, Space{.process = process, .first_epoch = epoch_count_});
  Space& space = entry->second;
  if (!is_new) return space;
  const auto add_modules_of = [&](std::optional<ProcessId> owner) {
    for (const Module& module : std::ranges::equal_range(modules_.all(), owner, {}, &Module::process)) {
      space.epochs.insert(space.epochs.end(), {module.mapped.from, module.mapped.to});
      space.edges.insert(space.edges.end(), {module.base, module.base + module.size});
    }
  };
  add_modules_of(std::nullopt);
  if (process != nullptr) add_modules_of(process->id);
  sort_distinct(space.epochs);
  sort_distinct(space.edges);
  epoch_count_ += static_cast<uint32_t>(space.epochs.size() + 1);
  return space;
}

void CpuPlaceFinder::expect(size_t frames) {
  const size_t slots = std::bit_ceil(frames / kFramesPerRecentPlace);
  recent_regions_.resize(std::min(slots, kMaxRecentRegions));
  recent_places_.resize(std::min(slots, kMaxRecentPlaces));
}

void CpuPlaceFinder::label_code(const Space& space, Nanos ts, std::span<const uint64_t> addresses,
                                std::span<cpu::Label> labels) {
  const uint32_t epoch = space.epoch_at(ts);
  stack_.resize(addresses.size());
  for (size_t depth = 0; depth < addresses.size(); ++depth) {
    const uint64_t address = addresses[depth];
    const uint32_t hash = cpu::Numbering<2>::hash_of({address >> kModuleAlignmentBits, epoch});
    Region& region = recent_regions_[hash & (recent_regions_.size() - 1)];
    if (region.epoch != epoch || address < region.first || address > region.last) {
      region = find_region(space, ts, address);
    }
    stack_[depth] = {address, region.module, region.image, CpuPlace::Kind::kCode, kind_in_stack(addresses, depth)};
  }
  // A loop of its own, without a branch on what it reads, so that the misses of the processor's cache overlap.
  for (size_t depth = 0; depth < addresses.size(); ++depth) {
    const RecentPlace wanted{stack_[depth].offset(), image_and_kind_of(stack_[depth])};
    const RecentPlace& recent = slot_of(wanted);
    const uint64_t difference = (recent.offset ^ wanted.offset) | (recent.image_and_kind ^ wanted.image_and_kind);
    labels[depth] = recent.label | (static_cast<cpu::Label>(difference != 0) * cpu::kNoLabel);
  }
  for (size_t depth = 0; depth < addresses.size(); ++depth) {
    if (labels[depth] != cpu::kNoLabel) continue;
    labels[depth] = label_of(stack_[depth]);
    const RecentPlace found{stack_[depth].offset(), image_and_kind_of(stack_[depth]), labels[depth]};
    slot_of(found) = found;
  }
}

cpu::Label CpuPlaceFinder::label_of(const CpuPlace& place) {
  const auto [number, is_new] =
      numbers_.number_of({static_cast<uint64_t>(place.kind) << 32 | image_and_kind_of(place), place.offset()});
  if (is_new) {
    places_.push_back(place);
    require_profile_limit(places_.size(), kMaxProfilePlaces, "distinct addresses");
  }
  return number;
}

CpuPlaceFinder::Region CpuPlaceFinder::find_region(const Space& space, Nanos ts, uint64_t address) {
  const Module* const module = modules_.at(space.process, address, ts);
  const auto next = std::ranges::upper_bound(space.edges, address);
  return {.first = next != space.edges.begin() ? *(next - 1) : 0,
          .last = next != space.edges.end() ? *next - 1 : UINT64_MAX,
          .module = module,
          .epoch = space.epoch_at(ts),
          .image = image_number(module, space.process)};
}

CpuPlaceFinder::RecentPlace& CpuPlaceFinder::slot_of(const RecentPlace& place) {
  const uint32_t hash = cpu::Numbering<1>::hash_of({place.offset ^ uint64_t{place.image_and_kind} << 32});
  return recent_places_[hash & (recent_places_.size() - 1)];
}

uint32_t CpuPlaceFinder::image_number(const Module* module, const Process* process) {
  const auto number_of = [this](const std::string& build) {
    return image_of_build_.try_emplace(build, static_cast<uint32_t>(image_of_build_.size())).first->second;
  };
  if (module == nullptr) return number_of(std::to_string(process != nullptr ? static_cast<int64_t>(process->id) : -1));
  const auto [known, is_new] = image_of_module_.try_emplace(module);
  if (is_new) {
    known->second =
        number_of(fmt::format("{}/{}/{}/{}", to_lower_ascii(module->name), module->size, module->key, module->pdb_key));
  }
  return known->second;
}

}  // namespace etwlens::storage
