#include <doctest/doctest.h>

#include "decoder/ipt/packets/trace_clock.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/support/shared_data.h"

namespace etwlens::ipt {

TEST_CASE("a hardware trace decodes whole without its only PSB") {
  const auto trace = testing::shared_data("pt/dr-hello-a.pt");
  const auto image = testing::shared_data("pt/dr-hello-a.bin");
  if (!trace || !image) return;
  PacketReader reader(*trace, find_start(*trace));
  for (PacketType type{}; type != PacketType::kPsbEnd;) type = reader.next().type;
  const Decoded decoded = decode(Bytes(*trace).subspan(reader.offset()), flat_code(*image, 0x401000));
  CHECK(decoded.summary.instructions == 59'234);
  CHECK(decoded.summary.unsure);
}

TEST_CASE("the clocks of a hardware trace are measured, and its MTCs lead up to its second TSC") {
  const auto trace = testing::shared_data("pt/dr-hello-c.pt");
  if (!trace) return;
  const size_t start = find_start(*trace);
  const TickLengths ticks = measure_ticks(*trace, start, {});
  CHECK(ticks.mtc_exponent == 3);
  CHECK(1e3 / ticks.crystal_ns == doctest::Approx(24).epsilon(0.001));
  CHECK(1e3 / ticks.tsc_ns == doctest::Approx(3000).epsilon(0.001));

  TraceClock clock(*trace, start, ticks);
  const size_t second_psb = find_psb(*trace, start + 1);
  const Nanos before = clock.time_at(second_psb).value();
  CHECK(clock.time_at(second_psb + 50).value() - before < 200);
}

TEST_CASE("the long made-up trace decodes without a gap") {
  const auto trace = testing::shared_data("ipt/bench/bench.pt");
  const auto image = testing::shared_data("ipt/bench/bench.exe");
  if (!trace || !image) return;
  AddressSpace code;
  code.place("bench.exe", pe_image(*image), 0xFFFFF80566000000);
  BlockCache cache(code);
  PathSink no_path;
  Progress progress;
  const FlowSummary summary = decode_flow(*trace, cache, no_path, progress);
  CHECK(summary.instructions == 20'001'154);
  CHECK(summary.gaps.empty());
}

}  // namespace etwlens::ipt
