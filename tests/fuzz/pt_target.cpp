#include <utility>

#include "decoder/ipt/code/address_space.h"
#include "decoder/ipt/code/touched_modules.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/ipt/packets/packet_listing.h"
#include "decoder/ipt/paths/call_rows.h"
#include "decoder/ipt/paths/gap_report.h"
#include "decoder/ipt/paths/listing.h"
#include "decoder/ipt/paths/path_diff.h"
#include "decoder/writers/pt_writer.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/decoder/ipt/random_program.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"

// The input is a trace, bare or with an event's header, and the code that it ran.
namespace etwlens::fuzz {
namespace {

constexpr uint64_t kTracedBase = ipt::RandomRun::kBase;
constexpr ipt::Window kListed = {.first = 3, .count = 16};

// Keeps a hash in place of the path.
struct HashedPath final : ipt::PathSink {
  void on_blocks(std::span<const ipt::Block* const> blocks) override {
    for (const ipt::Block* block : blocks) {
      require(block->count > 0, "no block is empty");
      instructions += block->count;
      hash = (hash + block->address + block->count) * 31;
    }
  }
  void on_time(Nanos now) override { require(std::exchange(time, now) <= now, "time only rises"); }

  uint64_t instructions = 0;
  uint64_t hash = 0;
  Nanos time = 0;
};

void read_packets(Bytes trace, const ipt::AddressSpace& space) {
  const Progress progress;
  ipt::count_packets(trace, progress);
  touched_modules(trace, space, progress);
  size_t end = 0;
  list_packets(trace, kListed, progress, [&](const ipt::ListedPacket& listed) {
    require(listed.offset >= std::exchange(end, listed.offset + listed.size) && end <= trace.size(),
            "packets follow one another within the trace");
    require_text(describe(listed.packet));
  });
}

void follow_path(Bytes trace, const ipt::AddressSpace& space, ipt::BlockCache& cache) {
  Progress progress;
  HashedPath cold;
  const ipt::FlowSummary summary = decode_flow(trace, cache, cold, progress, {.max_threads = 1});
  require(summary.instructions == cold.instructions, "the summary counts the path");
  require_texts(warnings_about(trace, summary));
  if (!summary.gaps.empty()) require_text(report_gap(summary.gaps.back(), space).detail);

  HashedPath warm;
  require(decode_flow(trace, cache, warm, progress, {.max_threads = 1}) == summary && warm.hash == cold.hash,
          "a warm cache gives the same path");
  HashedPath timed;
  decode_flow(trace, cache, timed, progress, {.clock = ipt::ClockRates{}, .max_threads = 1});
  require(timed.hash == cold.hash, "asking for times gives the same path");

  ipt::InstructionLister lister(kListed, [&](const auto& listed) { require_text(disassemble(space, listed)); });
  decode_flow(trace, cache, lister, progress, {.max_threads = 1, .segment_bytes = 1});
}

void compare_calls(Bytes trace, ipt::BlockCache& cache) {
  constexpr ipt::Window kCompared = {.count = 2000};
  Progress progress;
  ipt::CodeOwners owners([](uint64_t address) { return ipt::CodeOwner{kTracedBase, 1, address & ~uint64_t{0x7F}}; });
  ipt::ComparedPathBuilder builder(owners, kCompared);
  decode_flow(trace, cache, builder, progress, {.max_threads = 1});
  const ipt::ComparedPath path = std::move(builder).take();
  require(call_rows(path.tree, {.repeats = true}).size() <= path.tree.size(), "folding adds no calls");
  require(compare_paths(path, path, align_at_end(path, path)).differences.empty(), "a path is like itself");
}

void run_pt(Bytes input) {
  const std::vector<ByteBuffer> parts = split_parts(input, 2);
  const std::optional<ipt::Payload> payload = ipt::Payload::parse(parts[0]);
  const ByteBuffer trace = payload ? payload->unwrap() : parts[0];
  ipt::AddressSpace space;
  if (!parts[1].empty()) space = ipt::flat_code(parts[1], kTracedBase);
  ipt::BlockCache cache(space);
  insist([&] {
    read_packets(trace, space);
    follow_path(trace, space, cache);
    compare_calls(trace, cache);
  });
}

Seeds pt_seeds() {
  Seeds seeds;
  for (uint32_t seed = 0; seed < 8; ++seed) {
    const ipt::RandomRun run = ipt::run_random_program(seed, 200);
    seeds.push_back(join_parts({run.trace, run.code}));
  }
  // A conditional branch back to the start, a call through rax and a return.
  const ByteBuffer code = {0x74, 0xFE, 0xFF, 0xD0, 0xC3};
  writers::PtWriter out;
  out.psb().tsc(1000).tma(1, 2).cbr(30).mode(ipt::Mode::k64Bit).fup(kTracedBase).psbend().mtc(1).cyc(40).tnt("TTN");
  out.tip(kTracedBase + 4).tnt("T").overflow().fup(kTracedBase).transaction_begin().fup(kTracedBase).tnt("TTTTTTTN");
  const ByteBuffer trace = out.mtc(2).tsc(9000).tma(9, 1).disable().mode(ipt::Mode::k32Bit).enable(0x1000).take();
  const ipt::Payload payload{.pid = 4, .tid = 8, .position = static_cast<uint32_t>(trace.size()), .ring = trace};
  seeds.insert(seeds.end(), {join_parts({trace, code}), join_parts({payload.serialize(), code})});
  return seeds;
}

}  // namespace

const Target kPtTarget = {"pt", pt_seeds, run_pt};

}  // namespace etwlens::fuzz
