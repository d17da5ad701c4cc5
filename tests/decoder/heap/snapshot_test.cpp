#include <map>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/heap/diff.h"
#include "decoder/heap/stream_layout.h"
#include "decoder/heap/stream_parser.h"
#include "decoder/writers/heap_writer.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::heap {
namespace {

using testing::contains;
using testing::error_from;
using writers::HeapBlock;
using writers::HeapStack;
using writers::write_heap_stream;
using Frames = std::vector<uint64_t>;

Snapshot snapshot_of(const std::vector<HeapStack>& stacks, const std::vector<HeapBlock>& blocks,
                     const std::vector<Module>& modules = {{"app.exe", 0x400000, 0x10000}}) {
  Snapshot snapshot = parse_stream(write_heap_stream(stacks, {{.handle = 0x1000, .blocks = blocks}}).bytes);
  snapshot.modules = modules;
  return snapshot;
}

constexpr size_t kMaxStackDepth = 192;  // that ntdll records

Frames frames_of(const Snapshot& snapshot, StackIndex stack) {
  return {snapshot.stacks.frames(stack).begin(), snapshot.stacks.frames(stack).end()};
}

std::map<Frames, int64_t> growth_by_frames(const Snapshot& base, const Snapshot& target) {
  std::map<Frames, int64_t> growth;
  for (const DiffRow& row : diff(base, target).rows) {
    growth[frames_of(row.is_in_target() ? target : base, row.stack)] += row.delta().bytes;
  }
  return growth;
}

struct RandomProcess {
  explicit RandomProcess(std::mt19937& random) : heaps(1 + random() % 3) {
    for (uint64_t id = 1; id <= 12; ++id) {
      stacks.push_back({id * 16, Frames(1 + random() % (id == 1 ? kMaxStackDepth : 3))});
      for (uint64_t& frame : stacks.back().frames) frame = 0x401000 + random() % 3;
    }
    for (writers::HeapContent& heap : heaps) {
      heap = {random(), random(), random(), std::vector<HeapBlock>(random() % 40)};
      for (HeapBlock& block : heap.blocks) block = {random(), random() % 5000, random() % 14 * 16};
    }
  }

  std::vector<HeapStack> stacks;
  std::vector<writers::HeapContent> heaps;
};

void check_same(const Snapshot& snapshot, const RandomProcess& process) {
  REQUIRE(snapshot.heaps.size() == process.heaps.size());
  for (size_t index = 0; index < process.heaps.size(); ++index) {
    const Heap& heap = snapshot.heaps[index];
    const writers::HeapContent& written = process.heaps[index];
    CHECK(std::tie(heap.handle, heap.committed, heap.reserved) ==
          std::tie(written.handle, written.committed, written.reserved));
    const auto same = [&](const Block& block, const HeapBlock& want) {
      const size_t number = want.stack_id / 16;
      const bool is_listed = number >= 1 && number <= process.stacks.size();
      return block.address() == want.address && block.size() == want.size &&
             (is_listed ? frames_of(snapshot, block.stack()) == process.stacks[number - 1].frames
                        : block.stack() == (number == 0 ? kNoStack : kUnknownStack));
    };
    CHECK(std::equal(heap.blocks.begin(), heap.blocks.end(), written.blocks.begin(), written.blocks.end(), same));
  }
}

TEST_CASE("heap streams of each version and width read back as written") {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const RandomProcess process(random);
    for (const auto& [width, version] : {std::pair<uint8_t, uint16_t>{8, 1}, {4, 1}, {8, 2}}) {
      const ByteBuffer stream = write_heap_stream(process.stacks, process.heaps, width, version).bytes;
      CHECK(looks_like_stream(stream));
      const Snapshot snapshot = parse_stream(stream);
      CHECK(snapshot.flaw == "");
      check_same(snapshot, process);
    }
  }
}

