#include <utility>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/heap/assembly.h"
#include "decoder/heap/replay.h"
#include "decoder/heap/stream_layout.h"
#include "decoder/heap/stream_parser.h"
#include "decoder/writers/heap_writer.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/sample_events.h"
#include "tests/fuzz/snapshots.h"
#include "tests/fuzz/target.h"

// Each part of the input is a raw stream, or else an event: its id or opcode as a byte, and its payload.
namespace etwlens::fuzz {
namespace {

constexpr uint8_t kHeapAllocOpcode = 33;
constexpr uint8_t kHeapFreeOpcode = 36;
constexpr uint8_t kVirtualAllocOpcode = 98;
constexpr uint8_t kVirtualFreeOpcode = 99;

writers::OwnedEvent heap_event_from(Bytes part) {
  ByteCursor in(part, "The input");
  const uint8_t kind = in.u8();
  const Bytes rest = in.rest();
  const ByteBuffer payload(rest.begin(), rest.end());
  if (kind >= heap::kChunkEvent) {
    return writers::manifest_event({}, providers::kHeapSnapshot, kind, heap::kEventVersion, payload);
  }
  return writers::classic_event({}, kind >= kVirtualAllocOpcode ? providers::kPageFault : providers::kHeap, kind, 2,
                                payload);
}

void add_assembled(const Events& all, std::vector<heap::Snapshot>& snapshots) {
  heap::Assembler assembler;
  for (int64_t id = 0; id < std::ssize(all); ++id) assembler.add(all[id], {id, id});
  for (const heap::Assembly& assembly : assembler.assemble()) {
    ByteWriter stream;
    for (const int64_t id : assembly.chunks) stream.bytes(heap::chunk_bytes(all.at(id)).value());
    require(stream.size() == assembly.size, "a snapshot has the size of its chunks");
    attempt([&] { snapshots.push_back(heap::parse_stream(stream.view())); });
  }
}

void add_replayed(const Events& all, heap::Source source, std::vector<heap::Snapshot>& snapshots) {
  const auto stack_of = [](int64_t id, heap::StackTable& stacks) {
    return stacks.add(std::vector<uint64_t>(id % 3, 0x1000));
  };
  const std::unique_ptr<heap::Replay> replay = heap::Replay::of(source);
  for (int64_t id = 0; id < std::ssize(all); ++id) {
    if (!heap::Replay::reads(source, all[id].type)) continue;
    replay->add(all[id], id);
    snapshots.push_back(replay->snapshot(stack_of));
  }
}

void run_heap(Bytes input) {
  std::vector<heap::Snapshot> snapshots;
  Events all;
  for (const ByteBuffer& part : split_parts(input, 1)) {
    if (heap::looks_like_stream(part)) {
      snapshots.push_back(heap::parse_stream(part));
    } else {
      all.push_back(heap_event_from(part));
    }
  }
  add_assembled(all, snapshots);
  add_replayed(all, heap::Source::kHeapEvents, snapshots);
  add_replayed(all, heap::Source::kVirtualAlloc, snapshots);
  examine_snapshots(snapshots);
}

// Stack 1 gains a block with each step, and stack 2 has one that moves.
writers::HeapStream leaking_stream(uint64_t step, uint8_t pointer_size, uint16_t version) {
  writers::HeapContent content{0x1'0000, 0x1000 * step, 0x8000, {{0x2'0000 + step * 0x40, 0x30, 2}}};
  for (uint64_t block = 0; block < step; ++block) content.blocks.push_back({0x1'0000 + block * 0x100, 0x80, 1});
  return writers::write_heap_stream({{1, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, {2, {9}}}, {content}, pointer_size, version);
}

Seeds heap_seeds() {
  Seeds seeds;
  for (const auto& [pointer_size, version] : {std::pair<uint8_t, uint16_t>{8, 1}, {4, 1}, {8, 2}}) {
    std::vector<ByteBuffer> streams;
    for (uint64_t step = 1; step <= 5; ++step) streams.push_back(leaking_stream(step, pointer_size, version).bytes);
    seeds.insert(seeds.end(), {streams.front(), join_parts(streams)});
  }
  std::vector<ByteBuffer> chunks;
  for (uint32_t instance = 1; instance <= 2; ++instance) {
    for (const Event& event : snapshot_events(leaking_stream(instance, 8, 1), {.instance = instance})) {
      chunks.push_back(ByteWriter().u8(static_cast<uint8_t>(event.type.id)).bytes(event.payload).take());
    }
  }
  const auto block = [](uint64_t address) {
    return ByteWriter().u8(kHeapAllocOpcode).u64(1).u64(16).u64(address).u32(0).take();
  };
  const auto pages = [](uint8_t opcode, uint64_t address, uint64_t size, uint32_t flags) {
    return ByteWriter().u8(opcode).u64(address).u64(size).u32(40).u32(flags).take();
  };
  seeds.insert(
      seeds.end(),
      {join_parts(chunks),
       join_parts({block(0x100), block(0x200), ByteWriter().u8(kHeapFreeOpcode).u64(1).u64(0x100).u32(0).take()}),
       join_parts({pages(kVirtualAllocOpcode, 0x1'0000, 0x8000, 0x3000),
                   pages(kVirtualFreeOpcode, 0x1'2000, 0x1000, 0x4000),
                   pages(kVirtualFreeOpcode, 0x1'0000, 0x8000, 0x8000)})});
  return seeds;
}

}  // namespace

const Target kHeapTarget = {"heap", heap_seeds, run_heap};

}  // namespace etwlens::fuzz
