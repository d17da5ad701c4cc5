#include "decoder/ipt/input/payload.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/ipt/input/pasted_hex.h"
#include "decoder/ipt/paths/gap_report.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::ipt {
namespace {

constexpr uint64_t kRingOf4Kb = 0x01000001;

// It ends in bytes whose text column looks like hex.
ByteBuffer sample_trace(size_t size = 53) {
  ByteWriter out;
  out.u8(0x06);
  for (int pair = 0; pair < 8; ++pair) out.u8(0x02).u8(0x82);
  out.u8(0x02).u8(0x23).fill(size - out.size() - 5, 0xAC).bytes(as_bytes("ab cd"));
  return out.take();
}

std::string spelled(Bytes bytes, const char* format) {
  std::string text;
  for (const uint8_t byte : bytes) text += fmt::format(fmt::runtime(format), byte);
  return text;
}

// `row` takes the offset, the hex of each half of the row, and the text.
std::string dumped(Bytes bytes, const char* row, const char* byte_format = "{:02x} ") {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 16) {
    const Bytes part = bytes.subspan(at, std::min<size_t>(16, bytes.size() - at));
    const size_t half = std::min<size_t>(8, part.size());
    std::string shown;
    for (const uint8_t byte : part) shown += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '.';
    text += fmt::format(fmt::runtime(row), at, std::string(trim(spelled(part.first(half), byte_format))),
                        std::string(trim(spelled(part.subspan(half), byte_format))), shown);
  }
  return text;
}

ByteBuffer payload_of(Bytes file) {
  return payload_from_file(file).value_or(ByteBuffer());
}

Payload parsed(Bytes bytes) {
  return Payload::parse(bytes).value_or(Payload{.pid = 0});
}

std::string mistake_in(const std::string& text) {
  return testing::error_from([&] { payload_from_file(as_bytes(text)); }).detail();
}

}  // namespace

TEST_CASE("a bare trace is never wrapped and has no process") {
  for (const size_t size : {53, 4096, 32768}) {
    const ByteBuffer bytes = payload_of(sample_trace(size));
    CHECK(parsed(bytes).pid == kNoId);
    CHECK_FALSE(parsed(bytes).wrapped());
    CHECK(parsed(bytes).unwrap() == sample_trace(size));
  }
}

TEST_CASE("a full ring is unwrapped before a PSB across its end is sought") {
  const ByteBuffer trace = sample_trace(4096);
  ByteBuffer ring = trace;
  std::ranges::rotate(ring, ring.begin() + 8);
  const ByteBuffer file = Payload{.pid = 4, .tid = 8, .position = 4088, .ring = ring}.serialize();
  CHECK(payload_of(file) == file);
  CHECK(parsed(file).wrapped());
  CHECK(parsed(file).unwrap() == trace);
}

TEST_CASE("a ring that is not full is in order, with or without a PSB") {
  const ByteBuffer ring = {0x06, 0x04, 0x06};
  const ByteBuffer file = Payload{.pid = 4, .tid = 8, .option = kRingOf4Kb, .position = 3, .ring = ring}.serialize();
  CHECK(payload_of(file) == file);
  CHECK(parsed(file).unwrap() == ring);
}

TEST_CASE("a header whose position is outside its trace is refused") {
  const ByteBuffer ring = sample_trace();
  const ByteBuffer file = Payload{.pid = 4, .tid = 8, .position = 99, .ring = ring}.serialize();
  CHECK(testing::contains(testing::error_from([&] { payload_from_file(file); }).detail(), "position"));
}

TEST_CASE("an event's data that was cut off is a bare trace with a warning") {
  const ByteBuffer ring = sample_trace(4096);
  ByteBuffer file = Payload{.pid = 4, .tid = 8, .option = kRingOf4Kb, .position = 100, .ring = ring}.serialize();
  file.resize(1000);
  CHECK(parsed(payload_of(file)).is_bare());
  CHECK(testing::contains(warnings_about(file, {.skipped_bytes = 33}).at(0), "of 4128 bytes, but it has 1000"));
  CHECK(warnings_about(ring, {.skipped_bytes = 33}).empty());
}

TEST_CASE("other files are not Intel PT") {
  for (const char* text : {"", "hello, world", "00 11 22 33", "1,2,3\n4,5,6\n", "<xml>feed a bad face</xml>"}) {
    CHECK_FALSE(payload_from_file(as_bytes(text)));
  }
  CHECK_FALSE(payload_from_file(ByteBuffer(32)));
  CHECK_FALSE(payload_from_file(ByteBuffer(4096, 0x82)));
}

TEST_CASE("hex is read with every usual prefix and separator") {
  const ByteBuffer trace = sample_trace();
  for (const char* format : {"{:02x}", "{:02X} ", "{:02X}-", "{:02x}:", "0x{:02X}, ", "0x{:x},", "0x{:02x}",
                             "\\x{:02x}", "'{:02x}',\r\n", "{:02x}\t", "{:02x}\xC2\xA0", "0x{:x}\n"}) {
    CAPTURE(format);
    CHECK(parse_pasted_hex(spelled(trace, format)) == trace);
  }
  CHECK(parse_pasted_hex("\"0x" + hex_bytes(trace) + "\"\r\n") == trace);
  CHECK(parse_pasted_hex("{ " + spelled(trace, "0x{:02x}, ") + "};") == trace);
}

