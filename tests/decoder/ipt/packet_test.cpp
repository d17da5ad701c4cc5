#include <doctest/doctest.h>

#include "decoder/ipt/packets/packet_listing.h"
#include "decoder/ipt/packets/packet_reader.h"
#include "decoder/ipt/packets/tnt_queue.h"
#include "decoder/writers/pt_writer.h"
#include "decoder/writers/return_stack.h"
#include "tests/support/shared_data.h"

namespace etwlens::ipt {
namespace {

using writers::PtWriter;

struct Example {
  ByteBuffer bytes;
  std::string_view name;
  std::string_view text;
};

std::vector<Example> one_of_each_type() {
  return {{{0x00}, "pad", ""},
          {{0x1A}, "tnt.8", "TNT"},
          {{0x02, 0xA3, 0x81, 0x01, 0, 0, 0, 0}, "tnt.64", "TNNNNNNT"},
          {{0x2D, 0x34, 0x12}, "tip", "0x1234"},
          {{0x51, 0x00, 0x10, 0x40, 0x00}, "tip.pge", "0x401000"},
          {{0x01}, "tip.pgd", ""},
          {{0x7D, 1, 0, 0, 0, 0, 0xF8}, "fup", "0xfffff80000000001"},
          {{0x99, 0x02}, "mode.exec", "32-bit"},
          {{0x99, 0x22}, "mode.tsx", "aborted"},
          {PtWriter().psb().take(), "psb", ""},
          {{0x02, 0x23}, "psbend", ""},
          {{0x02, 0xF3}, "ovf", ""},
          {{0x02, 0x83}, "stop", ""},
          {{0x02, 0x43, 0x01, 0x01, 0, 0, 0, 0}, "pip", "cr3 0x1000"},
          {{0x02, 0xC8, 2, 0, 0, 0, 0}, "vmcs", "0x2000"},
          {{0x19, 0, 1, 0, 0, 0, 0, 0}, "tsc", "256"},
          {{0x59, 7}, "mtc", "7"},
          {{0x0B}, "cyc", "1"},
          {{0x0F, 0x03, 0x02}, "cyc", "4129"},
          {{0x02, 0x03, 30, 0}, "cbr", "30"},
          {{0x02, 0x73, 5, 0, 0, 1, 1}, "tma", "ctc 5, fast counter 257"},
          {{0x02, 0xC3, 0x88, 9, 0, 0, 0, 0, 0, 0, 0}, "mnt", "0x9"},
          {{0x02, 0x12, 1, 2, 3, 4}, "ptw", "0x4030201"},
          {{0x02, 0xB2, 1, 2, 3, 4, 5, 6, 7, 8}, "ptw", "0x807060504030201"},
          {{0x02, 0xE2}, "exstop", ""},
          {{0x02, 0xC2, 0x20, 0, 0, 0, 1, 0, 0, 0}, "mwait", "0x100000020"},
          {{0x02, 0x22, 0, 0x21}, "pwre", "0x2100"},
          {{0x02, 0xA2, 0x11, 1, 0, 0, 0}, "pwrx", "0x111"},
          {{0x02, 0x13, 0x01, 0x0E}, "cfe", "0xe01"},
          {{0x02, 0x53, 0, 3, 0, 0, 0, 0, 0, 0, 0}, "evd", "0x3"},
          {{0xD9, 0x00, 0x01}, "trig", "0x100"},
          {{0xD9, 0x40, 0x01, 2, 0}, "trig", "0x20140"}};
}

PacketReader after_psb(ByteBuffer& trace, const ByteBuffer& packets) {
  trace = PtWriter().psb().raw(packets).take();
  PacketReader reader(trace, 0);
  reader.next();
  return reader;
}

}  // namespace

TEST_CASE("every type of packet has its length, name and value") {
  for (const Example& example : one_of_each_type()) {
    ByteBuffer trace;
    PacketReader reader = after_psb(trace, example.bytes);
    const Packet packet = reader.next();
    CHECK(packet_name(packet.type) == example.name);
    CHECK(describe(packet) == example.text);
    CHECK(reader.offset() == trace.size());
  }
}

TEST_CASE("a packet that the trace's end cuts anywhere is no packet") {
  for (Example example : one_of_each_type()) {
    for (example.bytes.pop_back(); !example.bytes.empty(); example.bytes.pop_back()) {
      ByteBuffer trace;
      PacketReader reader = after_psb(trace, example.bytes);
      CHECK(reader.next().type == PacketType::kCut);
      CHECK(reader.next().type == PacketType::kEnd);
    }
  }
}

TEST_CASE("reading goes on at the PSB after a bad packet") {
  const std::vector<ByteBuffer> bad_packets = {
      {0x05}, {0xAD}, {0x99, 0x40}, {0x02, 0x00}, {0x02, 0xA3, 0, 0, 0, 0, 0, 0}, ByteBuffer(11, 0xFF)};
  for (const ByteBuffer& bad : bad_packets) {
    const ByteBuffer trace = PtWriter().raw(bad).tnt("T").psb().take();
    PacketReader reader(trace, 0);
    CHECK(reader.next().type == PacketType::kBad);
    CHECK(reader.next().type == PacketType::kPsb);
  }
}

TEST_CASE("a PSB is found after a packet that ends like one") {
  CHECK(find_psb(PtWriter().raw({0x2D, 0x02, 0x82}).psb().psbend().take(), 0) == 3);
}

TEST_CASE("each form of address updates its part of a kernel address") {
  LastIp last;
  CHECK(last.apply(IpForm::kLow16, 0x1234) == std::nullopt);
  CHECK(last.apply(IpForm::kSigned48, 0xF80212345678) == 0xFFFFF80212345678);
  CHECK(last.apply(IpForm::kLow16, 0x0001) == 0xFFFFF80212340001);
  CHECK(last.apply(IpForm::kNone, 0) == std::nullopt);
  CHECK(last.apply(IpForm::kLow32, 0x00000002) == 0xFFFFF80200000002);
  CHECK(last.apply(IpForm::kLow48, 0x000000000003) == 0xFFFF000000000003);
  CHECK(last.apply(IpForm::kSigned48, 0x7FF600000004) == 0x00007FF600000004);
  CHECK(last.apply(IpForm::kFull, 0xFF12345678ABCDEF) == 0xFF12345678ABCDEF);
  last.reset();
  CHECK(last.apply(IpForm::kLow16, 0x5) == 0x5);
}

TEST_CASE("TNT bits come oldest first, without their start mark") {
  CHECK(TntQueue(1).empty());
  TntQueue bits(0b1100);
  CHECK(bits.pop());
  CHECK_FALSE(bits.pop());
  CHECK_FALSE(bits.pop());
  CHECK(bits.empty());
  CHECK(describe({PacketType::kLongTnt, false, 0x800000000001}) == std::string(46, 'N') + "T");
}

TEST_CASE("the return stack keeps the newest 64 calls") {
  writers::ReturnStack<int> stack;
  for (int call = 1; call <= 100; ++call) stack.push(call);
  for (int call = 100; call > 36; --call) REQUIRE(stack.pop() == call);
  CHECK(stack.empty());
}

TEST_CASE("a page of packets counts from the first PSB") {
  const ByteBuffer trace = PtWriter().raw({0x05}).psb().psbend().enable(0x1000).tnt("TN").take();
  std::vector<ListedPacket> page;
  list_packets(trace, {2, 5}, Progress(), [&](const ListedPacket& packet) { page.push_back(packet); });
  REQUIRE(page.size() == 2);
  CHECK(page[0].offset == 19);
  CHECK(page[0].size == 3);
  CHECK(describe(page[1].packet) == "TN");
}

TEST_CASE("a hardware trace has the packets that libipt counts") {
  const auto trace = testing::shared_data("pt/quipper-1.pt");
  if (!trace) return;
  const PacketCounts counts = count_packets(*trace, Progress());
  using enum PacketType;
  const std::vector<std::pair<PacketType, uint64_t>> expected = {
      {kShortTnt, 61274}, {kTip, 11534}, {kFup, 139}, {kPip, 426}, {kModeTsx, 15}, {kMtc, 2477}, {kPsb, 9}, {kBad, 0}};
  for (const auto& [type, count] : expected) CHECK(counts.at(static_cast<size_t>(type)) == count);
}

}  // namespace etwlens::ipt
