#include "service/capture/live_capture.h"

#include <doctest/doctest.h>

#include "decoder/writers/kernel_events.h"
#include "service/capture/sessions.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/service/manual_time.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::capture {
namespace {

struct OnWindows {
  void start_service() {
    sessions.emplace(store.store(), SessionsOptions{.live = etw_capture(windows.system(), store.store()),
                                                    .min_free_bytes = 0,
                                                    .time = time.source()});
    sessions->start_always_on({}, {});
  }

  void run_program(uint32_t pid) {
    const writers::At now{windows.machine.counter()};
    windows.etw.write(writers::process(writers::Life::kStart, now, {.pid = pid, .name = "app.exe"}));
    windows.etw.flush();
    sessions->catch_up();
  }

  void pass_a_second() {
    windows.machine.advance(kNanosPerSecond);
    time.advance(kNanosPerSecond);
    sessions->catch_up();
  }

  testing::FakeWindows windows;
  testing::ManualTime time;
  testing::TestStore store;
  std::optional<Sessions> sessions;
};

TEST_CASE_FIXTURE(OnWindows, "the always-on session records from ETW, and outlives a stop from outside") {
  start_service();
  run_program(8);
  windows.etw.stop_from_outside(windows.etw.session_names().at(0));
  while (!sessions->status().always_on_obstacle) sessions->catch_up();
  pass_a_second();
  run_program(12);

  CHECK(store.sql("SELECT pid, start_ts FROM processes WHERE name = 'app.exe' ORDER BY 1", "live") ==
        "8|0; 12|1000000000");
  CHECK(store->trace("live").losses.size() == 1);
  sessions.reset();
  CHECK(windows.etw.session_names().empty());
}

TEST_CASE_FIXTURE(OnWindows, "where ETW only pretends to work, there is no always-on trace") {
  windows.act_as_wine();
  start_service();
  CHECK(sessions->status().always_on_obstacle->code() == ErrorCode::kUnsupported);
  CHECK(store->traces().empty());
}

}  // namespace
}  // namespace etwlens::capture
