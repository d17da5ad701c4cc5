#include "storage/queries/cpu/profile_builder.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/chunks/stack_links.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxRecentPlaces = 1 << 17;
constexpr size_t kMaxProfilePartBytes = 4 * kMaxProfileFrames;
// Some builds begin a sample's stack inside the timer's interrupt handler, this many frames deep at most.
constexpr size_t kMaxHandlerFrames = 8;

void require_profile_limit(size_t count, size_t limit, std::string_view what) {
  if (count <= limit) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The profile has more than {} {}.", limit, what),
              "Ask for a shorter range, or for one process with pid.");
}

void add_epochs(const ModuleTimeline& modules, std::optional<ProcessId> space, std::vector<Nanos>& epochs) {
  for (const Module& module : std::ranges::equal_range(modules.all(), space, {}, &Module::process)) {
    epochs.insert(epochs.end(), {module.mapped.from, module.mapped.to});
  }
}

// Makes the sampled instruction the innermost frame, which it usually is already.
void begin_at_sample(std::vector<uint64_t>& addresses, uint64_t sampled) {
  const auto searched = addresses.begin() + static_cast<ptrdiff_t>(std::min(addresses.size(), kMaxHandlerFrames));
  const auto found = std::find(addresses.begin(), searched, sampled);
  if (found == searched) {
    addresses.insert(addresses.begin(), sampled);
  } else {
    addresses.erase(addresses.begin(), found);
  }
}

}  // namespace

CpuProfileBuilder::CpuProfileBuilder(TraceReader& reader) : reader_(reader) {}

void CpuProfileBuilder::add(const Occurrence& occurrence, cpu::Weight weight) {
  const uint32_t thread = thread_number(occurrence.owner);
  const auto& [epochs, first_epoch] = *space_of_thread_[thread];
  const uint32_t epoch =
      first_epoch + static_cast<uint32_t>(std::ranges::upper_bound(epochs, occurrence.ts) - epochs.begin());
  const auto [number, is_new] = stack_numbers_.number_of(
      {uint64_t{thread} << 32 | epoch, occurrence.stack ? static_cast<uint64_t>(occurrence.stack->id()) : 0,
       occurrence.sampled_address.value_or(0), occurrence.wait_reason ? *occurrence.wait_reason : UINT64_MAX});
  if (!is_new) {
    pending_[number].weight += weight;
    return;
  }
  require_profile_limit(number + size_t{1}, kMaxProfileStacks, "distinct stacks");
  pending_.push_back({.weight = weight,
                      .ts = occurrence.ts,
                      .sampled_address = occurrence.sampled_address,
                      .thread = thread,
                      .epoch = epoch,
                      .first_part = static_cast<uint32_t>(parts_of_stacks_.size()),
                      .wait_reason = occurrence.wait_reason});
  if (!occurrence.stack) return;
  for (const uint64_t part : occurrence.stack->parts) {
    const auto entry = part_numbers_.number_of({part});
    if (entry.is_new) parts_.emplace_back(part, entry.number);
    parts_of_stacks_.push_back(entry.number);
    ++pending_.back().part_count;
  }
  require_profile_limit(parts_of_stacks_.size(), kMaxProfileFrames, "frames");
}

CpuProfile CpuProfileBuilder::finish() && {
  stack_numbers_ = {};
  part_numbers_ = {};
  read_parts();
  recent_places_.resize(std::bit_ceil(std::min(part_bytes_.size() + pending_.size(), kMaxRecentPlaces)));
  std::vector<cpu::Label>& labels = profile_.stacks.labels;
  std::vector<uint64_t> addresses;
  profile_.stacks.stacks.reserve(pending_.size());
  for (const auto& [epoch, index] : pending_by_epoch()) {
    reader_.progress().check();
    const Pending& stack = pending_[index];
    read_addresses(stack, addresses);
    const size_t first = labels.size();
    require_profile_limit(first + addresses.size(), kMaxProfileFrames, "frames");
    if (stack.wait_reason)
      labels.push_back(label_of({.value = *stack.wait_reason, .kind = CpuPlace::Kind::kWaitReason}));
    for (size_t depth = 0; depth < addresses.size(); ++depth) {
      labels.push_back(code_label(stack, addresses[depth], kind_in_stack(addresses, depth)));
    }
    labels.push_back(label_of({.value = stack.thread, .kind = CpuPlace::Kind::kThread}));
    profile_.stacks.stacks.push_back(
        {static_cast<uint32_t>(first), static_cast<uint32_t>(labels.size() - first), stack.weight});
  }
  profile_.stacks.label_count = profile_.places.size();
  profile_.image_count = image_of_build_.size();
  return std::move(profile_);
}

