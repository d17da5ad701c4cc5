#include "decoder/heap/replay.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/error.h"
#include "decoder/events/providers.h"
#include "decoder/heap/address_ranges.h"
#include "decoder/heap/tally.h"

namespace etwlens::heap {
namespace {

constexpr uint8_t kAlloc = 33;
constexpr uint8_t kRealloc = 34;
constexpr uint8_t kDestroy = 35;
constexpr uint8_t kFree = 36;
constexpr uint8_t kVirtualAlloc = 98;
constexpr uint8_t kVirtualFree = 99;

constexpr uint32_t kMemCommit = 0x1000;
constexpr uint32_t kMemReserve = 0x2000;
constexpr uint32_t kMemDecommit = 0x4000;
constexpr uint32_t kMemRelease = 0x8000;

// A payload of pointers and then 32-bit words.
class Payload {
 public:
  // A 32-bit process may log into a 64-bit trace, so a length that fits one width exactly outranks the header.
  Payload(const Event& event, size_t pointers, size_t words) : cursor_(event.payload, "An allocation event") {
    const auto length = [&](size_t width) { return pointers * width + words * sizeof(uint32_t); };
    const size_t size = event.payload.size();
    width_ = event.type.pointer_size == 4 ? 4 : 8;
    if (size == length(4)) width_ = 4;
    if (size == length(8)) width_ = 8;
    is_whole_ = size >= length(width_);
  }

  bool is_whole() const { return is_whole_; }
  uint64_t pointer() { return cursor_.pointer(width_); }
  uint32_t word() { return cursor_.u32(); }

 private:
  ByteCursor cursor_;
  size_t width_ = 0;
  bool is_whole_ = false;
};

class HeapEventReplay final : public Replay {
  struct Allocation {
    uint64_t size = 0;
    int64_t event = 0;
  };

  bool apply(const Event& event, int64_t id) override {
    switch (event.type.opcode) {
      case kAlloc: return allocate(Payload(event, 3, 1), id);
      case kRealloc: return reallocate(Payload(event, 5, 1), id);
      case kFree: return release(Payload(event, 2, 1));
      default: return destroy(Payload(event, 1, 0));
    }
  }

  bool allocate(Payload payload, int64_t id) {
    if (!payload.is_whole()) return false;
    const uint64_t heap = payload.pointer();
    const uint64_t size = payload.pointer();
    return put(heap, payload.pointer(), {size, id});
  }

  // A block that moves has had its own Free by now, and on the NT heap its own Alloc too. The old address is left
  // alone, because another thread may have been given it since.
  bool reallocate(Payload payload, int64_t id) {
    if (!payload.is_whole()) return false;
    const uint64_t heap = payload.pointer();
    const uint64_t address = payload.pointer();
    payload.pointer();
    return put(heap, address, {payload.pointer(), id});
  }

  // A block from before the trace is unknown, and that is no fault.
  bool release(Payload payload) {
    if (!payload.is_whole()) return false;
    const auto heap = heaps_.find(payload.pointer());
    if (heap != heaps_.end()) count_ -= heap->second.erase(payload.pointer());
    return true;
  }

  // No Free is logged for the heap's blocks.
  bool destroy(Payload payload) {
    if (!payload.is_whole()) return false;
    if (const auto heap = heaps_.extract(payload.pointer())) count_ -= heap.mapped().size();
    return true;
  }

  bool put(uint64_t heap, uint64_t address, Allocation allocation) {
    if (address == 0) return true;  // the call failed
    if (allocation.size > Block::kMaxSize) return false;
    if (heaps_[heap].insert_or_assign(address, allocation).second) ++count_;
    return true;
  }

  size_t live_count() const override { return std::max(count_, heaps_.size()); }

  std::vector<Live> list(Snapshot& snapshot) const override {
    snapshot.source = Source::kHeapEvents;
    std::vector<Live> live;
    live.reserve(count_);
    for (const auto& [handle, blocks] : heaps_) {
      for (const auto& [address, block] : blocks)
        live.push_back({block.event, snapshot.heaps.size(), address, block.size});
      snapshot.heaps.push_back({.handle = handle});
    }
    return live;
  }

