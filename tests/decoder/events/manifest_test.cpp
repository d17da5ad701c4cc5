#include <algorithm>

#include <doctest/doctest.h>

#include "decoder/base/text.h"
#include "decoder/events/payload/message_format.h"
#include "decoder/events/providers.h"
#include "tests/decoder/events/helpers.h"
#include "tests/support/errors.h"

namespace etwlens::events {
namespace {

using testing::error_from;
using testing::full_name;
using testing::kMadeUpProvider;
using testing::shown;
using writers::OwnedEvent;

constexpr std::string_view kManifest = R"xml(<?xml version="1.0" encoding="UTF-16"?>
<m:instrumentationManifest xmlns:m="http://schemas.microsoft.com/win/2004/08/events" xmlns:w="urn:standard">
<m:instrumentation><m:events>
<m:provider name="Acme-Shop" guid="{12345678-9ABC-DEF0-1234-56789ABCDEF0}">
<m:events>
<m:event value="1" task="Order" opcode="w:Start" template="Order" message="$(string.Order)"/>
<m:event value="0x2" version="1" task="task2" opcode="opcode10" template="Basket"/>
<m:event value="3" task="Order" opcode="w:Info" message="$(string.Missing)"/>
<m:event value="4" symbol="Closed"/>
<m:event value="5" opcode="Refund"/>
</m:events>
<m:tasks><m:task name="Order" value="1"/>
<m:task name="task2" value="2" message="Shopping Basket">
<m:opcodes><m:opcode name="opcode10" value="10" message="$(string.Fill)"/></m:opcodes></m:task></m:tasks>
<m:opcodes><m:opcode name="Refund" value="11"/></m:opcodes>
<m:maps>
<m:valueMap name="Size"><m:map value="0xFFFFFFFF" message="$(string.Large)"/></m:valueMap>
<m:bitMap name="Extras"><m:map value="1" message="Milk"/><m:map value="0x4" message="Sugar"/></m:bitMap>
</m:maps>
<m:templates>
<m:template tid="Order">
<m:data name="Item" inType="w:UnicodeString"/>
<m:data name="Size" inType="w:Int32" map="Size"/>
<m:data name="Extras" inType="w:UInt8" map="Extras"/>
<m:data name="Status" inType="w:Int32" outType="w:HResult"/>
</m:template>
<m:template tid="Basket">
<m:data name="Count" inType="w:UInt16"/>
<m:struct name="Lines" count="Count">
<m:data name="Length" inType="w:UInt8"/>
<m:data name="Name" inType="w:UnicodeString" length="Length"/>
<m:data name="Prices" inType="w:UInt8" count="Count"/>
</m:struct>
<m:data name="Code" inType="w:AnsiString" length="4"/>
<m:data name="From" inType="w:Binary" outType="w:IPv6"/>
<m:data name="Owner" inType="w:Pointer"/>
</m:template>
</m:templates>
</m:provider>
</m:events></m:instrumentation>
<m:localization>
<m:resources culture="de-DE"><m:stringTable>
<m:string id="Order" value="Bestellt"/><m:string id="Large" value="Groß"/></m:stringTable></m:resources>
<m:resources culture="en-US"><m:stringTable>
<m:string id="Order" value="%2 %1 with %3:%n%4"/><m:string id="Fill" value="Fill"/></m:stringTable></m:resources>
</m:localization>
</m:instrumentationManifest>)xml";

std::string edited(std::string_view from, std::string_view to) {
  std::string text(kManifest);
  return text.replace(text.find(from), from.size(), to);
}

SchemaCatalog catalog_with(Bytes manifest) {
  SchemaCatalog catalog;
  catalog.add(parse_manifest(manifest));
  return catalog;
}

OwnedEvent event_of(uint16_t id, uint8_t version = 0, ByteBuffer payload = {}) {
  return writers::manifest_event({.pointer_size = 4}, kMadeUpProvider, id, version, std::move(payload));
}

OwnedEvent order(uint8_t version = 0) {
  return event_of(1, version, ByteWriter().utf16_string("tea").u32(0xFFFFFFFF).u8(0x15).u32(0x80070005).take());
}
constexpr std::string_view kOrderMessage = "Groß tea with Milk|Sugar|0x10:\n0x80070005";

OwnedEvent basket() {
  ByteWriter payload;
  payload.u16(2).u8(1).u16('a').u8(5).u8(6).u8(0).u8(7).u8(8).narrow_string("ok").u8('x').fill(15).u8(1).u32(0x1000);
  return event_of(2, 1, payload.take());
}

OwnedEvent chunk(std::string_view text, uint16_t number, uint16_t count, uint32_t pid = 8) {
  const size_t size = text.size() / count + 1;
  ByteWriter payload;
  payload.u8(1).u8(1).u8(0).u8(0x5B).u16(count).u16(number).bytes(as_bytes(text.substr(number * size, size)));
  const EventType type = {.provider = kMadeUpProvider, .id = 0xFFFE, .opcode = 0xFE, .kind = EventKind::kManifest};
  return OwnedEvent({}, type, payload.take()).written_by(pid, 1);
}

// Describes event 1 as Stock/Count: a u8 `N` with a map, then N structures of a u8 `Size` and Size bytes `Data`.
ByteBuffer event_info() {
  constexpr size_t kProperties = 112;
  ByteWriter info;
  info.write(kMadeUpProvider).fill(16).u16(1).fill(3).u8(10).fill(62).u32(4).u32(2).u32(0);
  const auto property = [&](uint32_t flags, uint16_t in_type, uint16_t out_type, uint16_t count, uint16_t length) {
    info.u32(flags).u32(0).u16(in_type).u16(out_type).u32(0).u16(count).u16(length).u32(0);
  };
  property(0, 4, 0, 1, 1);
  property(0x1 | 0x4, 2, 2, 0, 0);
  property(0, 4, 0, 1, 1);
  property(0x2, 14, 0, 1, 2);
  const auto text = [&](size_t offset_at, std::string_view value) {
    info.patch(offset_at, static_cast<uint32_t>(info.size()));
    info.utf16_string(value);
  };
  text(52, "Acme-Store");
  text(68, "Stock ");
  text(72, "win:Count ");
  text(76, "%1 counted. ");
  size_t name_at = kProperties + 4;
  for (const char* name : {"N", "Items", "Size", "Data"}) text(std::exchange(name_at, name_at + 24), name);
  text(kProperties + 12, "Amounts");
  return info.take();
}

ByteBuffer map_info() {
  ByteWriter info;
  info.write(kMadeUpProvider).u32(24).u32(1).u32(1).u32(0).u32(40).u32(1);
  return info.utf16_string("Amounts").utf16_string("One ").take();
}

OwnedEvent metadata(uint8_t opcode, ByteBuffer payload) {
  return writers::classic_event({}, providers::kEventMetadata, opcode, 0, std::move(payload));
}

TEST_CASE("manifest: it lists its providers") {
  const std::vector<ManifestProvider> list = providers_of(*parse_manifest(as_bytes(kManifest)));
  REQUIRE(list.size() == 1);
  CHECK(list[0].guid == kMadeUpProvider);
  CHECK(list[0].name == "Acme-Shop");
  CHECK(list[0].event_count == 5);
}

TEST_CASE("manifest: events are named by task and opcode, else by symbol or id") {
  const SchemaCatalog catalog = catalog_with(as_bytes(kManifest));
  CHECK(full_name(catalog, order()) == "Acme-Shop/Order/Start");
  CHECK(full_name(catalog, basket()) == "Acme-Shop/ShoppingBasket/Fill");
  CHECK(full_name(catalog, event_of(3)) == "Acme-Shop/Order");
  CHECK(full_name(catalog, event_of(4)) == "Acme-Shop/Closed");
  CHECK(full_name(catalog, event_of(5)) == "Acme-Shop/EventID(5)/Refund");
  CHECK(full_name(catalog, event_of(6)) == "Acme-Shop/EventID(6)");
  CHECK(shown(catalog, event_of(6, 0, {1})) ==
        R"({"raw":"01"} No schema is known for this event. Upload its provider's manifest to decode it.)");
}

TEST_CASE("manifest: mapped values stay numbers, and their labels go into the message") {
  const SchemaCatalog catalog = catalog_with(as_bytes(kManifest));
  CHECK(shown(catalog, order()) == R"({"Item":"tea","Size":-1,"Extras":21,"Status":-2147024891})");
  CHECK(catalog.decode(order()).fields[1].label == "Groß");
  CHECK(catalog.decode(order()).message == kOrderMessage);
  CHECK(!catalog.decode(event_of(3)).message);
  CHECK(catalog.decode(event_of(1, 0, {'a', 0, 0, 0, 9})).message == "%2 a with %3:\n%4");
}

TEST_CASE("manifest: counts and lengths come from numbers, siblings and outer fields") {
  CHECK(shown(catalog_with(as_bytes(kManifest)), basket()) ==
        R"({"Count":2,"Lines":[{"Length":1,"Name":"a","Prices":[5,6]},{"Length":0,"Name":"","Prices":[7,8]}],)"
        R"("Code":"ok","From":"::1","Owner":"0x1000"})");
}

TEST_CASE("manifest: a newer event is read with the nearest older schema, and says so") {
  const SchemaCatalog catalog = catalog_with(as_bytes(kManifest));
  CHECK(catalog.decode(order(2)).problem ==
        "The event has version 2 and was read with the schema of version 0, so its fields may be wrong.");
  CHECK(full_name(catalog, event_of(2, 0)) == "Acme-Shop/EventID(2)");
}

TEST_CASE("manifest: every encoding that Windows saves gives the same result") {
  const ByteBuffer utf16 = ByteWriter().utf16_string(kManifest).take();
  ByteBuffer big_endian = ByteWriter().u16(0xFEFF).bytes(utf16).take();
  for (size_t at = 0; at < big_endian.size(); at += 2) std::swap(big_endian[at], big_endian[at + 1]);
  for (const ByteBuffer& file : {utf16, ByteWriter().u16(0xFEFF).bytes(utf16).take(), big_endian,
                                 ByteWriter().bytes(as_bytes("\xEF\xBB\xBF\r\n")).bytes(as_bytes(kManifest)).take(),
                                 ByteWriter().bytes(as_bytes(edited("ß", "\xDF"))).take()}) {
    CHECK(looks_like_manifest(Bytes(file).first(301)));
    CHECK(catalog_with(file).decode(order()).message == kOrderMessage);
  }
  CHECK(!looks_like_manifest(as_bytes("<WindowsPerformanceRecorder><Profiles/></WindowsPerformanceRecorder>")));
  CHECK(!looks_like_manifest(as_bytes("MZ instrumentationManifest")));
}

TEST_CASE("manifest: an error names the line and the cause") {
  const auto detail = [](std::string_view text) {
    return error_from([&] { parse_manifest(as_bytes(text)); }).detail();
  };
  CHECK(detail(edited("</m:tasks>", "</m:task>")) ==
        "Line 14 of the manifest: the XML is malformed (start-end tags mismatch).");
  CHECK(detail(edited("{12345678-9ABC-DEF0-", "")) == "Line 4 of the manifest: \"1234-56789ABCDEF0}\" is not a GUID.");
  CHECK(detail(edited("0x2", "70000")) ==
        "Line 7 of the manifest: the value \"70000\" is not a number from 0 to 65535.");
  CHECK(detail(edited("tid=\"Order", "tid=\"Other")) == "Line 6 of the manifest: no template is called \"Order\".");
  CHECK(detail(edited("length=\"Length", "length=\"Code")) ==
        "Line 31 of the manifest: the length \"Code\" is neither a number nor an earlier field.");
  CHECK(detail(edited("inType=\"w:Pointer\"", "")) == "Line 36 of the manifest: <m:data> has no inType.");
  CHECK(detail("<instrumentationManifest/>") == "The manifest describes no event provider.");
}

TEST_CASE("manifest: size and nesting are bounded") {
  CHECK(error_from([] { parse_manifest(ByteBuffer(kMaxManifestBytes + 1)); }).code() == ErrorCode::kTooLarge);
  std::string deep;
  for (int level = 0; level < 20'000; ++level) deep += "<struct>";
  for (int level = 0; level < 20'000; ++level) deep += "</struct>";
  CHECK(error_from([&] { parse_manifest(as_bytes(edited("</m:template>", deep + "</m:template>"))); }).detail() ==
        "Line 26 of the manifest: structures nest more than 16 deep.");
}

TEST_CASE("manifest: a mutated one is refused or decodes soundly") {
  std::mt19937 random(3);
  int accepted = 0;
  for (int round = 0; round < 300; ++round) {
    try {
      const SchemaCatalog catalog = catalog_with(testing::mutated(as_bytes(kManifest), random));
      for (const OwnedEvent& event : {order(), basket()}) testing::check_decodes_soundly(catalog, event);
      ++accepted;
    } catch (const Error& error) {
      REQUIRE(is_utf8(error.detail()));
    }
  }
  CHECK(accepted > 10);
}

TEST_CASE("message: escapes and inserts follow Windows") {
  const Fields fields = {{"a", {int64_t{-1}}}, {"b", {Values{{true}, {1.5}}}}};
  const FieldSchemas schemas = {{.name = "a", .type = FieldType::kInt16}, {.name = "b"}};
  CHECK(format_message("%1!d! is 0x%1!04X!, %2%t100%%%!%0 hidden", fields, schemas) ==
        "-1 is 0xFFFF, true, 1.5\t100%!");
  CHECK(format_message("Got %1! Good! %12 %q 5%", fields, schemas) == "Got -1! Good! %12 %q 5%");
}

TEST_CASE("EventSource: chunks join in any order, repeated and mixed with another process's") {
  const std::string older = edited(R"(<m:event value="4" symbol="Closed"/>)", "");
  std::vector<OwnedEvent> chunks = {chunk(older, 0, 1, 7), chunk("<broken", 0, 1), chunk(older, 1, 3, 9)};
  for (const uint16_t number : {0, 1, 1, 2}) chunks.push_back(chunk(kManifest, number, 3));
  std::mt19937 random(4);
  for (int round = 0; round < 20; ++round) {
    std::ranges::shuffle(chunks, random);
    SchemaCatalog catalog;
    for (const OwnedEvent& event : chunks) catalog.learn(event);
    CHECK(catalog.decode(order()).message == kOrderMessage);
    CHECK(full_name(catalog, event_of(4)) == "Acme-Shop/Closed");
    CHECK(full_name(catalog, chunks[0]) == "Acme-Shop/ManifestData");
  }
  CHECK(SchemaCatalog::carries_schema(chunks[0].type));
  CHECK(!SchemaCatalog::carries_schema(order().type));
}

TEST_CASE("EventSource: a flood of empty chunks is not kept for ever") {
  SchemaCatalog catalog;
  catalog.learn(chunk(kManifest, 0, 2));
  OwnedEvent empty = chunk("", 0, 2);
  for (empty.pid = 1000; empty.pid < 270'000; ++empty.pid) catalog.learn(empty);
  catalog.learn(chunk(kManifest, 1, 2));
  CHECK(catalog.decode(order()).problem);
  catalog.learn(chunk(kManifest, 0, 2));
  CHECK(catalog.decode(order()).message == kOrderMessage);
}

TEST_CASE("EventInfo: a merged file's schema decodes its events, whether the map comes first or last") {
  std::vector<OwnedEvent> records = {metadata(32, event_info()), metadata(32, event_info()), metadata(33, map_info())};
  for (int round = 0; round < 2; ++round, std::ranges::reverse(records)) {
    SchemaCatalog catalog;
    for (const OwnedEvent& record : records) catalog.learn(record);
    const OwnedEvent event = event_of(1, 0, {1, 2, 0xAB, 0xCD});
    CHECK(full_name(catalog, event) == "Acme-Store/Stock/Count");
    CHECK(shown(catalog, event) == R"({"N":1,"Items":[{"Size":2,"Data":"abcd"}]})");
    CHECK(catalog.decode(event).message == "One counted.");
  }
}

TEST_CASE("EventInfo: mutated records teach nothing or decode soundly") {
  std::mt19937 random(5);
  for (int round = 0; round < 2000; ++round) {
    SchemaCatalog catalog;
    catalog.learn(metadata(32, testing::mutated(event_info(), random)));
    catalog.learn(metadata(33, testing::mutated(map_info(), random)));
    testing::check_decodes_soundly(catalog, event_of(1, 0, {1, 2, 0xAB, 0xCD}));
  }
}

TEST_CASE("schema sources: the exact version wins, then the trace's own, then the latest upload") {
  SchemaCatalog catalog = catalog_with(as_bytes(kManifest));
  catalog.add(parse_manifest(as_bytes(edited("w:Start", "w:Stop"))));
  CHECK(catalog.names_of(order()).name == "Order/Stop");
  catalog.learn(metadata(32, event_info()));
  CHECK(catalog.names_of(order()).name == "Stock/Count");
  catalog.learn(chunk(kManifest, 0, 1));
  CHECK(catalog.names_of(order()).name == "Order/Start");
  catalog.add(parse_manifest(as_bytes(edited("w:Start\"", "w:Reply\" version=\"1\""))));
  CHECK(catalog.names_of(order(1)).name == "Order/Reply");
  CHECK(catalog.names_of(order(0)).name == "Order/Start");
}

}  // namespace
}  // namespace etwlens::events
