#include <doctest/doctest.h>

#include "decoder/ipt/paths/gap_report.h"
#include "decoder/ipt/paths/listing.h"
#include "decoder/writers/pt_writer.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/support/errors.h"

// Code lies at address 0, so that a path reads as offsets into it.
namespace etwlens::ipt {
namespace {

using writers::PtWriter;

constexpr uint8_t kNop = 0x90;
constexpr uint8_t kRet = 0xC3;
constexpr uint8_t kInt3 = 0xCC;
constexpr uint8_t kJz = 0x74;
constexpr uint8_t kJmp = 0xEB;
constexpr uint8_t kCall = 0xE8;
constexpr uint64_t kNowhere = 0x9000;

ByteBuffer nops() {
  return {kNop, kNop, kNop, kNop, kInt3};
}

// 0: call 6; 5: int3; 6: ret
ByteBuffer one_call() {
  return {kCall, 1, 0, 0, 0, kInt3, kRet};
}

// 0: jz 0; 2: jmp rax; 4: jz 4; 6: jz 0; 8: int3
ByteBuffer loops() {
  return {kJz, 0xFE, 0xFF, 0xE0, kJz, 0xFE, kJz, 0xF8, kInt3};
}

PtWriter start() {
  PtWriter trace;
  trace.sync(0);
  return trace;
}

Decoded run(const ByteBuffer& code, PtWriter& trace) {
  return decode(trace.take(), flat_code(code, 0));
}

Path whole_path(const ByteBuffer& code, PtWriter& trace) {
  const Decoded decoded = run(code, trace);
  CHECK(decoded.summary.gaps.empty());
  CHECK(decoded.summary.instructions == decoded.path.size());
  return decoded.path;
}

bool has_only_gap(const Decoded& decoded, GapReason reason, std::optional<uint64_t> address) {
  const std::vector<Gap>& gaps = decoded.summary.gaps;
  return gaps.size() == 1 && gaps[0].reason == reason && gaps[0].address == address;
}

}  // namespace

TEST_CASE("two conditional jumps in a row take a bit each") {
  CHECK(whole_path({kJz, 0, kJz, 1, kNop, kInt3}, start().tnt("NT").disable()) == Path{0, 2, 5});
}

TEST_CASE("a return is compressed if a bit is waiting, and otherwise takes a TIP") {
  CHECK(whole_path(one_call(), start().tnt("T").disable()) == Path{0, 6, 5});
  CHECK(run(one_call(), start().tnt("T").disable()).summary.returns_checked == 1);
  CHECK(whole_path(one_call(), start().tip(0).tnt("T").disable()) == Path{0, 6, 0, 6, 5});
}

TEST_CASE("a return that is not taken, or has no call, fails") {
  const Decoded not_taken = run(one_call(), start().tnt("N").disable());
  CHECK(has_only_gap(not_taken, GapReason::kFailedReturn, 6));
  CHECK(not_taken.summary.returns_failed == 1);
  CHECK(has_only_gap(run({kRet}, start().tnt("T")), GapReason::kFailedReturn, 0));
}

TEST_CASE("a call to the next instruction is not on the return stack") {
  // 0: call 6; 5: int3; 6: call 11; 11: ret
  CHECK(whole_path({kCall, 1, 0, 0, 0, kInt3, kCall, 0, 0, 0, 0, kRet}, start().tnt("T").disable()) ==
        Path{0, 6, 11, 5});
}

TEST_CASE("the uncompressed return of a retpoline pops its call") {
  // 0: call 6; 5: int3; 6: call 12; 11: nop; 12: ret; 13: ret
  const ByteBuffer code = {kCall, 1, 0, 0, 0, kInt3, kCall, 1, 0, 0, 0, kNop, kRet, kRet};
  CHECK(whole_path(code, start().tip(13).tnt("T").disable()) == Path{0, 6, 12, 13, 5});
}

TEST_CASE("a deferred TIP follows the bits from both sides of its branch") {
  CHECK(whole_path(loops(), start().tnt("NTNN").tip(4).disable()) == Path{0, 2, 4, 4, 6, 8});
}

TEST_CASE("the FUP of a PSB is a position, before or after its MODE") {
  CHECK(whole_path(nops(), start().psb().fup(2).mode(Mode::k64Bit).psbend().disable()) == Path{0, 1, 2, 3, 4});
  CHECK(whole_path({0x48, kInt3}, PtWriter().psb().fup(0).mode(Mode::k32Bit).psbend().disable()) == Path{0, 1});
}

TEST_CASE("a PSB that gives an address just before tracing goes on is tolerated") {
  CHECK(whole_path(nops(), PtWriter().sync(3).enable(2).disable()) == Path{2, 3, 4});
}

TEST_CASE("a PSB without its end costs only its own stretch") {
  const Decoded decoded = run(nops(), PtWriter().psb().fup(0).tnt("T").tip(1).sync(3).disable());
  CHECK(has_only_gap(decoded, GapReason::kBadPacket, std::nullopt));
  CHECK(decoded.path == Path{3, 4});
}

TEST_CASE("an interrupt splits a block alike in a cold and a warm cache") {
  const AddressSpace code = flat_code(nops(), 0);
  BlockCache cache(code);
  const ByteBuffer trace = start().fup(2).tip(4).tip(2).tip(0).disable().take();
  const Path expected = {0, 1, 4, 2, 3, 4, 0, 1, 2, 3, 4};
  CHECK(decode(trace, cache).path == expected);
  CHECK(decode(trace, cache).path == expected);
}

TEST_CASE("an interrupt may come before the first instruction, even one without code") {
  CHECK(whole_path(nops(), start().fup(0).disable().enable(kNowhere).fup(kNowhere).tip(4).disable()) == Path{4});
}

TEST_CASE("a FUP that belongs to another packet is no interrupt") {
  const std::vector<ByteBuffer> owners = {{0x99, 0x21}, {0x99, 0x20},          {0x02, 0x92, 1, 2, 3, 4}, {0x02, 0xE2},
                                          {0x99, 0x05}, {0x02, 0x13, 0x82, 0}, {0xD9, 0x80, 1}};
  for (const ByteBuffer& owner : owners) {
    CHECK(whole_path(nops(), start().raw(owner).fup(1).tip(3).disable()) == Path{0, 1, 2, 3, 4, 3, 4});
  }
}

TEST_CASE("an aborted transaction is an asynchronous transfer") {
  CHECK(whole_path(nops(), start().raw({0x99, 0x21}).fup(0).raw({0x99, 0x22}).fup(2).tip(4).disable()) ==
        Path{0, 1, 4});
}

TEST_CASE("a direct branch out of a filter range ends at the address given") {
  CHECK(whole_path({kNop, kJmp, 0x10}, start().disable(0x13)) == Path{0, 1});
  CHECK(whole_path({kJz, 0x10}, start().disable(0x12)) == Path{0});
  CHECK(whole_path(nops(), start().disable(2)) == Path{0, 1});
}

TEST_CASE("without an address, tracing ends at the next branch that needs it or at a write to CR3") {
  CHECK(whole_path({kJmp, 0, 0x0F, 0x05, kNop}, start().disable()) == Path{0, 2});
  CHECK(whole_path({kNop, 0x0F, 0x22, 0xD8, kInt3}, start().disable()) == Path{0, 1});
}

TEST_CASE("a direct branch that may have left an address filter unannounced is told") {
  // 0: jmp 2; 2: ret; 3: jmp 5; 5: syscall
  const ByteBuffer code = {kJmp, 0, kRet, kJmp, 0, 0x0F, 0x05};
  const FlowSummary at_return = run(code, start().disable()).summary;
  CHECK(at_return.unsure_stops == 1);
  CHECK(testing::contains(warnings_about({}, at_return).at(0), "SKL014"));
  CHECK(run(code, start().tip(2).disable()).summary.unsure_stops == 0);
  // A system call ends tracing without any filter, so it is in doubt only if another stop shows one.
  CHECK(run(code, start().tip(3).disable()).summary.unsure_stops == 0);
  CHECK(run(code, start().disable(kNowhere).enable(3).disable()).summary.unsure_stops == 1);
}

TEST_CASE("a TIP.PGD without an address does not mean the last one") {
  CHECK(whole_path(loops(), PtWriter().sync({}).enable(4).tnt("T").disable().enable(8).disable()) == Path{4, 4, 8});
}

TEST_CASE("calls are remembered while tracing is paused") {
  // 0: call 6; 5: int3; 6: syscall; 8: ret
  const ByteBuffer code = {kCall, 1, 0, 0, 0, kInt3, 0x0F, 0x05, kRet};
  CHECK(whole_path(code, start().disable().enable(8).tnt("T").disable()) == Path{0, 6, 8, 5});
}

TEST_CASE("a call returns across two switches of mode") {
  // 32-bit 0: call 7; 5: dec eax; 6: int3; 7: retf; 64-bit 8: retfq; 32-bit 10: ret
  const ByteBuffer code = {kCall, 2, 0, 0, 0, 0x48, kInt3, 0xCB, 0x48, 0xCB, kRet};
  PtWriter trace;
  trace.sync(0, Mode::k32Bit).mode(Mode::k64Bit).tip(8).mode(Mode::k32Bit).tip(10).tnt("T").disable();
  CHECK(whole_path(code, trace) == Path{0, 7, 8, 10, 5, 6});
}

TEST_CASE("an overflow is a gap from the last proven branch to the next address") {
  const Decoded tracing = run(loops(), start().tnt("TN").overflow().fup(2).tip(8).disable());
  CHECK(has_only_gap(tracing, GapReason::kOverflow, 2));
  CHECK(tracing.path == Path{0, 0, 2, 8});
  CHECK(tracing.summary.gaps[0].instruction == 2);

  const Decoded deferred_tip_lost = run(loops(), start().tnt("NTT").overflow().enable(8).disable());
  CHECK(has_only_gap(deferred_tip_lost, GapReason::kOverflow, 2));
  CHECK(deferred_tip_lost.path == Path{0, 8});
}

TEST_CASE("an overflow may cut a CYC short, and may be followed by a TIP instead of a FUP") {
  const Decoded cut = run(loops(), start().tnt("T").raw({0xF7}).overflow().fup(8).disable().raw(ByteBuffer(16)));
  CHECK(has_only_gap(cut, GapReason::kOverflow, 0));
  CHECK(cut.path == Path{0, 8});
  CHECK(run(loops(), start().tnt("NTT").overflow().tip(8).disable()).path == Path{0, 8});
}

TEST_CASE("the FUP of another packet ends a gap, but not a pause") {
  CHECK(run(loops(), PtWriter().sync(kNowhere).tnt("TN").transaction_begin().fup(8).disable()).path == Path{8});
  CHECK(whole_path(nops(), PtWriter().sync({}).mode(Mode::k32Bit).fup(0).transaction_begin().fup(1)).empty());
}

TEST_CASE("32-bit addresses wrap, and the same bytes are other code in 64-bit mode") {
  const ByteBuffer code = {0x48, kJmp, 0xFB};  // to 2 bytes before 0
  CHECK(has_only_gap(run(code, PtWriter().sync(0, Mode::k32Bit).disable()), GapReason::kMissingCode, 0xFFFFFFFE));
  PtWriter both;
  both.sync(0, Mode::k32Bit).tip(0).mode(Mode::k64Bit).tip(0).tip(0).disable();
  CHECK(whole_path({0x48, kInt3}, both) == Path{0, 1, 0, 1, 0, 0});
}

TEST_CASE("a trace without a PSB is joined at its first whole address, and marked unsure") {
  constexpr uint64_t kKernel = 0xFFFFF80000000000;
  const ByteBuffer trace = PtWriter().raw({0x05, 0x2D, 0x34, 0x12}).tip(kKernel + 3).disable().take();
  const Decoded decoded = decode(trace, flat_code(nops(), kKernel));
  CHECK(decoded.path == Path{kKernel + 3, kKernel + 4});
  CHECK(decoded.summary.unsure);
  CHECK(decoded.summary.skipped_bytes == 1);
  CHECK(decoded.summary.gaps.empty());
}

TEST_CASE("a trace without a closing packet stops at its last proven branch") {
  const Decoded decoded = run({kJz, 0, kNop, kInt3}, start().tnt("T").raw({0x2D, 0x00}));
  CHECK(decoded.path == Path{0});
  CHECK(decoded.summary.open_end == 2);
  CHECK(decoded.summary.gaps.empty());
}

TEST_CASE("a jump cycle is left after one round, and decoding recovers") {
  const Decoded decoded = run({kNop, kJmp, 0, kJmp, 0xFC, kInt3}, start().tnt("T").sync(5).disable());
  CHECK(has_only_gap(decoded, GapReason::kEndlessLoop, 3));
  CHECK(decoded.path == Path{0, 1, 3, 1, 5});
}

TEST_CASE("wrong code is a gap that only a whole state ends") {
  const Decoded decoded = run(loops(), start().tip(4).tip(8).fup(4).tip(8).disable());
  CHECK(has_only_gap(decoded, GapReason::kMismatch, 0));
  CHECK(decoded.path == Path{8});
  CHECK(has_only_gap(run({kNop, 0x06}, start().disable()), GapReason::kInvalidInstruction, 1));
}

TEST_CASE("after missing code, a TIP with no bits before it resumes the path") {
  const Decoded decoded = run(loops(), start().tnt("N").tip(kNowhere).tip(kNowhere + 1).tip(8).disable());
  CHECK(has_only_gap(decoded, GapReason::kMissingCode, kNowhere));
  CHECK(decoded.path == Path{0, 2, 8});
}

TEST_CASE("after missing code, a TIP that may be deferred resumes the path only if one reading fits") {
  const auto lost = [] { return std::move(start().tnt("N").tip(kNowhere)); };
  CHECK(run(loops(), lost().tnt("TN").tip(8).fup(8).disable()).path == Path{0, 2});
  CHECK(run(loops(), lost().tnt("NTN").tip(6).fup(8).disable()).path == Path{0, 2, 6});
  CHECK(run(loops(), lost().tnt("TT").tip(4).tnt("NN").disable()).path == Path{0, 2});
}

TEST_CASE("a return to a call in a gap is unknown, not failed") {
  const Decoded decoded = run(one_call(), PtWriter().sync(kNowhere).tip(6).tnt("T").disable());
  REQUIRE(decoded.summary.gaps.size() == 2);
  CHECK(decoded.summary.gaps[1].reason == GapReason::kUnknownReturn);
  CHECK(decoded.summary.returns_failed == 0);
}

TEST_CASE("gaps past the limit are only counted") {
  PtWriter trace = start();
  for (size_t gap = 0; gap < kMaxListedGaps + 5; ++gap) trace.overflow().fup(0);
  const FlowSummary summary = run(nops(), trace).summary;
  CHECK(summary.gaps.size() == kMaxListedGaps);
  CHECK(summary.gap_count == kMaxListedGaps + 5);
}

TEST_CASE("a cancelled decode throws") {
  const AddressSpace code = flat_code(nops(), 0);
  BlockCache cache(code);
  PathSink sink;
  Progress progress;
  progress.cancel();
  CHECK(testing::error_from([&] { decode_flow(start().take(), cache, sink, progress); }).code() ==
        ErrorCode::kCancelled);
}

TEST_CASE("a page of instructions marks where the flow was diverted, and addresses come one a line") {
  const AddressSpace code = flat_code(nops(), 0);
  BlockCache cache(code);
  Progress progress;
  const ByteBuffer trace = start().fup(2).tip(3).disable().enable(4).disable().take();

  std::vector<std::string> page;
  InstructionLister lister({1, 4}, [&](const ListedInstruction& item) {
    page.push_back(std::string(item.entry ? entry_name(*item.entry) : "") + ":" + disassemble(code, item));
  });
  decode_flow(trace, cache, lister, progress);
  CHECK(page == std::vector<std::string>{":nop", "interrupt:nop", ":int3", "resume:int3"});

  std::string text;
  AddressWriter writer({}, [&](std::string_view part) { text += part; });
  decode_flow(trace, cache, writer, progress);
  writer.flush();
  CHECK(text == "0x0\n0x1\n0x3\n0x4\n0x4\n");
}

}  // namespace etwlens::ipt
