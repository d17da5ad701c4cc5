#include "decoder/writers/kernel_events.h"

#include <doctest/doctest.h>

#include "decoder/events/schema_catalog.h"

namespace etwlens::writers {
namespace {

// The schemas are checked against real traces, so they can judge the builders. A payload of the wrong layout spoils
// its last field or leaves bytes over.
std::string field_of(const Event& event, std::string_view name) {
  const events::DecodedEvent decoded = events::SchemaCatalog().decode(event);
  CHECK(decoded.problem.value_or("") == "");
  CHECK(events::find_field(decoded.fields, events::kRawField) == nullptr);
  std::string all;
  for (const events::Field& field : decoded.fields) {
    if (field.name == name) return to_text(field.value);
    all += field.name + ' ';
  }
  return "none among " + all;
}

TEST_CASE("built kernel events decode by the kernel's schemas, in both widths") {
  for (const At at : {At{.pointer_size = 4}, At{.pointer_size = 8}}) {
    const Image library{.pid = 8, .path = R"(C:\a.dll)", .base = 0x1000, .size = 0x2000, .time_stamp = 77};
    const Connection connection{8, {{10, 0, 0, 1}, 50000}, {{192, 0, 2, 7}, 443}};
    CHECK(field_of(process(Life::kStart, at, {.pid = 8, .name = "a.exe", .command_line = "a ü"}), "CommandLine") ==
          "a ü");
    CHECK(field_of(thread(Life::kRundownEnd, at, {.pid = 8, .tid = 12, .name = "worker"}), "ThreadName") == "worker");
    CHECK(field_of(image(Life::kStart, at, library), "FileName") == library.path);
    CHECK(field_of(image_id(at, library), "OriginalFileName") == "a.dll");
    CHECK(field_of(image_pdb(at, library, {.path = "a.pdb"}), "PDBFileName") == "a.pdb");
    CHECK(field_of(sample(at, 12, 0x1234), "ThreadID") == "12");
    CHECK(field_of(context_switch(at, 12, 16), "NewThreadID") == "16");
    CHECK(field_of(system_call_enter(at, 0x1234), "SysCallAddress") == "0x1234");
    CHECK(field_of(system_call_exit(at, 5), "SysCallNtStatus") == "5");
    CHECK(field_of(stack_walk(at, {1, 8, 12}, {0x10, 0x20}), "Frames") == "0x10, 0x20");
    CHECK(field_of(stack_key(at, {1, 8, 12}, 0x99), "StackKey") == "0x99");
    CHECK(field_of(stack_key_definition(at, 0x99, {0x10, 0x20}), "Frames") == "0x10, 0x20");
    for (const Tcp what :
         {Tcp::kSend, Tcp::kReceive, Tcp::kConnect, Tcp::kDisconnect, Tcp::kRetransmit, Tcp::kAccept}) {
      CHECK(field_of(tcp(what, at, connection, 99), "dport") == "443");
    }
  }
}

TEST_CASE("an owned event outlives the one that it was copied from") {
  const OwnedEvent copy(
      static_cast<const Event&>(system_call_exit({}, 0x04030201).with_item(ExtendedType::kSid, as_bytes("sid"))));
  CHECK(as_text(copy.payload) == "\1\2\3\4");
  CHECK(as_text(find_extended_item(copy.extended, ExtendedType::kSid).value_or(Bytes())) == "sid");
}

}  // namespace
}  // namespace etwlens::writers
