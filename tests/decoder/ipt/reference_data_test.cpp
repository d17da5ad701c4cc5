#include <doctest/doctest.h>

#include "decoder/ipt/packet_reader.h"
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
