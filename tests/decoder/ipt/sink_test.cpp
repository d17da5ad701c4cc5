#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/parallel.h"
#include "decoder/ipt/paths/steps.h"
#include "decoder/writers/pt_recorder.h"
#include "tests/decoder/ipt/random_program.h"
#include "tests/support/errors.h"

// What a sink hears, with any number of threads and whatever the cache holds.
namespace etwlens::ipt {
namespace {

// Such as "0>5 | interrupt 5 | @100 7>?": steps, halts and gaps, with the times at which steps began.
class Transcript final : public StepSink {
 public:
  Transcript(Bytes trace, BlockCache& cache, const FlowOptions& options = {}) {
    Progress progress;
    summary = decode_flow(trace, cache, *this, progress, options);
  }

  std::string text;
  std::string untimed_text;
  std::vector<Nanos> times;  // the different ones
  FlowSummary summary;

 private:
  static std::string place(std::optional<uint64_t> address) { return address ? fmt::format("{:x}", *address) : "?"; }

  void write(const std::string& words) {
    text += words;
    untimed_text += words;
  }

  void on_step(const Step& step) override {
    if (step.time && (times.empty() || times.back() != *step.time)) {
      times.push_back(*step.time);
      text += fmt::format("@{} ", *step.time);
    }
    write(fmt::format("{:x}>{} ", step.block->address, place(step.to)));
  }
  void after_halt(const Halt& halt) override {
    constexpr std::array kNames = {"interrupt", "abort", "pause", "end"};
    write(fmt::format("{} {} ", kNames.at(static_cast<size_t>(halt.reason)), place(halt.address)));
  }
  void after_gap(const Gap& gap) override { write(fmt::format("gap {} ", place(gap.address))); }
};

// 0: jz 0; 2: nop; 3: nop; 4: jmp rax
Transcript transcribe(Bytes trace, const FlowOptions& options = {}) {
  const AddressSpace code = flat_code({0x74, 0xFE, 0x90, 0x90, 0xFF, 0xE0}, 0);
  BlockCache cache(code);
  return {trace, cache, options};
}

// The TSC runs at 1 GHz and the crystal at 25 MHz, so an MTC comes every 320 ns. The core runs at 2 GHz.
writers::PtWriter timed_start(uint16_t crystal_ticks) {
  writers::PtWriter trace;
  trace.psb().tsc(5010).tma(crystal_ticks, 10).cbr(20).mode(Mode::k64Bit).fup(0).psbend();
  return trace;
}

RandomRun mutated_run(uint32_t seed) {
  std::mt19937 random(seed);
  RandomRun run = run_random_program(seed % 16, 2500);
  ByteBuffer& victim = seed % 2 == 0 ? run.trace : run.code;
  for (uint32_t change = 0; change < seed % 7; ++change)
    victim[random() % victim.size()] = static_cast<uint8_t>(random());
  if (seed % 5 == 0) run.code.resize(run.code.size() * 15 / 16);
  return run;
}

class CountedCode final : public CodeSource {
 public:
  explicit CountedCode(const ByteBuffer& code) : code_(flat_code(code, RandomRun::kBase)) {}

  size_t read(uint64_t address, MutableBytes into) const override {
    ++reads;
    return code_.read(address, into);
  }

  mutable size_t reads = 0;