uint32_t CpuProfileBuilder::thread_number(const CpuOwner& owner) {
  const auto [number, is_new] = thread_numbers_.number_of(
      {owner.tid, std::bit_cast<uintptr_t>(owner.thread), std::bit_cast<uintptr_t>(owner.process)});
  if (is_new) {
    profile_.threads.push_back(owner);
    space_of_thread_.push_back(&space_of(owner.process));
  }
  return number;
}

CpuProfileBuilder::Space& CpuProfileBuilder::space_of(const Process* process) {
  const std::optional<ProcessId> id = process != nullptr ? std::optional(process->id) : std::nullopt;
  const auto [entry, is_new] = spaces_.try_emplace(id);
  Space& space = entry->second;
  if (!is_new) return space;
  add_epochs(reader_.index().modules, std::nullopt, space.epochs);
  if (id) add_epochs(reader_.index().modules, id, space.epochs);
  std::ranges::sort(space.epochs);
  space.epochs.erase(std::ranges::unique(space.epochs).begin(), space.epochs.end());
  space.epochs.shrink_to_fit();
  space.first_epoch = epoch_count_;
  epoch_count_ += static_cast<uint32_t>(space.epochs.size() + 1);
  return space;
}

// One process's addresses fit in the processor's cache, where those of all would not.
std::vector<std::pair<uint32_t, uint32_t>> CpuProfileBuilder::pending_by_epoch() const {
  std::vector<std::pair<uint32_t, uint32_t>> order;
  order.reserve(pending_.size());
  for (const Pending& stack : pending_) order.emplace_back(stack.epoch, static_cast<uint32_t>(order.size()));
  std::ranges::sort(order);
  return order;
}

// In the file's order, which takes one pass over its pages.
void CpuProfileBuilder::read_parts() {
  std::ranges::sort(parts_);
  std::vector<uint64_t> ids(parts_.size());
  std::ranges::transform(parts_, ids.begin(), &std::pair<uint64_t, uint32_t>::first);
  part_extents_.resize(parts_.size());
  size_t index = 0;
  reader_.stacks().read_parts(ids, [&](Bytes encoded) {
    reader_.progress().check();
    require_profile_limit(part_bytes_.size() + encoded.size(), kMaxProfilePartBytes, "bytes of frames");
    part_extents_[parts_[index++].second] = {static_cast<uint32_t>(part_bytes_.size()),
                                             static_cast<uint32_t>(encoded.size())};
    part_bytes_.insert(part_bytes_.end(), encoded.begin(), encoded.end());
  });
}

void CpuProfileBuilder::read_addresses(const Pending& stack, std::vector<uint64_t>& addresses) const {
  addresses.clear();
  for (const uint32_t part : std::span(parts_of_stacks_).subspan(stack.first_part, stack.part_count)) {
    const auto [offset, size] = part_extents_[part];
    decode_frames(Bytes(part_bytes_).subspan(offset, size), addresses);
    require_profile_limit(addresses.size(), kMaxProfileFrames, "frames");
  }
  if (stack.sampled_address) begin_at_sample(addresses, *stack.sampled_address);
}

cpu::Label CpuProfileBuilder::code_label(const Pending& stack, uint64_t address, AddressKind kind) {
  const uint32_t epoch_and_kind = 2 * stack.epoch + (kind == AddressKind::kReturn ? 1 : 0);
  const uint32_t hash = cpu::Numbering<2>::hash_of({address, epoch_and_kind});
  RecentPlace& recent = recent_places_[hash & (recent_places_.size() - 1)];
  if (recent.address == address && recent.epoch_and_kind == epoch_and_kind && recent.label != cpu::kNoLabel)
    return recent.label;
  const Process* const process = profile_.threads[stack.thread].process;
  const Module* const module = reader_.index().modules.at(process, address, stack.ts);
  recent = {address, epoch_and_kind,
            label_of({address, module, image_number(module, process), CpuPlace::Kind::kCode, kind})};
  return recent.label;
}

cpu::Label CpuProfileBuilder::label_of(const CpuPlace& place) {
  const uint64_t kinds = static_cast<uint64_t>(place.kind) << 8 | static_cast<uint64_t>(place.address_kind);
  const auto [number, is_new] = place_numbers_.number_of({kinds << 32 | place.image, place.offset()});
  if (is_new) {
    profile_.places.push_back(place);
    require_profile_limit(profile_.places.size(), kMaxProfilePlaces, "distinct addresses");
  }
  return number;
}

uint32_t CpuProfileBuilder::image_number(const Module* module, const Process* process) {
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
