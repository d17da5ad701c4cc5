#include <doctest/doctest.h>

#include "decoder/writers/kernel_dump_writer.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/pe_writer.h"
#include "storage/queries/ipt/events.h"
#include "storage/queries/ipt/input.h"
#include "tests/support/errors.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using writers::At;
using writers::Life;

constexpr uint64_t kTracedBase = 0xFFFFF80000100000;
constexpr uint32_t kTracedTid = 12;

writers::OwnedEvent trace_after(At trigger) {
  const ipt::Payload payload{.trigger_raw_time = trigger.time, .pid = 8, .tid = kTracedTid};
  return {{trigger.time + 3, trigger.cpu}, ipt::processor_trace_type(), payload.serialize()};
}

writers::Image build(uint32_t time_stamp) {
  return {.path = "net.sys", .base = kTracedBase, .size = 0x3000, .time_stamp = time_stamp};
}

// Its one byte of code tells the build.
ByteBuffer file_of(uint8_t time_stamp) {
  return writers::write_pe({.code = {time_stamp}, .timestamp = time_stamp});
}

// Build 1 is replaced by build 2 between two traces.
void add_reload(testing::TestStore& store) {
  store.add({image(Life::kRundownStart, {0}, build(1)), trace_after({100}), image(Life::kEnd, {200}, build(1)),
             image(Life::kStart, {300}, build(2)), trace_after({400})});
}

// 0 if there is no code.
int build_seen(testing::TestStore& store, size_t event, const std::vector<ipt::Placement>& images = {}) {
  TraceReader reader = store.read();
  const IptInput input = IptSource(store.store(), reader, {images}).input(ipt_events(reader, {}, {}, 9).at(event).id);
  ByteBuffer code(1);
  input.code().read(kTracedBase + writers::PeSpec::kCodeRva, code);
  return code[0];
}

}  // namespace

TEST_CASE("the trigger is the event of the same time on the same processor, by WPR's name") {
  testing::TestStore store;
  store.add({writers::system_call_enter({100, 0}, kTracedBase), writers::context_switch({100, 1}, kTracedTid, 99),
             writers::stack_walk({100, 1}, {100, 8, kTracedTid}, {kTracedBase}), trace_after({100, 1}),
             writers::tcp(writers::Tcp::kSend, {200}, {}), trace_after({200}), trace_after({300})});
  TraceReader reader = store.read();
  std::vector<std::string> triggers;
  for (const IptEvent& event : ipt_events(reader, {}, {}, 9))
    triggers.push_back(event.trigger ? event.trigger->name : "");
  CHECK(triggers == std::vector<std::string>{"CSwitch", "TcpIp/Send", ""});
  CHECK(ipt_events(reader, {.cpu = 1}, {}, 9).size() == 1);
}

TEST_CASE("uploaded images are chosen by the key that the trace has at the time") {
  testing::TestStore store;
  add_reload(store);
  store->artifacts().add("new.sys", file_of(2));
  CHECK(build_seen(store, 0) == 0);
  CHECK(build_seen(store, 1) == 2);
  store->artifacts().add("old.sys", file_of(1));
  CHECK(build_seen(store, 0) == 1);
  CHECK(build_seen(store, 1, {{"old.sys"}, {"new.sys"}}) == 2);
}

TEST_CASE("events with the same modules share their code, and a reload ends that") {
  testing::TestStore store;
  store.add({image(Life::kRundownStart, {0}, build(1)), trace_after({100}), trace_after({150}),
             image(Life::kEnd, {200}, build(1)), image(Life::kStart, {300}, build(2)), trace_after({400})});
  TraceReader reader = store.read();
  IptSource source(store.store(), reader);
  const std::vector<IptEvent> events = ipt_events(reader, {}, {}, 9);
  const auto code_of = [&](size_t index) { return source.recording(reader.event(events.at(index).id)).code; };
  CHECK(code_of(0) == code_of(1));
  CHECK(code_of(1) != code_of(2));
}

TEST_CASE("a full or bitmap kernel dump supplies the code of the build that it lists, and is refused for another") {
  testing::TestStore store;
  add_reload(store);
  const uint64_t code = kTracedBase + writers::PeSpec::kCodeRva;
  for (const auto type : {dump::KernelDumpType::kFull, dump::KernelDumpType::kKernelBitmap}) {
    const std::vector<dump::Module> modules = {{kTracedBase + 0x1000000, 0x100000, 9, 0, "ntoskrnl.exe"},
                                               {kTracedBase, 0x3000, 2, 0, "net.sys"}};
    const ByteBuffer file = writers::write_kernel_dump({.type = type, .modules = modules, .memory = {{code, {0xC3}}}});
    const IptCodeOptions options{.dump = store.import(file, {.name = "dump"}).id};
    TraceReader reader = store.read("test");
    const std::vector<IptEvent> events = ipt_events(reader, {}, {}, 9);
    IptSource source(store.store(), reader, options);
    ByteBuffer read(1);
    source.input(events.at(1).id).code().read(code, read);
    CHECK(read[0] == 0xC3);
    CHECK(testing::error_from([&] { source.input(events.at(0).id); }).code() == ErrorCode::kConflict);
  }
}

TEST_CASE("a named image of a build that the trace never had is refused") {
  testing::TestStore store;
  add_reload(store);
  store->artifacts().add("net.sys", file_of(3));
  CHECK(testing::contains(testing::error_from([&] { build_seen(store, 0, {{"net.sys"}}); }).detail(), "000000013000"));
}

TEST_CASE("a damaged ProcessorTrace event is listed but not decoded, and another event is not found") {
  testing::TestStore store;
  store.add({writers::system_call_exit({1}, 0), {{2}, ipt::processor_trace_type(), ByteBuffer(40)}});
  TraceReader reader = store.read();
  CHECK_FALSE(ipt_events(reader, {}, {}, 9).at(0).bytes);
  CHECK(testing::error_from([&] { IptSource(store.store(), reader).input(1); }).code() == ErrorCode::kNotFound);
  CHECK(testing::error_from([&] { IptSource(store.store(), reader).input(2); }).code() == ErrorCode::kUnreadable);
}

}  // namespace etwlens::storage