 private:
  AddressSpace code_;
};

}  // namespace

TEST_CASE("steps tell where each block led, and halts where the flow stood") {
  writers::PtWriter trace;
  trace.sync(0).tnt("TN").fup(3).tip(4).tip(2).transaction_abort().fup(4).tip(3).disable();
  trace.enable(0).tnt("N").overflow().fup(4).tip(3);
  CHECK(transcribe(trace.take()).text == "0>0 0>2 2>3 interrupt 3 4>2 2>4 abort 4 3>? pause ? 0>2 gap 2 4>3 end 3 ");
}

TEST_CASE("CYCs count at the core's speed, and a branch has the time of its packet") {
  const ByteBuffer trace = timed_start(0).cyc(20).tnt("TN").cyc(100).tip(4).cbr(10).cyc(100).tip(4).cyc(7).take();
  const Transcript timed = transcribe(trace, {.clock = ClockRates{1'000'000'000, 3}});
  CHECK(timed.text == "@0 0>0 @10 0>2 2>4 @60 4>4 end 4 ");
  CHECK(timed.summary.end_time == 167);
  CHECK(transcribe(trace).times.empty());
}

TEST_CASE("MTCs count from the TMA, across their wrap, at the rate that two TSCs show") {
  writers::PtWriter trace = timed_start(0xFFF4);
  trace.mtc(0xFF).tnt("T").mtc(0).tnt("T").mtc(3).tnt("TT");
  trace.psb().tsc(5000 + 38 * 40 + 3).tma(0x1A, 3).mode(Mode::k64Bit).fup(0).psbend().tnt("T");
  const ByteBuffer bytes = trace.take();
  const Transcript timed = transcribe(bytes, {.clock = ClockRates{1'000'000'000, 3}});
  CHECK(timed.times == std::vector<Nanos>{0, 150, 470, 1430, 1513});
  CHECK_FALSE(timed.summary.time_is_estimated);
  CHECK(transcribe(bytes, {.clock = ClockRates{1'000'000'000}}).times == timed.times);
}

TEST_CASE("time is estimated if nothing shows the crystal's rate, and never falls") {
  const ByteBuffer trace = timed_start(0).mtc(1).tnt("T").tsc(7).tnt("T").mtc(2).mtc(5).tnt("TT").take();
  const Transcript timed = transcribe(trace, {.clock = ClockRates{1'000'000'000, 3}});
  CHECK(timed.times == std::vector<Nanos>{0, 323, 1323});
  CHECK(timed.summary.time_is_estimated);
}

TEST_CASE("the clocks of a trace with CYCs are measured from it alone") {
  writers::PtRecorder recorder(0, {.core_ratio = 30});
  for (int turn = 1; turn <= 100; ++turn) {
    recorder.spend(3000);
    recorder.conditional(true);
    if (turn == 50) recorder.sync(0);
  }
  const Transcript timed = transcribe(recorder.finish(0), {.clock = ClockRates()});
  REQUIRE(timed.times.size() == 100);
  for (size_t turn = 0; turn < 100; ++turn) CHECK(timed.times[turn] == 1000 * turn);
  CHECK_FALSE(timed.summary.time_is_estimated);
}

// Asking for times turns the table of runs off, if the trace has any.
TEST_CASE("a run at a time and a block at a time give the same, also for damaged traces and code") {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    RandomRun run = mutated_run(seed);
    run.trace.insert(run.trace.begin() + 16, {0x59, 0});
    const AddressSpace code = flat_code(run.code, RandomRun::kBase);
    BlockCache cache(code);
    Transcript slow(run.trace, cache, {.clock = ClockRates()});
    slow.summary.end_time.reset();
    slow.summary.time_is_estimated = false;
    for (int pass = 0; pass < 2; ++pass) {
      const Transcript fast(run.trace, cache);
      REQUIRE(fast.text == slow.untimed_text);
      REQUIRE(fast.summary == slow.summary);
    }
  }
}

TEST_CASE("segments on all threads give what one thread gives, also for damaged traces and code") {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const RandomRun run = mutated_run(seed);
    const AddressSpace code = flat_code(run.code, RandomRun::kBase);
    BlockCache cache(code);
    const std::optional<ClockRates> clock = seed % 3 == 0 ? std::optional(ClockRates()) : std::nullopt;
    const Transcript all(run.trace, cache, {.clock = clock, .segment_bytes = 1});
    const Transcript one(run.trace, cache, {.clock = clock, .max_threads = 1, .segment_bytes = 1});
    REQUIRE(all.text == one.text);
    REQUIRE(all.summary == one.summary);
    if (seed % 2 != 0 || seed % 7 == 0) REQUIRE(Transcript(run.trace, cache, {.clock = clock}).text == one.text);
  }
}

TEST_CASE("a sink that throws ends a decode on all threads") {
  struct Refusing final : PathSink {
    void on_halt(const Halt& /*halt*/) override { throw Error(ErrorCode::kTooLarge, "Too much.", "Ask for less."); }
  } sink;
  const RandomRun run = run_random_program(3, 20'000);
  const AddressSpace code = flat_code(run.code, RandomRun::kBase);
  BlockCache cache(code);
  Progress progress;
  CHECK(testing::error_from([&] { decode_flow(run.trace, cache, sink, progress, {.segment_bytes = 1}); }).code() ==
        ErrorCode::kTooLarge);
}

TEST_CASE("a path with more runs than their table holds decodes whole") {
  constexpr size_t kBranches = 70'000;
  ByteBuffer code;
  writers::PtRecorder recorder(0, {});
  for (size_t branch = 0; branch < kBranches; ++branch) {
    code.insert(code.end(), {0x74, 0x00});
    recorder.conditional(branch % 3 == 0);
  }
  const Decoded decoded = decode(recorder.finish(code.size()), flat_code(code, 0));
  CHECK(decoded.path.size() == kBranches);
  CHECK(decoded.path.back() == code.size() - 2);
  CHECK(decoded.summary.gaps.empty());
}

TEST_CASE("threads that share a cold cache each get the whole path") {
  const RandomRun run = run_random_program(4, 5000);
  const AddressSpace code = flat_code(run.code, RandomRun::kBase);
  BlockCache cache(code);
  std::vector<Path> paths(8);
  parallel_for(paths.size(), [&](size_t index, size_t /*worker*/) { paths[index] = decode(run.trace, cache).path; });
  CHECK(paths == std::vector(paths.size(), run.path));
}

TEST_CASE("a pool's store saves reading the code again, and does not remember code as missing") {
  const RandomRun run = run_random_program(5, 3000);
  BlockPool pool;
  const auto decode_pooled = [&](const CountedCode& code) {
    BlockCache cache(code, pool.store_for("key"));
    return decode(run.trace, cache);
  };
  CHECK(decode_pooled(CountedCode({run.code.begin(), run.code.begin() + 700})).summary.gap_count > 0);
  const CountedCode first(run.code);
  const CountedCode second(run.code);
  CHECK(decode_pooled(first).path == run.path);
  CHECK(decode_pooled(second).path == run.path);
  CHECK(second.reads < first.reads / 10);
}

TEST_CASE("a full pool drops the store that was used longest ago") {
  BlockPool pool(BlockStore().bytes() * 2);
  const std::shared_ptr<BlockStore> a = pool.store_for("a");
  const std::shared_ptr<BlockStore> b = pool.store_for("b");
  CHECK(pool.store_for("a") == a);
  pool.store_for("c");
  CHECK(pool.store_for("a") == a);
  CHECK(pool.store_for("b") != b);
}

}  // namespace etwlens::ipt
