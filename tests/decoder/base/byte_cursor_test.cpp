#include "decoder/base/byte_cursor.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "tests/support/errors.h"

namespace etwlens {

TEST_CASE("varints of every width read back") {
  std::mt19937_64 random(3);
  for (int round = 0; round < 1000; ++round) {
    const uint64_t value = random() >> (round % 64);
    const auto negative = static_cast<int64_t>(~value);
    ByteWriter writer;
    ByteCursor cursor(writer.varint(value).signed_varint(negative).view(), "The test");
    REQUIRE(cursor.varint() == value);
    REQUIRE(cursor.signed_varint() == negative);
    REQUIRE(cursor.at_end());
    REQUIRE(ByteCursor(writer.u64(UINT64_MAX).view(), "The test").varint() == value);
  }
}

TEST_CASE("a read past the end names its subject") {
  const ByteBuffer bytes = {1, 2, 3};
  ByteCursor cursor(bytes, "The widget");
  const Error error = testing::error_from([&] { cursor.u32(); });
  CHECK(error.code() == ErrorCode::kUnreadable);
  CHECK(error.detail().starts_with("The widget is cut short"));
}

TEST_CASE("a string ends at its zero or at the end of the bytes") {
  ByteWriter writer;
  ByteCursor cursor(writer.utf16_string("wide").narrow_string("narrow").u16('x').view(), "The test");
  CHECK(cursor.utf16_string() == "wide");
  CHECK(cursor.narrow_string() == "narrow");
  CHECK(cursor.utf16_string() == "x");
  CHECK(cursor.narrow_string().empty());
}

}  // namespace etwlens
