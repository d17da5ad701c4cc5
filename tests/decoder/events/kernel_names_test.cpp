#include "decoder/events/kernel_names.h"

#include <doctest/doctest.h>

#include "decoder/events/provider_hash.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

TEST_CASE("a kernel event is found by WPR's name, its name in a trace or its hook id") {
  CHECK(find_hook("CSwitch") == 0x0524);
  CHECK(find_hook("systemcallexit") == 0x0F34);
  CHECK(find_hook("TcpIp/Send") == 0x060A);
  CHECK(find_hook("0x0F43") == 0x0F43);
  CHECK(find_hook("1316") == 0x0524);
  CHECK_FALSE(find_hook("0x2000"));
  CHECK_FALSE(find_hook("0x10524"));
  CHECK_FALSE(find_hook(""));
}

TEST_CASE("an image load has one hook, whichever class shows it") {
  CHECK(find_hook("ImageLoad") == 0x030A);
  CHECK(find_hook("Image/Load") == 0x030A);
  CHECK(wpr_event_name({.provider = providers::kImage, .opcode = 10}) == "ImageLoad");
  CHECK(switch_of(0x030A) == masks::kLoader);
}

TEST_CASE("only kernel events have hooks and WPR names") {
  CHECK(wpr_event_name({.provider = providers::kPerfInfo, .opcode = 52}) == "SystemCallExit");
  CHECK_FALSE(wpr_event_name({.provider = providers::kTcpIp, .opcode = 10}));
  CHECK_FALSE(wpr_event_name({.provider = providers::kHeapSnapshot, .opcode = 36}));
  CHECK_FALSE(hook_of({.provider = providers::kThread, .opcode = 36, .kind = EventKind::kManifest}));
}

TEST_CASE("hooks that share a group have their own switches") {
  const std::vector<std::pair<HookId, GroupMask>> expected = {
      {0x010A, 0x100},      {0x010C, 0x400},      {0x010E, 0x100},      {0x010F, 0x400},      {0x0220, 0x2000},
      {0x0443, 0x4000000},  {0x044C, 0x2000000},  {0x0524, 0x20000004}, {0x0530, 0x20002000}, {0x0532, 0x20000200},
      {0x0F34, 0x40000040}, {0x0F43, 0x20004000}, {0x0F44, 0x20000080}, {0x1233, 0x80008000}, {0x1239, 0x40008000},
      {0x123C, 0x44000000}, {0x123D, 0x40200000}, {0x123F, 0x40008000}};
  for (const auto& pair : expected) CHECK(switch_of(pair.first) == pair.second);
  CHECK_FALSE(switch_of(0x0720));
}

TEST_CASE("keywords go from name to mask and back") {
  CHECK(find_keyword("processthread") == 0x3);
  CHECK(keyword_name(0x40008000) == "IdleStates");
  CHECK(keyword_name(0x40200000) == "0x40200000");
  CHECK_FALSE(find_keyword("Lodaer"));
}

TEST_CASE("a provider's name hashes to the GUID that TraceLogging gives it") {
  CHECK(guid_from_name("CSharpTraceLoggingEventSource") == "a214eced-be64-5e23-fac1-1d7b9052efa4"_guid);
  CHECK(guid_from_name("microsoft.windows.kernel.timer") == "f2d06f08-592d-508c-c3aa-76f396fe18bd"_guid);
  // The longest name whose padding fits in one block, and the next.
  CHECK(guid_from_name(std::string(19, 'a')) == "a7021459-762a-5858-d40d-f5fe61f7cf82"_guid);
  CHECK(guid_from_name(std::string(20, 'a')) == "4a7e753b-a3a0-5739-762b-690db64a5965"_guid);
  CHECK_FALSE(guid_from_name(""));
  CHECK_FALSE(guid_from_name("Caf\xC3\xA9"));
}

}  // namespace
}  // namespace etwlens::events
