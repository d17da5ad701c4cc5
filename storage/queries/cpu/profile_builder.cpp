#include "storage/queries/cpu/profile_builder.h"

#include <algorithm>
#include <bit>

#include "storage/chunks/stack_links.h"

namespace etwlens::storage {
namespace {

constexpr size_t kArrivalsInBatch = 32;
constexpr size_t kPartBlockBytes = 1 << 20;
// Fewer than real frames take, so that the room for their labels is reserved once.
constexpr size_t kBytesPerEncodedFrame = 2;
constexpr size_t kMaxProfilePartUses = 4 * kMaxProfileStacks;
constexpr size_t kMaxProfilePartBytes = 4 * kMaxProfileFrames;
// Some builds begin a sample's stack inside the timer's interrupt handler, this many frames deep at most.
constexpr size_t kMaxHandlerFrames = 8;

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

CpuProfileBuilder::CpuProfileBuilder(TraceReader& reader) : reader_(reader), places_(reader.index().modules) {}

void CpuProfileBuilder::add(Occurrence occurrence, cpu::Weight weight) {
  const uint32_t thread = thread_number(occurrence.owner);
  const uint32_t epoch = space_of_thread_[thread]->epoch_at(occurrence.ts);
  const cpu::Numbering<4>::Key key = {
      uint64_t{thread} << 32 | epoch, occurrence.stack ? static_cast<uint64_t>(occurrence.stack->id()) : 0,
      occurrence.sampled_address.value_or(0), occurrence.wait_reason ? *occurrence.wait_reason : UINT64_MAX};
  arrivals_.push_back({std::move(occurrence), weight, thread, key});
  if (arrivals_.size() == kArrivalsInBatch) number_arrivals();
}

void CpuProfileBuilder::number_arrivals() {
  for (Arrival& arrival : arrivals_) arrival.guess = stack_numbers_.guess(arrival.key);
  for (const Arrival& arrival : arrivals_) {
    const uint32_t number =
        arrival.guess != cpu::Numbering<4>::kUnknown ? arrival.guess : stack_numbers_.number_of(arrival.key).number;
    if (number == pending_.size()) add_pending(arrival);
    pending_[number].weight += arrival.weight;
  }
  arrivals_.clear();
}

void CpuProfileBuilder::add_pending(const Arrival& arrival) {
  require_profile_limit(pending_.size() + 1, kMaxProfileStacks, "distinct stacks");
  const Occurrence& occurrence = arrival.occurrence;
  pending_.push_back({.ts = occurrence.ts,
                      .sampled_address = occurrence.sampled_address,
                      .thread = arrival.thread,
                      .first_part = static_cast<uint32_t>(part_uses_.size()),
                      .wait_reason = occurrence.wait_reason});
  if (!occurrence.stack) return;
  for (const uint64_t part : occurrence.stack->parts) {
    part_uses_.emplace_back(part, static_cast<uint32_t>(part_uses_.size()));
    ++pending_.back().part_count;
  }
  require_profile_limit(part_uses_.size(), kMaxProfilePartUses, "parts of stacks");
}

CpuProfile CpuProfileBuilder::finish() && {
  number_arrivals();
  stack_numbers_ = {};
  read_parts();
  size_t labels = 2 * pending_.size();
  for (const Bytes part : parts_) labels += part.size() / kBytesPerEncodedFrame;
  places_.expect(labels);
  profile_.stacks.labels.reserve(std::min(labels, kMaxProfileFrames));
  profile_.stacks.stacks.reserve(pending_.size());
  std::vector<uint64_t> addresses;
  for (const Pending& stack : pending_) {
    reader_.progress().check();
    read_addresses(stack, addresses);
    add_labels(stack, addresses);
  }
  profile_.places = places_.take_places();
  profile_.stacks.label_count = profile_.places.size();
  profile_.image_count = places_.image_count();
  return std::move(profile_);
}

uint32_t CpuProfileBuilder::thread_number(const CpuOwner& owner) {
  const auto [number, is_new] = thread_numbers_.number_of(
      {owner.tid, std::bit_cast<uintptr_t>(owner.thread), std::bit_cast<uintptr_t>(owner.process)});
  if (is_new) {
    profile_.threads.push_back(owner);
    space_of_thread_.push_back(&places_.space_of(owner.process));
  }
  return number;
}

// In the file's order, which takes one pass over its pages.
void CpuProfileBuilder::read_parts() {
  std::ranges::sort(part_uses_);
  std::vector<uint64_t> ids(part_uses_.size());
  std::ranges::transform(part_uses_, ids.begin(), &std::pair<uint64_t, uint32_t>::first);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  parts_.resize(part_uses_.size());
  auto use = part_uses_.begin();
  size_t bytes = 0;
  reader_.stacks().read_parts(ids, [&](Bytes encoded) {
    reader_.progress().check();
    require_profile_limit(bytes += encoded.size(), kMaxProfilePartBytes, "bytes of frames");
    const Bytes part = keep(encoded);
    for (const uint64_t id = use->first; use != part_uses_.end() && use->first == id; ++use) parts_[use->second] = part;
  });
}

Bytes CpuProfileBuilder::keep(Bytes encoded) {
  if (part_blocks_.empty() || part_blocks_.back().capacity() - part_blocks_.back().size() < encoded.size()) {
    part_blocks_.emplace_back().reserve(std::max(kPartBlockBytes, encoded.size()));
  }
  ByteBuffer& block = part_blocks_.back();
  block.insert(block.end(), encoded.begin(), encoded.end());
  return Bytes(block).last(encoded.size());
}

void CpuProfileBuilder::read_addresses(const Pending& stack, std::vector<uint64_t>& addresses) const {
  addresses.clear();
  for (const Bytes part : std::span(parts_).subspan(stack.first_part, stack.part_count)) {
    decode_frames(part, addresses);
    require_profile_limit(addresses.size(), kMaxProfileFrames, "frames");
  }
  if (stack.sampled_address) begin_at_sample(addresses, *stack.sampled_address);
}

void CpuProfileBuilder::add_labels(const Pending& stack, std::span<const uint64_t> addresses) {
  std::vector<cpu::Label>& labels = profile_.stacks.labels;
  const size_t first = labels.size();
  require_profile_limit(first + addresses.size(), kMaxProfileFrames, "frames");
  if (stack.wait_reason) {
    labels.push_back(places_.label_of({.value = *stack.wait_reason, .kind = CpuPlace::Kind::kWaitReason}));
  }
  labels.resize(labels.size() + addresses.size());
  places_.label_code(*space_of_thread_[stack.thread], stack.ts, addresses, std::span(labels).last(addresses.size()));
  labels.push_back(places_.label_of({.value = stack.thread, .kind = CpuPlace::Kind::kThread}));
  profile_.stacks.stacks.push_back(
      {static_cast<uint32_t>(first), static_cast<uint32_t>(labels.size() - first), stack.weight});
}

}  // namespace etwlens::storage
