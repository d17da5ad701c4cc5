#include "tests/support/service/fake_session.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/writers/etl_record.h"
#include "decoder/writers/kernel_events.h"

namespace etwlens::testing {
namespace {

using capture::HookId;
using etw::EventHeader;
using writers::OwnedEvent;

constexpr size_t kMaxEventBytes = 65'535;
constexpr size_t kMaxBurst = 2000;
constexpr unsigned kLateStackOdds = 8;
constexpr uint8_t kLostEventsOpcode = 32;
constexpr uint8_t kPoison = 0xDD;

struct Switch {
  HookId first;
  HookId last;
  uint32_t mask;
};

// Written apart from the product's tables, so that a mistake in one shows against the other. The first match counts.
constexpr auto kSwitches = std::to_array<Switch>({
    {0x010A, 0x010B, 0x100},      {0x010E, 0x010E, 0x100},      {0x010C, 0x010F, 0x400},
    {0x0122, 0x0135, 0x20000010}, {0x020A, 0x020F, 0x1000},     {0x0220, 0x0220, 0x2000},
    {0x0262, 0x0263, 0x20008000}, {0x0320, 0x0321, 0x8},        {0x0300, 0x03FF, 0x1},
    {0x0400, 0x0424, 0x200},      {0x044C, 0x044C, 0x2000000},  {0x0440, 0x0451, 0x4000000},
    {0x0524, 0x0525, 0x20000004}, {0x0532, 0x0532, 0x20000200}, {0x0530, 0x0534, 0x20002000},
    {0x0500, 0x05FF, 0x2},        {0x0600, 0x06FF, 0x10000},    {0x0800, 0x08FF, 0x10000},
    {0x0900, 0x09FF, 0x20000},    {0x0F2E, 0x0F2E, 0x20000002}, {0x0F2F, 0x0F2F, 0x20000400},
    {0x0F33, 0x0F34, 0x40000040}, {0x0F32, 0x0F32, 0x20004000}, {0x0F43, 0x0F43, 0x20004000},
    {0x0F42, 0x0F45, 0x20000080}, {0x1233, 0x1236, 0x80008000}, {0x123C, 0x123C, 0x44000000},
    {0x123D, 0x123E, 0x40200000}, {0x1239, 0x1240, 0x40008000}, {0x1400, 0x14FF, 0x4},
    {0x1A00, 0x1AFF, 0x100000},   {0x1B00, 0x1BFF, 0x200000},
});

template <typename T>
bool has(const std::vector<T>& values, uint32_t value) {
  return std::ranges::count(values, value) > 0;
}

size_t size_of(const Event& event) {
  return sizeof(EventHeader) + event.extended.size() + event.payload.size();
}

uint16_t flags_of(const Event& event) {
  uint16_t flags = EventHeader::kProcessorIndex;
  flags |= event.type.pointer_size == 4 ? EventHeader::kPointer32 : EventHeader::kPointer64;
  if (!event.extended.empty()) flags |= EventHeader::kHasExtendedItems;
  if (event.type.kind == EventKind::kWpp) return flags | EventHeader::kTraceMessage;
  return flags | (event.type.kind == EventKind::kClassic ? EventHeader::kClassic : event.type.flags);
}

}  // namespace

std::optional<HookId> fake_hook_of(const Guid& event_class, uint8_t opcode) {
  const auto& groups = providers::kByKernelGroup;
  const auto group = static_cast<size_t>(std::ranges::find(groups, event_class) - groups.begin());
  if (group == groups.size()) return std::nullopt;
  return static_cast<HookId>(group << 8 | opcode);
}

uint32_t fake_mask_of(HookId hook) {
  for (const Switch& row : kSwitches) {
    if (row.first <= hook && hook <= row.last) return row.mask;
  }
  return 0;
}

bool FakeSession::Provider::admits(const Event& event) const {
  const uint64_t keyword = event.type.keyword;
  const bool keyword_fits =
      keyword == 0 || ((match_any == 0 || (keyword & match_any) != 0) && (keyword & match_all) == match_all);
  return keyword_fits && (level == 0 || event.type.level <= level) && (pids.empty() || has(pids, event.pid)) &&
         (event_ids.empty() || has(event_ids, event.type.id) == event_ids_are_kept);
}

bool FakeSession::is_heap() const {
  return properties.guid == providers::kHeap;
}

bool FakeSession::admits(const Event& event) const {
  const EventType& type = event.type;
  if (type.provider == providers::kHeap) return is_heap() && (has(heap_pids, 0) || has(heap_pids, event.pid));
  if (type.provider == providers::kProcessorTrace) return !ipt_triggers.empty();
  if (const std::optional<HookId> hook = fake_hook_of(type.provider, type.opcode)) {
    return is_system() && masks.has(fake_mask_of(*hook));
  }
  const auto provider = providers.find(type.provider);
  return provider != providers.end() && provider->second.admits(event);
}

void FakeSession::write(const OwnedEvent& event, const std::vector<uint64_t>& frames) {
  if (!admits(event)) return;
  const std::optional<HookId> hook = fake_hook_of(event.type.provider, event.type.opcode);
  if (!hook && !frames.empty() && providers.at(event.type.provider).stacks) {
    ByteWriter stack;
    stack.u64(0);
    for (const uint64_t frame : frames) stack.u64(frame);
    buffer(event.with_item(ExtendedType::kStack64, stack.view()));
    return;
  }
  buffer(event);
  if (hook && !frames.empty() && has(stacks, *hook)) {
    buffer(writers::stack_walk({event.raw_time, event.cpu}, {event.raw_time, event.pid, event.tid}, frames));
  }
}

bool FakeSession::has_room_for(const Event& event) const {
  return buffered_bytes + size_of(event) <= size_t{properties.maximum_buffers} * properties.buffer_kb * 1024;
}

void FakeSession::buffer(const OwnedEvent& event) {
  const size_t largest = std::min(kMaxEventBytes, size_t{properties.buffer_kb} * 1024 - sizeof(etl::BufferHeader));
  const bool fits = size_of(event) <= largest && has_room_for(event);
  if (!fits) ++properties.events_lost;
  if (!fits && !buffered.empty() && buffered.back().type.provider == etw::kLostEvents) return;
  buffered.push_back(fits ? event : writers::classic_event({}, etw::kLostEvents, kLostEventsOpcode, 2, {}));
  buffered_bytes += size_of(buffered.back());
}

std::vector<OwnedEvent> FakeSession::take_burst(std::mt19937& random) {
  if (buffered.empty()) return std::exchange(late_stacks, {});
  std::vector<OwnedEvent> burst;
  for (size_t left = 1 + random() % kMaxBurst; left > 0 && !buffered.empty(); --left) {
    OwnedEvent event = std::move(buffered.front());
    buffered.pop_front();
    buffered_bytes -= size_of(event);
    if (event.type.provider == providers::kStackWalk && random() % kLateStackOdds == 0) {
      late_stacks.push_back(std::move(event));
      continue;
    }
    const bool is_tie = !burst.empty() && burst.back().raw_time == event.raw_time && burst.back().cpu != event.cpu;
    burst.insert(burst.end() - (is_tie && random() % 2 == 0 ? 1 : 0), std::move(event));
  }
  return burst;
}

void RecordPlayer::play(const Event& event, etw::RecordHandler& handler) {
  memory_.assign(event.payload.begin(), event.payload.end());
  memory_.insert(memory_.end(), event.extended.begin(), event.extended.end());
  items_.clear();
  ExtendedItemReader items(Bytes(memory_).subspan(event.payload.size()));
  while (const std::optional<ExtendedItem> item = items.next()) {
    items_.push_back({.type = static_cast<uint16_t>(item->type),
                      .size = static_cast<uint16_t>(item->data.size()),
                      .data = item->data.data()});
  }
  EventHeader header = writers::event_header_of(event);
  header.flags = flags_of(event);
  handler.on_record({.header = header,
                     .processor = event.cpu,
                     .extended_count = static_cast<uint16_t>(items_.size()),
                     .payload_size = static_cast<uint16_t>(event.payload.size()),
                     .extended = items_.data(),
                     .payload = memory_.data()});
  std::fill(memory_.begin(), memory_.end(), kPoison);
  std::fill(items_.begin(), items_.end(), etw::ExtendedData{.size = 0xFFFF});
}

}  // namespace etwlens::testing
