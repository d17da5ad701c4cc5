#include <stdexcept>

#include <doctest/doctest.h>

#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/builtin/layout.h"
#include "decoder/events/providers.h"
#include "decoder/events/subject.h"
#include "decoder/writers/kernel_events.h"
#include "tests/decoder/events/helpers.h"

namespace etwlens::events {
namespace {

using testing::full_name;
using writers::classic_event;
using writers::Life;
using writers::OwnedEvent;

constexpr writers::At k32Bit = {.pointer_size = 4};
constexpr Guid kKernelProcess = "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716"_guid;
constexpr Guid kKernelNetwork = "7dd42a49-5329-4832-8dfd-43d979153a88"_guid;

std::string described(const Event& event) {
  const SchemaCatalog catalog;
  return catalog.names_of(event).name + " " + testing::shown(catalog, event);
}

std::string described(const Guid& provider, uint8_t opcode, uint16_t version, ByteWriter& payload,
                      writers::At at = {}) {
  return described(classic_event(at, provider, opcode, version, payload.take()));
}

Subject subject_of(const Event& event) {
  return SubjectLocator(event.type).subject_of(event);
}

template <typename Visit>
void for_each_builtin_type(const Visit& visit) {
  for (const auto& [guid, provider] : builtin_schemas()) {
    for (const auto& [key, schema] : provider.events) {
      for (const uint8_t pointer_size : {4, 8}) {
        visit(EventType{.provider = guid,
                        .id = key.id,
                        .version = key.version,
                        .opcode = static_cast<uint8_t>(key.id),
                        .pointer_size = pointer_size,
                        .kind = key.kind},
              *schema.fields);
      }
    }
  }
}

TEST_CASE("kernel events: a process decodes in both pointer widths, with or without a user") {
  const ByteBuffer system_sid = {1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0};
  ByteWriter payload;
  payload.u32(0x8000'1000).u32(44).u32(4).u32(0xFFFF'FFFF).u32(259).u32(0x5000).u32(0xE000).u32(0).bytes(system_sid);
  CHECK(described(providers::kProcess, 1, 3, payload.narrow_string("a.exe").utf16_string("a -x"), k32Bit) ==
        R"(Process/Start {"UniqueProcessKey":"0x80001000","ProcessID":44,"ParentID":4,"SessionID":-1,"ExitStatus":259,)"
        R"("PageDirectoryBase":"0x5000","UserSID":"S-1-5-18","ImageFileName":"a.exe","CommandLine":"a -x"})");
  payload.u64(1).u32(44).u32(4).u32(1).u32(0).u32(0).narrow_string("a.exe").utf16_string("");
  CHECK(described(providers::kProcess, 2, 2, payload) ==
        R"(Process/Stop {"UniqueProcessKey":"0x1","ProcessID":44,"ParentID":4,"SessionID":1,"ExitStatus":0,)"
        R"("UserSID":"","ImageFileName":"a.exe","CommandLine":""})");
}

TEST_CASE("kernel events: a file operation's thread moves between versions 2 and 3") {
  ByteWriter payload;
  const std::string rest = R"("IoSize":512,"IoFlags":0})";
  CHECK(described(providers::kFileIo, 67, 2, payload.u64(4096).u64(1).u64(77).u64(2).u64(3).u32(512).u32(0)) ==
        R"(FileIO/Read {"Offset":4096,"IrpPtr":"0x1","ThreadID":77,"FileObject":"0x2","FileKey":"0x3",)" + rest);
  CHECK(described(providers::kFileIo, 67, 3, payload.u64(4096).u64(1).u64(2).u64(3).u32(77).u32(512).u32(0).u32(0)) ==
        R"(FileIO/Read {"Offset":4096,"IrpPtr":"0x1","FileObject":"0x2","FileKey":"0x3","ThreadID":77,)" + rest);
}

TEST_CASE("kernel events: the classes that no real trace holds decode as documented") {
  ByteWriter payload;
  CHECK(described(providers::kRegistry, 16, 2, payload.i64(5).u32(0xC0000034).u32(2).u64(9).utf16_string("Path")) ==
        R"(Registry/QueryValue {"InitialTime":5,"Status":3221225524,"Index":2,"KeyHandle":"0x9","ValueName":"Path"})");
  CHECK(described(providers::kPerfInfo, 50, 2, payload.i64(5).u64(16).u8(1).u16(0x160).u8(0).u32(3)) ==
        R"(PerfInfo/ISR {"InitialTime":5,"Routine":"0x10","ReturnValue":1,"Vector":352,"Message":3})");
  CHECK(described(providers::kPerfInfo, 69, 2, payload.i64(5).u32(16), k32Bit) ==
        R"(PerfInfo/TimerDPC {"InitialTime":5,"Routine":"0x10"})");
  CHECK(described(providers::kPerfInfo, 51, 2, payload.u64(16)) == R"(PerfInfo/SysClEnter {"SysCallAddress":"0x10"})");
  CHECK(described(providers::kPerfInfo, 47, 2, payload.u64(16).u32(7).u16(19).u16(0)) ==
        R"(PerfInfo/PMCSample {"InstructionPointer":"0x10","ThreadID":7,"ProfileSource":19})");
  CHECK(described(providers::kThread, 50, 2, payload.u32(7).u8(1).u8(0xFF).u8(1).u8(0)) ==
        R"(Dispatcher/ReadyThread {"AwakenedThreadID":7,"AdjustReason":1,"AdjustIncrement":-1,"Flags":1})");
  CHECK(described(providers::kDiskIo, 35, 2, payload.u64(16).u32(7)) ==
        R"(DiskIO/DriverMajorFunctionReturn {"Irp":"0x10","UniqMatchID":7})");
  CHECK(described(providers::kSplitIo, 32, 2, payload.u64(1).u64(2)) ==
        R"(SplitIo/VolMgr {"ParentIrp":"0x1","ChildIrp":"0x2"})");
  CHECK(described(providers::kPageFault, 11, 2, payload.u64(1).u64(2)) ==
        R"(Memory/DemandZeroFault {"VirtualAddress":"0x1","ProgramCounter":"0x2"})");
  CHECK(described(providers::kAlpc, 36, 2, payload.u32(1).utf16_string("Port")) ==
        R"(ALPC/WaitForNewMessage {"IsServerPort":1,"PortName":"Port"})");
  CHECK(described(providers::kPower, 61, 2, payload.u32(1).u32(2).u32(7).u32(8)) ==
        R"(Power/ProcessorIdleSelection {"SelectedState":1,"VetoCount":2,"VetoReasons":[7,8]})");
  CHECK(described(providers::kHeap, 33, 2, payload.u32(1).u32(48).u32(2).u32(3), k32Bit) ==
        R"(HeapTrace/Alloc {"HeapHandle":"0x1","AllocSize":48,"AllocAddress":"0x2","SourceID":3})");
  CHECK(described(providers::kProcessorTrace, 32, 2, payload.i64(5).u32(8).u32(9).u64(1).u32(2).u32(2).u16(0x8202)) ==
        R"(ProcessorTrace {"EventTimeStamp":5,"ProcessID":8,"ThreadID":9,"IptOption":1,"TraceSize":2,)"
        R"("TracePosition":2,"Trace":"0282"})");
}

TEST_CASE("kernel events: addresses and ports are in network order") {
  CHECK(described(writers::tcp(writers::Tcp::kReceive, {}, {8, {{10, 0, 0, 1}, 50000}, {{192, 0, 2, 7}, 443}}, 99)) ==
        R"(TcpIp/Recv {"ProcessID":8,"size":99,"daddr":"192.0.2.7","saddr":"10.0.0.1","dport":443,"sport":50000,)"
        R"("seqnum":0,"connid":"0x0"})");
}

TEST_CASE("kernel events: a sample's flags and priority share a byte") {
  ByteWriter payload;
  CHECK(described(providers::kPerfInfo, 46, 2, payload.u64(16).u32(7).u16(1).u8(13 << 3 | 2).u8(4)) ==
        R"(PerfInfo/Sample {"InstructionPointer":"0x10","ThreadID":7,"Count":1,"ExecutingDPC":false,)"
        R"("ExecutingISR":true,"Priority":13,"Rank":4})");
}

TEST_CASE("kernel events: compact switches add up their times, and a cut packet stays raw") {
  ByteWriter payload;
  payload.i64(1000).u32(40).u32(44).fill(14 * sizeof(uint32_t)).u8(8).u8(10).fill(14);
  payload.u16(5 << 2).u32(100'000 << 2 | 1);
  payload.u32(7 << 15 | 6 << 9 | 3 << 6 | 1 << 2 | 2);
  payload.u32(9 << 2 | 3).u32(12 << 15 | 15 << 10 | 40 << 4 | 0);
  CHECK(described(providers::kThread, 37, 2, payload.u8(3)) ==
        R"(Thread/CompCS {"Switches":[{"TimeStamp":1005,"OldThreadID":0},{"TimeStamp":101005,"OldThreadID":0},)"
        R"({"TimeStamp":101012,"OldThreadID":44,"OldThreadPriority":13,"OldThreadStateOrWaitReason":6},)"
        R"({"TimeStamp":101021,"OldThreadID":40,"OldThreadPriority":15,"OldThreadStateOrWaitReason":40,)"
        R"("NewThreadWaitTime":12}],"raw":"03"} The payload is longer than its schema describes.)");
}

TEST_CASE("kernel events: what does not fit the layout is kept as hex") {
  ByteWriter payload;
  CHECK(described(providers::kSplitIo, 32, 2, payload.u64(1).u16(0xBEEF)) ==
        R"(SplitIo/VolMgr {"ParentIrp":"0x1","raw":"efbe"} The field ChildIrp runs past the end of the payload.)");
  CHECK(described(providers::kAlpc, 33, 9, payload.u32(1).u8(2)) ==
        R"(ALPC/SendMessage {"MessageID":1,"raw":"02"} The payload is longer than its schema describes.)");
  CHECK(described(providers::kThread, 200, 2, payload.u8(1)) ==
        R"(Thread/Opcode(200) {"raw":"01"} No layout is known for this event.)");
  CHECK(full_name({}, classic_event({}, providers::kWnf, 32, 2, {})) == "Windows Kernel/Opcode(32)");
  CHECK(full_name({}, classic_event({}, testing::kMadeUpProvider, 3, 0, {})) == "/Opcode(3)");
}

TEST_CASE("kernel events: every layout takes any bytes soundly") {
  const SchemaCatalog catalog;
  std::mt19937 random(1);
  size_t types = 0;
  for_each_builtin_type([&](const EventType& type, const FieldSchemas& /*fields*/) {
    ByteBuffer payload(random() % 160);
    for (uint8_t& byte : payload) byte = static_cast<uint8_t>(random() % 2 == 0 ? random() : 0);
    testing::check_decodes_soundly(catalog, {.type = type, .payload = payload});
    ++types;
  });
  CHECK(types > 800);
}

TEST_CASE("kernel events: a mistake in a layout is found when it is read") {
  CHECK(parse_layout("v1: A v3+ B:u8 v4: C").at(3)->size() == 2);
  for (const char* layout : {"A:float", "A[Missing]", "A@cpu", "v1: A v1: B"}) {
    CHECK_THROWS_AS(parse_layout(layout), std::logic_error);
  }
}

TEST_CASE("subject: ids in the payload win over the header's") {
  CHECK(subject_of(writers::thread(Life::kStart, {}, {.pid = 8, .tid = 12}).written_by(4, 5)) == Subject{8, 12});
  CHECK(subject_of(writers::stack_walk({}, {0, 8, 12}, {1}).written_by(4, 5)) == Subject{8, 12});
  const ByteBuffer trace = ByteWriter().i64(0).u32(8).u32(12).fill(16).take();
  CHECK(subject_of(classic_event({}, providers::kProcessorTrace, 32, 2, trace)) == Subject{8, 12});
}

TEST_CASE("subject: the header gives the thread only for its own process") {
  const OwnedEvent start = writers::process(Life::kStart, {}, {.pid = 8, .name = "a.exe"});
  CHECK(subject_of(start.written_by(4, 5)) == Subject{8, kNoId});
  CHECK(subject_of(start.written_by(8, 5)) == Subject{8, 5});
  CHECK(subject_of(writers::image_id(k32Bit, {.pid = 8}).written_by(4, 5)) == Subject{8, kNoId});
  for (const auto& [provider, id] : {std::pair{kKernelProcess, uint16_t{1}}, {kKernelNetwork, 11}}) {
    const OwnedEvent event = writers::manifest_event({}, provider, id, 0, ByteWriter().u32(8).fill(40).take());
    CHECK(subject_of(event.written_by(4, 5)) == Subject{8, kNoId});
  }
}

TEST_CASE("subject: the header gives the process only for its own thread") {
  CHECK(subject_of(writers::sample(k32Bit, 12, 0x1000)) == Subject{kNoId, 12});
  CHECK(subject_of(writers::context_switch({}, 5, 12).written_by(4, 5)) == Subject{kNoId, 12});
  CHECK(subject_of(writers::sample({}, 12, 0x1000).written_by(8, 12)) == Subject{8, 12});
}

TEST_CASE("subject: an unknown or short payload leaves the header's ids") {
  CHECK(subject_of(classic_event({}, testing::kMadeUpProvider, 1, 3, ByteBuffer(64)).written_by(4, 5)) ==
        Subject{4, 5});
  CHECK(subject_of(classic_event({}, providers::kProcess, 1, 4, ByteBuffer(11)).written_by(4, 5)) == Subject{4, 5});
}

TEST_CASE("subject: every marked field is found where the decoder reads it") {
  const SchemaCatalog catalog;
  ByteWriter counting;
  for (uint8_t byte = 1; byte < 250; ++byte) counting.u8(byte);
  size_t marked = 0;
  for_each_builtin_type([&](const EventType& type, const FieldSchemas& fields) {
    const Event event = {.type = type, .payload = counting.view()};
    const DecodedEvent decoded = catalog.decode(event);
    for (const FieldSchema& field : fields) {
      if (field.role == Role::kNone) continue;
      const Subject subject = subject_of(event);
      const auto id = static_cast<uint32_t>(*as_unsigned(find_field(decoded.fields, field.name)->value));
      REQUIRE((field.role == Role::kProcess ? subject.pid : subject.tid) == id);
      ++marked;
    }
  });
  CHECK(marked > 400);
}

}  // namespace
}  // namespace etwlens::events
