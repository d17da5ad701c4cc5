#include <doctest/doctest.h>

#include "decoder/writers/kernel_events.h"
#include "storage/queries/ipt/question.h"
#include "storage/queries/ipt/search.h"
#include "tests/support/errors.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

writers::OwnedEvent empty_path_of(uint32_t tid, writers::At trigger) {
  const ipt::Payload payload{.trigger_raw_time = trigger.time, .pid = 8, .tid = tid};
  return {{trigger.time + 1, trigger.cpu}, ipt::processor_trace_type(), payload.serialize()};
}

}  // namespace

TEST_CASE("the paths after an event are those on its thread or its processor") {
  testing::TestStore store;
  store.add({empty_path_of(12, {10, 0}), writers::system_call_enter({20, 0}, 0).written_by(8, 12),
             empty_path_of(13, {30, 1}), empty_path_of(13, {40, 0}), empty_path_of(12, {50, 1})});
  TraceReader reader = store.read();
  const auto after = [&reader](IptOrigin origin) {
    IptEventScan scan(reader, {}, std::nullopt, origin);
    std::vector<EventId> ids;
    for (const IptEvent& event : ipt_events(scan, 9)) ids.push_back(event.id);
    return ids;
  };
  const IptOrigin origin = ipt_origin(reader.event(2));
  CHECK(after(origin) == std::vector<EventId>{4, 5});
  CHECK(after({.position = origin.position, .tid = origin.tid}) == std::vector<EventId>{5});
  CHECK(after({.position = origin.position, .cpu = origin.cpu}) == std::vector<EventId>{4});
}

TEST_CASE("a search counts damaged events, and says when a function needs a PDB") {
  testing::TestStore store;
  const writers::Image driver{.path = "net.sys", .base = 0xFFFFF80000100000, .size = 0x3000};
  store.add({image(writers::Life::kRundownStart, {0}, driver),
             empty_path_of(12, {10}),
             {{20}, ipt::processor_trace_type(), ByteBuffer(40)}});
  TraceReader reader = store.read();
  const auto search = [&](std::string_view through) {
    IptSource source(store.store(), reader);
    IptEventScan scan(reader, {});
    return search_ipt(source, scan, through, 9);
  };
  const IptEffort effort = search("net").effort;
  CHECK(effort.events == 2);
  CHECK(effort.incomplete == 1);
  CHECK(testing::contains(testing::error_from([&] { search("net!Send"); }).detail(), "Without the PDB"));
}

TEST_CASE("the overview tells of failed system calls whose paths were recorded") {
  testing::TestStore store;
  store.add({writers::system_call_exit({5}, 0xC0000001), writers::system_call_exit({10}, 0), empty_path_of(12, {10}),
             writers::system_call_exit({20}, 0xC0000022), empty_path_of(12, {20})});
  TraceReader reader = store.read();
  CHECK(can_answer(reader.index(), kIptQuestion));
  CHECK(kIptQuestion.find(reader, {}).at(0).text ==
        "Of 2 recorded paths, 1 ended in a system call that failed; the first, event 5, with status 0xc0000022.");
  CHECK(kIptQuestion.find(reader, {.to = 1500}).empty());
}

}  // namespace etwlens::storage
