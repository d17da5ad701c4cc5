#include <map>
#include <string>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/decoder/events/helpers.h"
#include "tests/support/shared_data.h"

namespace etwlens::events {
namespace {

struct Trace {
  std::string file;
  size_t decoded = 0;    // to the payload's last byte
  size_t no_schema = 0;  // manifest events whose schema is not in the file
  std::string others;    // every event with any other problem, by name
};

void check_trace(const Trace& expected) {
  CAPTURE(expected.file);
  const std::optional<ByteBuffer> file = testing::shared_data("etl/" + expected.file);
  if (!file) return;
  Trace found;
  std::map<std::string, size_t> others;
  testing::visit_trace(*file, [&](const SchemaCatalog& catalog, const Event& event, int64_t /*time*/) {
    const DecodedEvent decoded = catalog.decode(event);
    if (!decoded.problem) {
      ++found.decoded;
    } else if (decoded.problem->starts_with("No schema")) {
      ++found.no_schema;
    } else {
      ++others[catalog.names_of(event).name];
    }
  });
  for (const auto& [name, count] : others) found.others += fmt::format("{} {};", count, name);
  CHECK(found.decoded == expected.decoded);
  CHECK(found.no_schema == expected.no_schema);
  CHECK(found.others == expected.others);
}

// No description of SysConfig's opcode 37 is public. The other named events are longer or newer than their schemas.
TEST_CASE("real traces: every event with a schema decodes to its last byte") {
  const std::vector<Trace> traces = {
      {"etlparser-ShutdownPerfDiagLogger.etl", 17078, 0, ""},
      {"etlparser-lxcore_kernel.etl", 4, 0, ""},
      {"etwlib-ms-rpc-capture-arrays.etl", 128, 0, "1 SysConfig/Opcode(37);"},
      {"filtrace-etw.etl", 15197, 7667, "384 CLRMethod/MethodILToNativeMap;1 GarbageCollection/GCAllocationTick;"},
      {"perfview-SelfDescribingSingleEvent.etl", 22, 0, "1 SysConfig/Opcode(37);"},
      {"perfview-diaghub-diaghub.kernel.1.etl", 16334, 1, ""},
      {"perfview-diaghub-diaghub.user_injected.1.etl", 1, 3, ""},
      {"perfview-gcevents.etl", 2, 69, ""},
      {"perfview-net.4.5.2.x64.etl", 162861, 1627,
       "14983 CLRStack/CLRStackWalk;2 ClrEnableParameters;1 SysConfig/Opcode(37);"},
      {"perfview-net.4.5.x86.etl", 63814, 122145, "2 ClrEnableParameters;"},
      {"perfview-primitive-types.etl", 7, 0, ""},
      {"perfview-smallEtlFile.etl", 1, 1, ""},
      {"s4-WindowsUpdate.etl", 82, 0, ""},
      {"sawbuck-image_data_32_v2.etl", 27, 0, ""},
      {"tx-HTTP_Server.etl", 1, 2041, ""},
      {"tx-KernelNetwork.etl", 8924, 0, ""},
  };
  for (const Trace& trace : traces) check_trace(trace);
}

// The fields of the first event of that name.
std::string first_event(Bytes file, const std::string& name) {
  std::string text;
  testing::visit_trace(file, [&](const SchemaCatalog& catalog, const Event& event, int64_t /*time*/) {
    if (text.empty() && testing::full_name(catalog, event) == name) text = testing::shown(catalog, event);
  });
  return text;
}

TEST_CASE("real traces: a TraceLogging structure keeps its members") {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/perfview-SelfDescribingSingleEvent.etl");
  if (!file) return;
  CHECK(first_event(*file, "MySource/TestEvent") == R"({"a":{"b":"Hello","c":"World!"}})");
}

TEST_CASE("real traces: Kernel-Network decodes without a schema in the file") {
  const std::optional<ByteBuffer> file = testing::shared_data("etl/tx-KernelNetwork.etl");
  if (!file) return;
  CHECK(first_event(*file, "Microsoft-Windows-Kernel-Network/KERNEL_NETWORK_TASK_UDPIP/DatareceivedoverUDPprotocol.") ==
        R"({"PID":1008,"size":30,"daddr":"224.0.0.252","saddr":"10.121.106.186","dport":5355,"sport":59880,)"
        R"("seqnum":0,"connid":0})");
}

}  // namespace
}  // namespace etwlens::events
