#include "decoder/redaction/redactor.h"

#include <random>
#include <tuple>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/base/text.h"
#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/pe_writer.h"

namespace etwlens::redaction {
namespace {

using writers::OwnedEvent;

constexpr Guid kVendor = "11111111-2222-3333-4444-555555555555"_guid;

struct Redacted {
  // Studies them all, and redacts the last.
  explicit Redacted(const std::vector<OwnedEvent>& events) {
    Redactor redactor;
    for (const OwnedEvent& each : events) redactor.study(each);
    event = OwnedEvent(redactor.redact(events.back(), removals));
  }

  std::string field(std::string_view name) const {
    const events::DecodedEvent decoded = events::SchemaCatalog().decode(event);
    CHECK_FALSE(decoded.problem);
    const events::Field* const found = events::find_field(decoded.fields, name);
    return found != nullptr ? events::to_text(found->value) : "absent";
  }

  OwnedEvent event;
  Removals removals;
};

// `fields` gives each name with its in-type and flags.
OwnedEvent self_describing(const std::vector<std::pair<std::string, uint8_t>>& fields, ByteWriter& payload) {
  ByteWriter schema;
  schema.u16(0).u8(0).narrow_string("Login");
  for (const auto& [name, type] : fields) schema.narrow_string(name).u8(type);
  schema.patch(0, static_cast<uint16_t>(schema.size()));
  return writers::manifest_event({1}, kVendor, 0, 0, payload.take())
      .with_item(ExtendedType::kTraceLoggingSchema, schema.view());
}

OwnedEvent started_by_margaret() {
  return writers::process(writers::Life::kStart, {1},
                          {.pid = 8, .name = "app.exe", .command_line = R"(app C:\Users\Margaret\a \\vault7\b)"});
}

TEST_CASE("redaction: a process keeps its name and ids, and loses its command line") {
  const Redacted process({started_by_margaret()});
  CHECK(process.field("ImageFileName") == "app.exe");
  CHECK(process.field("ProcessID") == "8");
  CHECK(process.field("CommandLine").empty());
  CHECK(process.removals.fields.contains("CommandLine"));
}

TEST_CASE("redaction: paths keep only what every machine has") {
  PrivateNames names;
  names.add("Margaret");
  names.add("al.CONTOSO");
  StandIns stand_ins(names);
  for (const std::string kept : {R"(\SystemRoot\System32\drivers\tcpip.sys)", R"(C:\Program Files\Calc\calc.exe)",
                                 R"(\Device\HarddiskVolume3\)", R"(\Device\HarddiskVolume3\$Mft)", "hal.dll", ""}) {
    CHECK(stand_ins.file_path(kept) == kept);
  }
  CHECK(stand_ins.file_path(R"(C:\Users\joe\tool.exe)") == R"(C:\redacted-1\tool.exe)");
  CHECK(stand_ins.file_path(R"(\??\D:\CV of Joe.docx)") == R"(\??\D:\redacted-2.docx)");
  CHECK(stand_ins.file_path(R"(\Device\HarddiskVolume3\cv of joe.DOCX)") ==
        R"(\Device\HarddiskVolume3\redacted-2.docx)");
  CHECK(stand_ins.file_path(R"(C:\Users\joe.smith)") == R"(C:\redacted-3)");
  CHECK(stand_ins.file_path(R"(\\nas\share\Windows\System32\a.dll)") == R"(\redacted-4\a.dll)");
  CHECK(stand_ins.file_path(R"(C:\Windows\System32\S-1-5-21-1-2-3-4\a.dll)") == R"(C:\redacted-5\a.dll)");
  CHECK(stand_ins.program_path(R"(C:\Program Files\MARGARETS\al-tool.exe)") ==
        R"(C:\Program Files\redactedS\redacted-tool.exe)");
}

TEST_CASE("redaction: names that one event gives away leave the text of others") {
  const auto named = [](const std::string& name) {
    return Redacted({started_by_margaret(), writers::thread(writers::Life::kStart, {2}, {8, 12, name})})
        .field("ThreadName");
  };
  CHECK(named(".NET Finalizer") == ".NET Finalizer");
  CHECK(named("sync margaret VAULT7") == "sync redacted redacted");
  CHECK(named("to 10.1.2.3") == "redacted-1");
}

TEST_CASE("redaction: addresses get stand-ins, and ports and loopback stay") {
  const Redacted sent({writers::tcp(writers::Tcp::kSend, {1}, {8, {{127, 0, 0, 1}, 5000}, {{198, 51, 100, 7}, 443}})});
  CHECK(sent.field("saddr") == "127.0.0.1");
  CHECK(sent.field("daddr") == "240.0.0.1");
  CHECK(sent.field("dport") == "443");
}

TEST_CASE("redaction: another provider's event keeps only the numbers that are no addresses") {
  ByteWriter payload;
  payload.utf16_string("secret").u32(70'000).u32(0x0764'33C6).u32(0x0A00'0001).u16(2).u8('h').u8('i').u16(3);
  payload.bytes(as_bytes("abc")).u32(16);
  const OwnedEvent login = self_describing(
      {{"Who", 1}, {"Took", 8}, {"Peer", 8}, {"RemoteAddr", 8}, {"Letters", 0x44}, {"Counted", 23}, {"AddrSize", 8}},
      payload);
  const Redacted redacted({writers::tcp(writers::Tcp::kSend, {1}, {8, {}, {{198, 51, 100, 7}, 443}}), login});
  CHECK(redacted.removals.fields == std::set<std::string>{"Who", "Peer", "RemoteAddr", "Letters", "Counted"});
  CHECK(redacted.field("Took") == "70000");
  CHECK(redacted.field("AddrSize") == "16");
  CHECK(redacted.field("Peer") == "0");
  CHECK(redacted.field("Counted").empty());
}

TEST_CASE("redaction: a payload that is unknown, short or too long is dropped, and its stack stays") {
  const ByteBuffer stack(16, 7);
  for (const OwnedEvent& event : {writers::manifest_event({1}, kVendor, 1, 0, ByteBuffer(20, 'a')),
                                  writers::classic_event({1}, providers::kAlpc, 33, 2, ByteBuffer(3, 'a')),
                                  writers::classic_event({1}, providers::kAlpc, 33, 2, ByteBuffer(9, 'a')),
                                  writers::classic_event({1}, providers::kWinSat, 33, 0, ByteBuffer(9, 'a'))}) {
    const Redacted redacted({event.with_item(ExtendedType::kStack64, stack).with_item(ExtendedType::kPsmKey, stack)});
    CHECK(redacted.event.payload.empty());
    CHECK(redacted.removals.payloads == 1);
    CHECK(find_extended_item(redacted.event.extended, ExtendedType::kStack64));
    CHECK_FALSE(find_extended_item(redacted.event.extended, ExtendedType::kPsmKey));
  }
}

TEST_CASE("redaction: a user's SID gets a stand-in, and the system's stays") {
  const auto redacted_sid = [](const std::vector<uint32_t>& parts) {
    ByteWriter sid;
    sid.u8(1).u8(static_cast<uint8_t>(parts.size())).fill(5).u8(5);
    for (const uint32_t part : parts) sid.u32(part);
    const Redacted redacted({started_by_margaret().with_item(ExtendedType::kSid, sid.view())});
    return hex_bytes(find_extended_item(redacted.event.extended, ExtendedType::kSid).value().subspan(8));
  };
  CHECK(redacted_sid({18}) == "12000000");
  CHECK(redacted_sid({21, 111, 222, 333, 1001}) == "1500000000000000000000000000000001000000");
}

TEST_CASE("redaction: an image keeps its code and its keys, and loses names and its PDB's folder") {
  const Bytes code = as_bytes(" margaret ");
  ByteBuffer file = writers::write_pe({.code = {code.begin(), code.end()},
                                       .pdb = "D:\\Jos\xE9\\app.pdb",
                                       .pdb_guid = kVendor,
                                       .imports = {{.module = "vault7.dll", .name = "Open"}}});
  const pe::Identity before = pe::PeFile(file).identity();
  Redactor redactor;
  redactor.study(started_by_margaret());
  redactor.redact_image(file);
  const pe::Identity after = pe::PeFile(file).identity();
  CHECK(std::tie(after.key, after.pdb, after.pdb_key) == std::tie(before.key, before.pdb, before.pdb_key));
  CHECK(contains_ignoring_case(as_text(file), " margaret "));
  CHECK(contains_ignoring_case(as_text(file), "xxxxxxx\\app.pdb"));
  CHECK_FALSE(contains_ignoring_case(as_text(file), "vault7"));
}

TEST_CASE("redaction: paths among an image's code lose their names, in any encoding") {
  ByteWriter code;
  code.narrow_string(R"(C:\Users\Margaret\a.c)")
      .narrow_string(
          "C:\\Users\\Ren\xE9"
          "e\\b.c");
  code.utf16_string(R"(C:\Users\bob\c.c)")
      .bytes(as_bytes("A\\bob\xC3"));  // pop r12, and bytes that only look like a name
  ByteBuffer file = writers::write_pe({.code = code.take()});
  Redactor().redact_image(file);
  CHECK(contains_ignoring_case(as_text(file), R"(\xxxxxxxx\a.c)"));
  CHECK(contains_ignoring_case(as_text(file), R"(\xxxxx\b.c)"));
  CHECK(contains_ignoring_case(as_text(file), as_text(ByteWriter().utf16_string(R"(\xxx\c.c)").view())));
  CHECK(contains_ignoring_case(as_text(file), "A\\bob\xC3"));
}

TEST_CASE("redaction: a name is found in other alphabets' capitals, and before a digit") {
  PrivateNames names;
  for (const char* name : {"Renée", "Ольга", "Łukasz", "Margaret"}) names.add(name);
  CHECK(names.scrub("RENÉE ОЛЬГА ольга łukasz") == "redacted redacted redacted redacted");
  ByteBuffer file = ByteWriter().narrow_string("margaret2 margarets").take();
  names.mask(file);
  CHECK(as_text(file).starts_with("xxxxxxxx2 margarets"));
}

TEST_CASE("redaction: whatever the bytes, what is left of a built-in event is nothing or fits its schema") {
  std::mt19937 random(9);
  Redactor redactor;
  Removals removals;
  std::vector<events::FieldPlace> places;
  size_t kept = 0;
  for (const auto& [guid, provider] : events::builtin_schemas()) {
    for (const auto& [key, schema] : provider.events) {
      for (int round = 0; round < 8; ++round) {
        ByteBuffer payload(random() % 64);
        for (uint8_t& byte : payload) byte = random() % 3 == 0 ? static_cast<uint8_t>(random()) : 0;
        payload.resize(payload.size() + 200);
        const EventType type{.provider = guid,
                             .id = key.id,
                             .version = key.version,
                             .opcode = static_cast<uint8_t>(key.id),
                             .kind = key.kind};
        redactor.study({.type = type, .payload = payload});
        const Bytes left = redactor.redact({.type = type, .payload = payload}, removals).payload;
        if (left.empty()) continue;
        ++kept;
        REQUIRE_MESSAGE(events::place_fields(*schema.fields, left, 8, places), schema.name);
      }
    }
  }
  CHECK(kept > 500);
}

}  // namespace
}  // namespace etwlens::redaction