  std::map<uint64_t, std::unordered_map<uint64_t, Allocation>> heaps_;
  size_t count_ = 0;
};

// Each committed range is a block. Pages that are committed again stay with the call that first committed them.
class VirtualAllocReplay final : public Replay {
  bool apply(const Event& event, int64_t id) override {
    Payload payload(event, 2, 2);
    if (!payload.is_whole()) return false;
    const uint64_t begin = payload.pointer();
    const uint64_t size = payload.pointer();
    payload.word();  // the process, by which the events were chosen
    const uint32_t flags = payload.word();
    if (size > UINT64_MAX - begin) return false;
    if (event.type.opcode == kVirtualFree) {
      release(begin, size != 0 ? begin + size : end_of_region(begin), flags);
      return true;
    }
    if ((flags & kMemCommit) != 0) {
      if (size > Block::kMaxSize) return false;
      committed_.fill(begin, begin + size, id);
    }
    if ((flags & (kMemCommit | kMemReserve)) != 0) reserved_.fill(begin, begin + size, id);
    return true;
  }

  void release(uint64_t begin, uint64_t end, uint32_t flags) {
    if ((flags & (kMemDecommit | kMemRelease)) != 0) committed_.erase(begin, end);
    if ((flags & kMemRelease) != 0) reserved_.erase(begin, end);
  }

  // A size of zero frees the whole region that begins there.
  uint64_t end_of_region(uint64_t begin) const {
    const auto region = reserved_.by_begin().find(begin);
    return region != reserved_.by_begin().end() ? region->second.end : begin;
  }

  size_t live_count() const override { return std::max(committed_.by_begin().size(), reserved_.by_begin().size()); }

  std::vector<Live> list(Snapshot& snapshot) const override {
    snapshot.source = Source::kVirtualAlloc;
    snapshot.heaps.push_back({.committed = committed_.bytes(), .reserved = reserved_.bytes()});
    std::vector<Live> live;
    for (const auto& [begin, range] : committed_.by_begin())
      live.push_back({range.origin, 0, begin, range.end - begin});
    return live;
  }

  AddressRanges committed_;
  AddressRanges reserved_;
};

}  // namespace

std::unique_ptr<Replay> Replay::of(Source source) {
  if (source == Source::kVirtualAlloc) return std::make_unique<VirtualAllocReplay>();
  return std::make_unique<HeapEventReplay>();
}

bool Replay::reads(Source source, const EventType& type) {
  if (source == Source::kVirtualAlloc) {
    return type.provider == providers::kPageFault && (type.opcode == kVirtualAlloc || type.opcode == kVirtualFree);
  }
  return type.provider == providers::kHeap && type.opcode >= kAlloc && type.opcode <= kFree;
}

void Replay::add(const Event& event, int64_t id) {
  if (!apply(event, id)) ++malformed_;
  if (live_count() > kMaxReplayedBlocks) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The process has more than {} live blocks.", kMaxReplayedBlocks),
                "Choose an earlier moment, or take heap snapshots instead of recording each allocation.");
  }
}

Snapshot Replay::snapshot(const StackOf& stack_of) const {
  Snapshot snapshot;
  std::vector<Live> live = list(snapshot);
  std::ranges::sort(live, {}, [](const Live& block) { return std::pair(block.event, block.address); });
  Tally tally(snapshot);
  for (const Live& block : live) {
    const StackIndex stack = stack_of(block.event, snapshot.stacks);
    tally.add(stack, 1, block.size);
    snapshot.heaps[block.heap].blocks.emplace_back(block.address, block.size, stack);
  }
  if (malformed_ != 0) snapshot.flaw = fmt::format("{} of its events could not be read.", malformed_);
  return snapshot;
}

}  // namespace etwlens::heap
