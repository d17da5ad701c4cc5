#include "decoder/base/text.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/guid.h"

namespace etwlens {

using namespace std::string_view_literals;

TEST_CASE("a text file reads the same in every encoding that Windows saves") {
  for (const std::string_view saved :
       {"a\xE2\x82\xAC"sv, "\xEF\xBB\xBF\x61\xE2\x82\xAC"sv, "\xFF\xFE\x61\0\xAC\x20"sv, "\xFE\xFF\0\x61\x20\xAC"sv,
        "a\0\xAC\x20"sv, "\0\x61\x20\xAC"sv, "a\x80"sv, "\xFF\xFE\0\0\x61\0\0\0\xAC\x20\0\0"sv}) {
    CHECK(decode_text_file(as_bytes(saved)) == "a\xE2\x82\xAC");
  }
}

TEST_CASE("any bytes become valid UTF-8, which survives a trip through UTF-16") {
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    ByteBuffer noise(random() % 24);
    for (uint8_t& byte : noise) byte = static_cast<uint8_t>(random() | (round % 2 == 0 ? 0xC0 : 0));
    REQUIRE(is_utf8(narrow_to_utf8(noise)));
    const std::string text = utf16_to_utf8(noise);
    REQUIRE(is_utf8(text));
    ByteWriter utf16;
    REQUIRE(utf16_to_utf8(utf16.utf16_string(text).view()) == text + '\0');
  }
  CHECK_FALSE(is_utf8("\xC0\x80"));
  CHECK_FALSE(is_utf8("\xED\xA0\x80"));
}

TEST_CASE("numbers are read as people type them") {
  CHECK(parse_unsigned("4096") == 4096U);
  CHECK(parse_unsigned("0xFFFFF800`00001000") == 0xFFFFF80000001000);
  for (const char* bad : {"", "0x", "-1", "12a", "18446744073709551616"}) CHECK_FALSE(parse_unsigned(bad).has_value());
  CHECK(hex_address(0) == "0x0");
  CHECK(sortable_hex_address(0xABC) == "0x0000000000000abc");
}

TEST_CASE("a GUID keeps Windows' byte order") {
  constexpr Guid kGuid = "{68FDD900-4A3E-11D1-84F4-0000F80464E3}"_guid;
  CHECK(hex_bytes(kGuid.bytes) == "00d9fd683e4ad11184f40000f80464e3");
  CHECK(kGuid.to_string() == "68fdd900-4a3e-11d1-84f4-0000f80464e3");
  CHECK_FALSE(Guid::parse("68fdd900-4a3e-11d1-84f4-0000f80464eg").has_value());
}

}  // namespace etwlens
