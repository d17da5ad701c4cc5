#include <limits>
#include <thread>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "decoder/events/extended_fields.h"
#include "decoder/events/payload/value_text.h"
#include "tests/decoder/events/helpers.h"

namespace etwlens::events {
namespace {

using testing::kMadeUpProvider;
using writers::OwnedEvent;

// TraceLogging's in-types, the flags that go with them, and its out-types.
enum InType : uint8_t {
  kWide = 1,
  kAnsi = 2,
  kI8 = 3,
  kU8 = 4,
  kU16 = 6,
  kU32 = 8,
  kU64 = 10,
  kF32 = 11,
  kF64 = 12,
  kB32 = 13,
  kBlob = 14,
  kId = 15,
  kTime = 17,
  kCalendar = 18,
  kUser = 19,
  kHex64 = 21,
  kCountedWide = 22,
  kCountedAnsi = 23,
  kGroup = 24,
};
constexpr uint8_t kFixedCount = 0x20;
constexpr uint8_t kOwnCount = 0x40;
constexpr uint8_t kCustom = 0x60;
constexpr uint8_t kMore = 0x80;
enum OutType : uint8_t { kAsText = 2, kAsBoolean = 3, kAsPort = 7, kAsIpv4 = 8, kAsIpv6 = 9, kAsCode = 37 };

class Schema {
 public:
  Schema() { bytes_.u16(0).u8(kMore).u8(0).narrow_string("Test"); }

  Schema& field(std::string_view name, const ByteBuffer& type) {
    bytes_.narrow_string(name).bytes(type);
    return *this;
  }
  ByteBuffer item() {
    bytes_.patch(0, static_cast<uint16_t>(bytes_.size()));
    return bytes_.take();
  }

