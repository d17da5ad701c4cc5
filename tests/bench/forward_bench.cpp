// Forwards every event of a made-up recording over HTTP, to a listener that takes them as ClickHouse would.
// Usage: forward_bench [--brief], which runs at a fiftieth of the rate, for a build that is not optimised.
#include <atomic>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "api/http/server.h"
#include "service/forward/forwarder.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"
#include "tests/bench/fake_recording.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::bench {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kRate = 100'000;
constexpr size_t kBriefDivisor = 50;
constexpr size_t kSeconds = 10;
constexpr size_t kBuffersPerSecond = 100;
constexpr std::chrono::milliseconds kPoll(10);
constexpr std::chrono::seconds kPatience(60);

class ForwardBench {
 public:
  explicit ForwardBench(size_t rate) : rate_(rate) {}

  int run() {
    keep_up();
    catch_up();
    return report_.exit_status();
  }

 private:
  void keep_up() {
    fmt::print("\n{} made-up events a second, all forwarded\n", rate_);
    const std::vector<writers::OwnedEvent> events = testing::MadeUpMachine(1).take(rate_ * kSeconds);
    const forward::Forwarder forwarder(settings(), recording_.store(), nullptr);
    const size_t buffer = rate_ / kBuffersPerSecond;
    Steady::time_point due = Steady::now();
    for (size_t first = 0; first < events.size(); first += buffer) {
      for (const Event& event : std::span(events).subspan(first, buffer)) recording_.deliver(event);
      due += std::chrono::nanoseconds(kNanosPerSecond / kBuffersPerSecond);
      std::this_thread::sleep_until(due);
    }
    report_.require(recording_.events_lost() == 0, "the recording loses nothing");
    await(forwarder);
    report_.at_most("from the last event to its row", std::chrono::duration<double>(Steady::now() - due).count(), 3,
                    "s");
  }

  // As after an outage.
  void catch_up() {
    fmt::print("\nThe same events as a backlog\n");
    os::remove(os::join(recording_.store().folder(), "forward.db"));
    bytes_ = 0;
    const Nanos cpu_before = os::process_usage().cpu_time;
    const Steady::time_point start = Steady::now();
    const auto rows = static_cast<double>(await(forward::Forwarder(settings(), recording_.store(), nullptr)));
    const double seconds = std::chrono::duration<double>(Steady::now() - start).count();
    report_.at_least("speed against that rate", rows / seconds / static_cast<double>(rate_), 2, "times");
    Report::figure("processor time, with the listener's",
                   static_cast<double>(os::process_usage().cpu_time - cpu_before) / rows, "ns/event");
    Report::figure("sent", static_cast<double>(bytes_) / rows, "bytes/event");
  }

  forward::Settings settings() const {
    return {.shards = {fmt::format("http://127.0.0.1:{}", listener_.port())},
            .host = "bench",
            .events = {"*"},
            .interval = kNanosPerSecond};
  }

  uint64_t await(const forward::Forwarder& forwarder) {
    const uint64_t held = recording_.store().trace("live").events;
    const auto sent = [&forwarder] { return forwarder.status().tables.at(0).sent; };
    const Steady::time_point deadline = Steady::now() + kPatience;
    while (sent() < held && Steady::now() < deadline) std::this_thread::sleep_for(kPoll);
    report_.require(sent() == held && held >= rate_ * kSeconds, "every event is sent once");
    return held;
  }

  void take(const std::shared_ptr<http::Exchange>& exchange) {
    exchange->read_body(
        UINT64_MAX, [this](Bytes piece) { bytes_ += piece.size(); },
        [exchange](const std::optional<Error>&) { exchange->reply({}); });
  }

  size_t rate_;
  std::atomic<uint64_t> bytes_ = 0;
  http::Server listener_{{}, [this](const std::shared_ptr<http::Exchange>& exchange) { take(exchange); }};
  FakeRecording recording_{Clock{}.frequency, {}};
  Report report_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  namespace bench = etwlens::bench;
  const bool is_brief = argc > 1 && std::string_view(argv[1]) == "--brief";
  return bench::ForwardBench(is_brief ? bench::kRate / bench::kBriefDivisor : bench::kRate).run();
}
