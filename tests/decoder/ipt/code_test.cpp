#include <doctest/doctest.h>

#include "decoder/ipt/code/placement.h"
#include "decoder/ipt/paths/gap_report.h"
#include "decoder/writers/pe_writer.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/support/errors.h"

namespace etwlens::ipt {
namespace {

using testing::contains;

constexpr uint64_t kBase = 0xFFFFF80000100000;
constexpr uint64_t kCode = kBase + writers::PeSpec::kCodeRva;

Branch branch_of(const ByteBuffer& code) {
  const Instruction instruction = decode_instruction(code, Mode::k64Bit);
  CHECK(instruction.size == code.size());
  return instruction.branch;
}

SharedImage driver(uint32_t timestamp) {
  return pe_image(writers::write_pe({.code = {0x90, 0x90, 0xC3}, .timestamp = timestamp}));
}

// The trace names driver(1), or only its size.
AddressSpace traced(const std::string& key = "000000013000", const SharedImage& found = nullptr) {
  return {{{"net.sys", kBase, 0x3000, key}}, [found](const Module&) { return found; }};
}

ByteBuffer read(const CodeSource& code, uint64_t address) {
  ByteBuffer bytes(8);
  bytes.resize(code.read(address, bytes));
  return bytes;
}

std::string refusal(AddressSpace space, const SharedImage& image, std::optional<uint64_t> base) {
  return testing::error_from([&] { space.place("net.sys", image, base); }).detail();
}

}  // namespace

TEST_CASE("transactions take no TNT bit, and loop and jrcxz take one") {
  CHECK(branch_of({0xC7, 0xF8, 1, 0, 0, 0}) == Branch::kNone);  // xbegin
  CHECK(branch_of({0x0F, 0x01, 0xD5}) == Branch::kNone);        // xend
  CHECK(branch_of({0xC6, 0xF8, 1}) == Branch::kNone);           // xabort
  CHECK(branch_of({0xF3, 0xA4}) == Branch::kNone);              // rep movsb
  CHECK(branch_of({0xE2, 0xFE}) == Branch::kConditional);
  CHECK(branch_of({0xE3, 0x00}) == Branch::kConditional);
}

TEST_CASE("far transfers are told from near ones") {
  const std::vector<ByteBuffer> far_transfers = {{0x48, 0xCF},
                                                 {0xCB},
                                                 {0xCA, 8, 0},
                                                 {0xFF, 0x28},
                                                 {0xFF, 0x18},
                                                 {0x0F, 0x05},
                                                 {0x0F, 0x34},
                                                 {0x48, 0x0F, 0x07},
                                                 {0x0F, 0x35},
                                                 {0xCC},
                                                 {0xCD, 0x2E},
                                                 {0xF1},
                                                 {0x0F, 0x01, 0xC1},
                                                 {0x0F, 0x01, 0xC2},
                                                 {0x0F, 0x01, 0xC3},
                                                 {0xF3, 0x0F, 0x01, 0xEC},
                                                 {0xF2, 0x0F, 0x01, 0xCA},
                                                 {0xF3, 0x0F, 0x01, 0xCA}};
  for (const ByteBuffer& code : far_transfers) CHECK(is_far(branch_of(code)));
  CHECK(branch_of({0xC2, 8, 0}) == Branch::kReturn);
  CHECK(branch_of({0xF3, 0xC3}) == Branch::kReturn);
  CHECK(branch_of({0x48, 0xFF, 0x15, 1, 0, 0, 0}) == Branch::kIndirectCall);
  CHECK(branch_of({0xFF, 0x25, 1, 0, 0, 0}) == Branch::kIndirectJump);
  CHECK(branch_of({0xD5, 0x00, 0xA1, 1, 2, 3, 4, 5, 6, 7, 8}) == Branch::kIndirectJump);
  CHECK(branch_of({0x0F, 0x22, 0xD8}) == Branch::kCr3Write);
  CHECK(branch_of({0x0F, 0x20, 0xD8}) == Branch::kNone);
}

TEST_CASE("disassembly shows absolute targets") {
  CHECK(disassemble(ByteBuffer{0xE8, 0x0B, 0, 0, 0}, 0x401000, Mode::k64Bit) == "call 0x401010");
  CHECK(disassemble(ByteBuffer{0x48, 0x83, 0xEC, 0x28}, 0, Mode::k64Bit) == "sub rsp, 0x28");
  CHECK(disassemble(ByteBuffer{0x48}, 0, Mode::k32Bit) == "dec eax");
}

TEST_CASE("the cache keeps a block for each address and mode") {
  const AddressSpace code = flat_code({0x48, 0x90, 0xC3}, 0x1000);
  BlockCache cache(code);
  const Block& wide = cache.at(0x1000, Mode::k64Bit);
  CHECK(wide.count == 2);
  CHECK(cache.at(0x1000, Mode::k32Bit).count == 3);
  for (uint64_t address = 0; address < 10'000; ++address) cache.at(address << 20, Mode::k64Bit);
  CHECK(&cache.at(0x1000, Mode::k64Bit) == &wide);
}

TEST_CASE("a block ends before an instruction that is cut off or invalid") {
  const AddressSpace code = flat_code({0x90, 0x06, 0x90, 0xE8, 0x00}, 0x1000);
  BlockCache cache(code);
  CHECK(cache.successor(cache.at(0x1000, Mode::k64Bit), true).branch == Branch::kInvalid);
  CHECK(cache.successor(cache.at(0x1002, Mode::k64Bit), true).branch == Branch::kMissing);
}

TEST_CASE("a 32-bit branch wraps at 4 GB") {
  const AddressSpace code = flat_code({0xEB, 0xF0}, 0);
  CHECK(BlockCache(code).at(0, Mode::k32Bit).target == 0xFFFFFFF2);
}

TEST_CASE("an image goes where the trace loaded it, or to its preferred base") {
  AddressSpace space = traced();
  space.place("renamed.sys", driver(1), std::nullopt);
  space.place("other.exe", driver(2), std::nullopt);
  CHECK(read(space, kCode) == ByteBuffer{0x90, 0x90, 0xC3});
  CHECK(space.module_at(kCode)->name == "net.sys");
  CHECK(space.module_at(0x140001000)->name == "other.exe");
  CHECK(read(space, kBase + 0x2000).empty());
}

TEST_CASE("flat code covers part of a module and joins its neighbours") {
  AddressSpace space = traced("000000013000", driver(1));
  space.place("patch", flat_image({0xCC}), kCode + 1);
  CHECK(read(space, kCode) == ByteBuffer{0x90, 0xCC, 0xC3});
}

TEST_CASE("another build, another base and overlapping images are refused") {
  CHECK(contains(refusal(traced(), driver(2), std::nullopt), "the trace has net.sys with key 000000013000"));
  CHECK(contains(refusal(traced(), driver(2), kBase), "has key 000000023000"));
  CHECK(contains(refusal(traced(), driver(1), kCode), "not at"));
  CHECK(contains(refusal(traced(""), pe_image(writers::write_pe({.code = ByteBuffer(0x2000)})), kBase), "size 0x3000"));
  CHECK(contains(refusal(flat_code({0x90}, kCode), driver(1), kBase), "overlaps"));
  CHECK(contains(refusal({}, flat_image({0x90}), std::nullopt), "no base"));
  CHECK(contains(refusal({}, flat_image({0x90, 0x90}), ~uint64_t{0}), "end of memory"));
}

TEST_CASE("a base is hex, and bare digits are refused") {
  CHECK(parse_placement("net.sys").base == std::nullopt);
  CHECK(parse_placement("a@b.bin@0X401000").name == "a@b.bin");
  CHECK(parse_placement("net.sys@fffff800`00100000").base == kBase);
  for (const char* text : {"code@401000", "code@", "code@0x", "code@0x10000000000000000"}) {
    CHECK(contains(testing::error_from([&] { parse_placement(text); }).detail(), "not an address"));
  }
}

TEST_CASE("a gap for missing code says what to upload") {
  const Gap gap{.reason = GapReason::kMissingCode, .address = kCode};
  CHECK(report_gap(gap, traced()).reason == "missing_module");
  CHECK(contains(report_gap(gap, traced()).remedy, "net.sys with key 000000013000"));
  CHECK(contains(report_gap(gap, traced("")).detail, "which build"));
  CHECK(contains(report_gap(gap, AddressSpace()).detail, "no module is known"));
  CHECK(report_gap(gap, traced("000000013000", driver(1))).reason == "no_code");
}

}  // namespace etwlens::ipt