 private:
  ByteWriter bytes_;
};

OwnedEvent event_of(Bytes schema, ByteBuffer payload) {
  return writers::manifest_event({}, kMadeUpProvider, 0, 0, std::move(payload))
      .with_item(ExtendedType::kProviderTraits, ByteWriter().u16(9).narrow_string("Acme.X").view())
      .with_item(ExtendedType::kTraceLoggingSchema, schema);
}

std::string shown(Schema& schema, ByteWriter& payload) {
  return testing::shown({}, event_of(schema.item(), payload.take()));
}

ByteBuffer ipv6(const std::array<uint16_t, 8>& groups) {
  ByteWriter bytes;
  for (const uint16_t group : groups) bytes.u8(static_cast<uint8_t>(group >> 8)).u8(static_cast<uint8_t>(group));
  return bytes.take();
}

TEST_CASE("TraceLogging: names come from the extended items alone") {
  CHECK(testing::full_name({}, event_of(Schema().field("a", {kU32}).item(), {})) == "Acme.X/Test");
}

TEST_CASE("TraceLogging: numbers keep their full range, and floats their digits") {
  ByteWriter payload;
  payload.u8(0x80).u64(~0ULL).u64(255).write(0.1F).write(std::numeric_limits<double>::quiet_NaN()).u32(2).u8(0).u64(16);
  CHECK(shown(Schema()
                  .field("a", {kI8})
                  .field("b", {kU64})
                  .field("c", {kHex64})
                  .field("d", {kF32})
                  .field("e", {kF64})
                  .field("f", {kB32})
                  .field("g", {kU8 | kMore, kAsBoolean})
                  .field("h", {kU64 | kMore, kAsCode}),
              payload) ==
        R"({"a":-128,"b":18446744073709551615,"c":255,"d":0.1,"e":"NaN","f":true,"g":false,"h":"0x10"})");
}

TEST_CASE("TraceLogging: every kind of text becomes UTF-8") {
  ByteWriter payload;
  payload.utf16_string("größe \"😀\"\n")
      .u8(0x80)
      .u8(0)
      .u16(4)
      .u16('h')
      .u16('i')
      .u16(2)
      .u8('o')
      .u8(1)
      .u16(2)
      .u16('a')
      .u16('b');
  CHECK(shown(Schema()
                  .field("a", {kWide})
                  .field("b", {kAnsi})
                  .field("c", {kCountedWide})
                  .field("d", {kCountedAnsi})
                  .field("e", {kU16 | kOwnCount | kMore, kAsText}),
              payload) == R"({"a":"größe \"😀\"\n","b":"€","c":"hi","d":"o\u0001","e":"ab"})");
}

TEST_CASE("TraceLogging: identifiers, times and addresses are text") {
  ByteWriter payload;
  payload.write(kMadeUpProvider).i64(116'444'736'000'000'001).i64(-1);
  payload.write(std::array<uint16_t, 8>{2021, 9, 4, 9, 14, 59, 35, 7})
      .bytes(ByteBuffer{1, 1, 0, 0, 0, 0, 0, 5})
      .u32(18);
  CHECK(shown(Schema()
                  .field("a", {kId})
                  .field("b", {kTime})
                  .field("never", {kTime})
                  .field("c", {kCalendar})
                  .field("d", {kUser}),
              payload) == R"({"a":"12345678-9abc-def0-1234-56789abcdef0","b":"1970-01-01T00:00:00.0000001Z",)"
                          R"("never":"0xffffffffffffffff","c":"2021-09-09T14:59:35.007","d":"S-1-5-18"})");
  payload.u32(0x0100007F).u16(0x5000).u16(16).bytes(ipv6({0, 0, 0, 0, 0, 0, 0, 1})).u16(2).u16(0xFF00);
  CHECK(shown(Schema()
                  .field("a", {kU32 | kMore, kAsIpv4})
                  .field("b", {kU16 | kMore, kAsPort})
                  .field("c", {kBlob | kMore, kAsIpv6})
                  .field("d", {kBlob}),
              payload) == R"({"a":"127.0.0.1","b":80,"c":"::1","d":"00ff"})");
}

TEST_CASE("TraceLogging: a field after arrays, nested structures, tags or custom data is read from the right place") {
  ByteWriter payload;
  payload.u16(1).u16(2).u16(2).u8(3).u8(4).u8(5).u8(6).u16(1).u8(0xAB).u8(7);
  CHECK(shown(Schema()
                  .field("fixed", {kU16 | kFixedCount, 2, 0})
                  .field("list", {kGroup | kOwnCount | kMore, 2})
                  .field("inner", {kGroup | kMore, 1})
                  .field("x", {kU8})
                  .field("y", {kU8})
                  .field("custom", {kBlob | kCustom | kMore, 1, 2, 0, 9, 9})
                  .field("last", {kU8 | kMore, kMore, kMore, 1}),
              payload) ==
        R"({"fixed":[1,2],"list":[{"inner":{"x":3},"y":4},{"inner":{"x":5},"y":6}],"custom":"ab","last":7})");
}

TEST_CASE("TraceLogging: repeated and missing names are kept apart, from `raw` too") {
  ByteWriter payload;
  CHECK(shown(Schema().field("a", {kU8}).field("a", {kU8}).field("a_2", {kU8}).field("", {kU8}).field("raw", {kU8}),
              payload.u8(1).u8(2).u8(3).u8(4).u8(5).u8(6)) ==
        R"({"a":1,"a_3":2,"a_2":3,"Field":4,"raw":5,"raw_":"06"} The payload is longer than its schema describes.)");
}

TEST_CASE("TraceLogging: an unknown type or a damaged schema leaves raw bytes") {
  ByteWriter payload;
  CHECK(shown(Schema().field("a", {kU8}).field("b", {31}), payload.u8(1).u8(2)) ==
        R"({"a":1,"raw":"02"} The field b has a type that is not known.)");
  CHECK(shown(Schema().field("a", {kGroup | kMore, 2}).field("only", {kU8}), payload.u8(1)) ==
        R"({"raw":"01"} The event's own schema is damaged or too large.)");
}

TEST_CASE("TraceLogging: nesting and counts are bounded") {
  ByteWriter payload;
  Schema deep;
  for (size_t level = 0; level <= kMaxStructDepth; ++level) deep.field("s", {kGroup | kMore, 1});
  CHECK(shown(deep.field("x", {kU8}), payload.u8(1)) ==
        R"({"raw":"01"} The event's own schema is damaged or too large.)");
  const ByteBuffer many = {kGroup | kFixedCount | kMore, 1, 0xFF, 0xFF};
  CHECK(shown(Schema().field("a", many).field("b", many).field("empty", {kGroup | kMore, 0}), payload) ==
        "{} The field a holds more values than an event can.");
}

TEST_CASE("TraceLogging: mutated schemas and payloads decode soundly") {
  const ByteBuffer schema = Schema()
                                .field("list", {kGroup | kOwnCount | kMore, 2})
                                .field("text", {kWide})
                                .field("n", {kU16 | kFixedCount, 2, 0})
                                .field("blob", {kBlob})
                                .field("real", {kF32})
                                .item();
  const ByteBuffer payload = ByteWriter().u16(1).utf16_string("abc").u32(7).u16(2).u16(0).write(1.5F).take();
  const SchemaCatalog catalog;
  REQUIRE(!catalog.decode(event_of(schema, payload)).problem);
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    const ByteBuffer damaged = testing::mutated(schema, random);
    testing::check_decodes_soundly(catalog, event_of(damaged, testing::mutated(payload, random)));
  }
}

TEST_CASE("TraceLogging: threads share a catalog while its cache fills and starts afresh") {
  const SchemaCatalog catalog;
  std::array<size_t, 3> right{};
  std::vector<std::thread> threads;
  threads.reserve(right.size());
  for (size_t& count : right) {
    threads.emplace_back([&] {
      for (int round = 0; round < 300; ++round) {
        const std::string name = "f" + std::to_string(round);
        const ByteBuffer schema = Schema().field(name, {kU8}).field(std::string(8000, 'x'), {kU8}).item();
        if (catalog.decode(event_of(schema, {1, 2})).fields.at(0).name == name) ++count;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == std::array<size_t, 3>{300, 300, 300});
}

TEST_CASE("a WPP event shows its GUID, message number and raw arguments") {
  const OwnedEvent event({}, {.provider = kMadeUpProvider, .id = 12, .kind = EventKind::kWpp}, {1, 0, 0, 0});
  CHECK(testing::full_name({}, event) == "/WPP(12)");
  CHECK(testing::json_of(SchemaCatalog().decode(event).fields) ==
        R"({"MessageGuid":"12345678-9abc-def0-1234-56789abcdef0","MessageNumber":12,"raw":"01000000"})");
}

TEST_CASE("an event that is one string needs no schema") {
  const EventType type = {.provider = kMadeUpProvider, .flags = 4, .kind = EventKind::kManifest};
  const OwnedEvent event({}, type, ByteWriter().utf16_string("100% done").take());
  CHECK(testing::shown({}, event) == R"({"Message":"100% done"})");
  CHECK(SchemaCatalog().decode(event).message == "100% done");
}

TEST_CASE("extended items become named values, and odd ones hex") {
  const OwnedEvent event = event_of(Schema().item(), {})
                               .with_item(ExtendedType::kRelatedActivity, kMadeUpProvider.bytes)
                               .with_item(ExtendedType::kSid, ByteBuffer{1, 1, 0, 0, 0, 0, 0, 5, 19, 0, 0, 0})
                               .with_item(ExtendedType::kPmcCounters, ByteWriter().u64(1).u64(2).view())
                               .with_item(ExtendedType::kPmcCounters, ByteWriter().u64(3).view())
                               .with_item(ExtendedType::kStack64, ByteBuffer(16))
                               .with_item(ExtendedType::kTerminalSession, ByteBuffer{1});
  CHECK(testing::json_of(extended_fields(event)) ==
        R"({"related_activity":"12345678-9abc-def0-1234-56789abcdef0","user_sid":"S-1-5-19","pmc_counters":[1,2],)"
        R"("pmc_counters_2":[3],"item_3":"01"})");
}

TEST_CASE("fields as JSON: addresses follow the style, at any depth") {
  const Fields fields = {{"at", {Values{{Address{0x7ff6}}}}},
                         {"low", {-std::numeric_limits<double>::infinity()}, "Low"}};
  const std::string sortable = R"({"at":["0x0000000000007ff6"],"low":"-Infinity"})";
  CHECK(fields_to_json_text(fields, AddressStyle::kSortable) == sortable);
  CHECK(fields_to_json(fields, AddressStyle::kSortable).dump() == sortable);
  CHECK(fields_to_json(fields, AddressStyle::kShort).dump() == R"({"at":["0x7ff6"],"low":"-Infinity"})");
  CHECK(labels_to_json(fields).dump() == R"({"low":"Low"})");
}

TEST_CASE("network addresses take their usual short forms") {
  CHECK(ip_address_text(ipv6({})) == "::");
  CHECK(ip_address_text(ipv6({0x2001, 0xdb8, 0, 0, 1, 0, 0, 1})) == "2001:db8::1:0:0:1");
  CHECK(ip_address_text(ipv6({1, 0, 2, 3, 4, 5, 6, 7})) == "1:0:2:3:4:5:6:7");
  CHECK(ip_address_text(ipv6({1, 0, 0, 2, 0, 0, 0, 0})) == "1:0:0:2::");
  CHECK(ip_address_text(ipv6({0, 0, 0, 0, 0, 0xFFFF, 0x0A00, 1})) == "::ffff:10.0.0.1");
  CHECK(socket_address_text(ByteBuffer{2, 0, 1, 187, 10, 0, 0, 1}) == "10.0.0.1:443");
  const ByteBuffer link_local = ipv6({0xfe80, 0, 0, 0, 0, 0, 0, 1});
  CHECK(socket_address_text(ByteWriter().u16(23).u16(0x5000).u32(0).bytes(link_local).u32(12).view()) ==
        "[fe80::1%12]:80");
  CHECK(socket_address_text(ByteBuffer{1, 0, 65}) == "010041");
}

}  // namespace
}  // namespace etwlens::events