TEST_CASE("a console may break a line of hex anywhere") {
  const ByteBuffer trace = sample_trace();
  for (const char* format : {"{:02x}", "{:02X} ", "{:02X}-"}) {
    for (size_t width = 20; width < 40; ++width) {
      std::string text = spelled(trace, format);
      for (size_t at = width; at < text.size(); at += width + 2) text.insert(at, "\r\n");
      REQUIRE(parse_pasted_hex(text) == trace);
    }
  }
}

TEST_CASE("hex saved as UTF-16 gives the same payload") {
  const std::u16string text = u"\uFEFF" + utf8_to_utf16(spelled(sample_trace(), "{:02X} ") + "\r\n");
  const Bytes file(reinterpret_cast<const uint8_t*>(text.data()), text.size() * 2);
  CHECK(payload_of(file) == payload_of(sample_trace()));
  CHECK(payload_of(file.subspan(2)) == payload_of(sample_trace()));
}

TEST_CASE("the offset and text columns of dump tools are left out") {
  const std::string format_hex =
      "\n   Path: C:\\e.bin\n\n           00 01 02 03 04 05 06 07 08 09 0A 0B 0C 0D 0E 0F\n\n";
  for (size_t size = 48; size < 64; ++size) {
    const ByteBuffer trace = sample_trace(size);
    CAPTURE(size);
    CHECK(parse_pasted_hex(dumped(trace, "{:08x}  {:23}  {:23}  |{}|\n") + fmt::format("{:08x}\n", size)) == trace);
    CHECK(parse_pasted_hex(dumped(trace, "{:08x}: {:16} {:16}  {}\n", "{:02x}")) == trace);
    CHECK(parse_pasted_hex(dumped(trace, "{:07o} {} {}\n")) == trace);
    CHECK(parse_pasted_hex(dumped(trace, "{:04x}\t{:23}  {:23}   {}\r\n")) == trace);
    CHECK(parse_pasted_hex(dumped(trace, "{:6x}:  {:23} | {:23}   {}\r\n")) == trace);
    CHECK(parse_pasted_hex("0: kd> db @rcx\n" + dumped(trace, "fffff802`1234{:04x}  {:23}-{:23}  {}\n")) == trace);
    CHECK(parse_pasted_hex(format_hex + dumped(trace, "{:08X}   {:23} {:23}  {}\r\n")) == trace);
  }
}

TEST_CASE("hexdump's words are little-endian, and its star repeats a row") {
  CHECK(parse_pasted_hex("0000000 0201 0403\n0000004 0605 0807\n*\n000000c 0009\n000000d\n") ==
        ByteBuffer{1, 2, 3, 4, 5, 6, 7, 8, 5, 6, 7, 8, 9});
  CHECK(parse_pasted_hex("0000000 04030201\n0000004 00000005\n0000005\n") == ByteBuffer{1, 2, 3, 4, 5});
}

TEST_CASE("a mistake in hex is named with its place") {
  const std::string good = spelled(sample_trace(), "{:02X} ") + "\n";
  CHECK(mistake_in(good + "00 1 22") == "The pasted hex has a digit without its partner at line 2, column 4.");
  CHECK(mistake_in(good + "00 1O 22") == "The pasted hex has a character that is no hex digit at line 2, column 5.");
  CHECK(testing::contains(mistake_in(good + "00 11..."), "line 2, column 6"));
  CHECK(testing::contains(mistake_in(hex_bytes(sample_trace()) + "0"), "partner"));

  std::string dump = dumped(sample_trace(80), "{:08x}: {} {}\n");
  dump.erase(dump.find("00000020"), dump.find('\n') + 1);
  CHECK(testing::contains(mistake_in(dump), "missing or damaged bytes before the row at line 3"));
}

TEST_CASE("mutated hex gives a payload, nothing or a clear error") {
  std::mt19937 random(7);
  const std::string forms[] = {spelled(sample_trace(), "0x{:02X}, "), dumped(sample_trace(), "{:08x}: {} {}  {}\n")};
  for (int round = 0; round < 2000; ++round) {
    std::string text = forms[round % 2];
    for (int change = 0; change < 3; ++change) text[random() % text.size()] = "0f x\n*:-|\xE2"[random() % 10];
    try {
      if (const auto payload = payload_from_file(as_bytes(text))) REQUIRE(Payload::parse(*payload));
    } catch (const Error& error) {
      REQUIRE(testing::contains(error.detail(), "line"));
    }
  }
}

TEST_CASE("a pasted event keeps its header") {
  const auto file = testing::shared_data("ipt/event.hex");
  if (!file) return;
  const ByteBuffer bytes = payload_of(*file);
  CHECK(parsed(bytes).pid == 0x1B40);
  CHECK(parsed(bytes).wrapped());
}

}  // namespace etwlens::ipt
