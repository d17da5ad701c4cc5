#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/events/providers.h"
#include "storage/ingest/excerpt_writer.h"
#include "storage/store.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

struct ExcerptRig {
  explicit ExcerptRig(unsigned seed) {
    const testing::MachineShape shape{.processes = 6, .mean_life = 900, .cpus = 4, .distinct_stacks = 50};
    store.add(testing::MadeUpMachine(seed, shape).take(3000), "whole");
    const Nanos last = store->trace("whole").last_ts;
    range = {last / 3, last / 2};
  }

  TraceInfo save(Excerpt excerpt, uint64_t max_bytes = ExcerptWriter::kUnlimited) {
    TraceReader reader = store.read("whole");
    excerpt.range = range;
    return save_excerpt(store.store(), reader, excerpt, "part", max_bytes);
  }

  // Each event of the range with its process, and its frames with their modules.
  std::string story(const std::string& trace, const std::string& condition = "1") {
    return store.sql(fmt::format("SELECT ts, name, process_id, process, tid, fields,"
                                 " (SELECT group_concat(address || ifnull(module, '')) FROM stack_frames(e.id))"
                                 " FROM events e WHERE ts >= {} AND ts < {} AND name NOT LIKE 'StackWalk/%' AND {}"
                                 " ORDER BY ts",
                                 range.from, range.to, condition),
                     trace);
  }

  testing::TestStore store;
  TimeRange range;
};

TEST_CASE("an excerpt's events have the processes, modules and stacks that they had in the trace") {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    ExcerptRig rig(seed);
    const TraceInfo part = rig.save({});
    CHECK(part.span() == rig.range);
    CHECK(part.session.empty());
    CHECK(rig.story("whole").find("ntoskrnl.exe") != std::string::npos);
    CHECK(rig.story("part") == rig.story("whole"));
    const std::string living = fmt::format(
        "SELECT process_id, name, command_line, start_ts FROM processes WHERE start_ts < {} AND ifnull(end_ts, 1e18) "
        ">= {}",
        rig.range.to, rig.range.from);
    CHECK(rig.store.sql(living, "part") == rig.store.sql(living, "whole"));
  }
}

TEST_CASE("an excerpt of one process names no other") {
  ExcerptRig rig(5);
  const std::string id = rig.store.sql(fmt::format(
      "SELECT process_id FROM events WHERE name = 'PerfInfo/Sample' AND ts >= {} ORDER BY ts LIMIT 1", rig.range.from));
  rig.save({.processes = {ProcessId{std::stoll(id)}}});
  CHECK(rig.story("part", "process_id = " + id) == rig.story("whole", "process_id = " + id));
  CHECK(rig.store.sql("SELECT process_id FROM processes WHERE name LIKE 'app%'", "part") == id);
}

TEST_CASE("an excerpt's hooks drop events and change state") {
  ExcerptRig rig(6);
  rig.save({.edit_event = [](Event& record, const StoredEvent&) { return record.type.provider != providers::kProcess; },
            .edit_state =
                [](events::StateRecord& state) {
                  if (auto* const process = std::get_if<events::ProcessRecord>(&state)) process->command_line.clear();
                }});
  CHECK(rig.store.sql("SELECT count(*) FROM events WHERE name LIKE 'Process/%'", "part") == "0");
  CHECK(rig.store.sql("SELECT count(name) >= 6, count(command_line) FROM processes", "part") == "1|0");
}

TEST_CASE("an excerpt that is too large, or outside the trace, leaves nothing behind") {
  ExcerptRig rig(7);
  rig.range = {};
  CHECK(testing::error_from([&] { rig.save({}, 1000); }).code() == ErrorCode::kTooLarge);
  rig.range = {kMaxNanos - 1, kMaxNanos};
  CHECK(testing::error_from([&] { rig.save({}); }).code() == ErrorCode::kInvalidArgument);
  CHECK(rig.store->traces().size() == 1);
}

}  // namespace
}  // namespace etwlens::storage