TEST_CASE("an unknown stream version is recognised, and refused by name") {
  const ByteBuffer third = write_heap_stream({{16, {1}}}, {{}}, 8, 3).bytes;
  CHECK(looks_like_stream(third));
  CHECK(contains(error_from([&] { parse_stream(third); }).detail(), "table version 3"));
  const ByteBuffer narrow = write_heap_stream({{16, {1}}}, {{}}, 4, 2).bytes;
  CHECK(contains(error_from([&] { parse_stream(narrow); }).detail(), "version 2 with 4-byte pointers"));

  writers::HeapStream later = write_heap_stream({}, {{}});
  later.bytes[later.table_size] = 3;
  CHECK(contains(error_from([&] { parse_stream(later.bytes); }).detail(), "heap header version 3"));
}

TEST_CASE("text and zeros do not look like a heap stream") {
  CHECK_FALSE(looks_like_stream(as_bytes("hello, world, and hello again")));
  CHECK_FALSE(looks_like_stream(ByteBuffer(64)));
  CHECK_FALSE(looks_like_stream({}));
}

TEST_CASE("a heap stream that is cut anywhere has a flaw, and only whole blocks") {
  const writers::HeapStream whole = write_heap_stream({{16, Frames(9, 7)}}, {{.blocks = {{8, 100, 16}, {9, 10, 0}}}});
  const size_t blocks_start = whole.table_size + 32;
  for (size_t size = 0; size < whole.bytes.size(); ++size) {
    const Snapshot snapshot = parse_stream(Bytes(whole.bytes).first(size));
    CHECK(contains(snapshot.flaw, "cut short"));
    CHECK(snapshot.total().bytes == (size >= blocks_start + 24 ? 100 : 0) + (size >= blocks_start + 48 ? 10 : 0));
  }
}

TEST_CASE("a block of an impossible size ends the stream with a flaw") {
  const Snapshot snapshot = snapshot_of({}, {{8, Block::kMaxSize}, {16, ~uint64_t{0}}});
  CHECK(contains(snapshot.flaw, "impossible size"));
  CHECK(snapshot.total() == Usage{1, Block::kMaxSize});
}

TEST_CASE("a mutated heap stream is refused, or its stacks still add up to its blocks") {
  std::mt19937 random(2);
  const RandomProcess process(random);
  const ByteBuffer whole = write_heap_stream(process.stacks, process.heaps).bytes;
  for (int round = 0; round < 500; ++round) {
    ByteBuffer stream = whole;
    for (int count = 0; count < 3; ++count) stream[random() % stream.size()] = static_cast<uint8_t>(random());
    try {
      const Snapshot snapshot = parse_stream(stream);
      Usage sum;
      for (const Heap& heap : snapshot.heaps) {
        for (const Block& block : heap.blocks) sum += {1, static_cast<int64_t>(block.size())};
      }
      CHECK(snapshot.total() == sum);
    } catch (const Error& error) {
      CHECK(contains(error.detail(), "version"));
    }
  }
}

TEST_CASE("a heap diff goes by frames, not by Windows' stack ids") {
  const Snapshot base = snapshot_of({{16, {1, 2}}, {32, {1, 3}}}, {{8, 512, 16}, {9, 40, 32}});
  const Snapshot target =
      snapshot_of({{16, {1, 4}}, {48, {1, 3}}, {64, {1, 3}}}, {{8, 512, 16}, {9, 40, 48}, {10, 2, 64}});
  CHECK(growth_by_frames(base, target) == std::map<Frames, int64_t>{{{1, 2}, -512}, {{1, 3}, 2}, {{1, 4}, 512}});
}

TEST_CASE("blocks with no stack and with an unknown one have rows of their own") {
  const Diff change = diff(snapshot_of({}, {{8, 100, 0}}), snapshot_of({}, {{9, 30, 0x99}}));
  REQUIRE(change.rows.size() == 2);
  CHECK(change.rows[0].stack == kUnknownStack);
  CHECK(change.rows[0].delta() == Usage{1, 30});
  CHECK(change.rows[1].stack == kNoStack);
  CHECK(change.rows[1].delta() == Usage{-1, -100});
  CHECK(change.warnings.empty());
}

TEST_CASE("across runs, stacks match by module and offset") {
  const Snapshot base = snapshot_of({{16, {0x400010, 0x77}}}, {{8, 100, 16}});
  Snapshot target = snapshot_of({{16, {0x900010, 0x77}}}, {{8, 150, 16}}, {{"APP.EXE", 0x900000, 0x10000}});
  CHECK(growth_by_frames(base, target) == std::map<Frames, int64_t>{{{0x900010, 0x77}, 50}});
  CHECK(diff(base, target).warnings.empty());

  target.modules[0].size = 0x20000;
  CHECK(contains(diff(base, target).warnings.at(0), "different builds of app.exe"));
}

TEST_CASE("another module at the same address is another stack") {
  const Snapshot base = snapshot_of({{16, {0x400010}}}, {{8, 100, 16}});
  const Snapshot target = snapshot_of({{16, {0x400010}}}, {{8, 100, 16}}, {{"other.dll", 0x400000, 0x10000}});
  CHECK(diff(base, target).rows.size() == 2);
}

TEST_CASE("a snapshot without modules is matched by address, with a warning") {
  const Diff change =
      diff(snapshot_of({{16, {0x400010}}}, {{8, 100, 16}}), snapshot_of({{16, {0x400010}}}, {{8, 100, 16}}, {}));
  CHECK(change.rows.empty());
  CHECK(contains(change.warnings.at(0), "by address"));
}

TEST_CASE("the rows of any heap diff fall, and add up to the totals") {
  std::mt19937 random(3);
  for (int round = 0; round < 50; ++round) {
    const RandomProcess before(random);
    const RandomProcess after(random);
    const Snapshot base = parse_stream(write_heap_stream(before.stacks, before.heaps).bytes);
    const Snapshot target = parse_stream(write_heap_stream(after.stacks, after.heaps, 4).bytes);
    Usage sum;
    int64_t previous = INT64_MAX;
    for (const DiffRow& row : diff(base, target).rows) {
      CHECK(row.delta().bytes <= std::exchange(previous, row.delta().bytes));
      sum += row.delta();
    }
    CHECK(sum == target.total() - base.total());
  }
}

TEST_CASE("the streams that ntdll wrote give their known totals") {
  const std::vector<Usage> totals = {{739, 124134}, {1338, 221639}, {1578, 213355}, {2328, 349811}};
  std::vector<Snapshot> series;
  for (const Usage& total : totals) {
    const auto stream = testing::shared_data(fmt::format("heap/emu17134-snap{}.bin", series.size() + 1));
    if (!stream) return;
    CHECK(looks_like_stream(*stream));
    series.push_back(parse_stream(*stream));
    CHECK(series.back().total() == total);
    CHECK(series.back().flaw == "");
    CHECK(series.back().heaps.size() == (series.size() <= 2 ? 3 : 2));
  }
  const Diff change = diff(series.front(), series.back());
  CHECK(change.rows.at(0).delta().bytes == 80664);
  CHECK(change.rows.at(2).delta() == Usage{1200, 57600});
  CHECK(frames_of(series.back(), change.rows[2].stack).at(2) == 0x7ff6a1202011);
}

TEST_CASE("a stack id that ntdll reused names two stacks") {
  const auto first = testing::shared_data("heap/emu17134-idreuse1.bin");
  const auto second = testing::shared_data("heap/emu17134-idreuse2.bin");
  if (!first || !second) return;
  CHECK(growth_by_frames(parse_stream(*first), parse_stream(*second)) ==
        std::map<Frames, int64_t>{{{0x7ffb33a16f2b, 0x7ff6a1207111}, -512}, {{0x7ffb33a16f2b, 0x7ff6a1207011}, 512}});
}

}  // namespace
}  // namespace etwlens::heap
