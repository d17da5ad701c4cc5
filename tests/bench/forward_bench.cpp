// Forwards every event of a made-up recording over HTTP, to a listener that takes them as ClickHouse would.
// A larger size multiplies the backlog.
#include <atomic>
#include <span>

#include <fmt/core.h>

#include "api/http/server.h"
#include "service/forward/forwarder.h"
#include "storage/os/folder.h"
#include "tests/bench/fake_recording.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::bench {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kRate = 100'000;
constexpr size_t kSeconds = 10;
constexpr size_t kBuffersPerSecond = 100;
constexpr std::chrono::milliseconds kPoll(10);
constexpr std::chrono::seconds kPatience(60);

class ForwardBench {
 public:
  explicit ForwardBench(const Report& report) : report_(report) {}

  int run() {
    report_.is_usual_size() ? keep_up() : pile_up();
    catch_up();
    return report_.exit_status();
  }

 private:
  void keep_up() {
    fmt::print("\n{} made-up events a second, all forwarded\n", kRate);
    const std::vector<writers::OwnedEvent> events = testing::MadeUpMachine(1).take(kRate * kSeconds);
    const forward::Forwarder forwarder(settings(), recording_.store(), nullptr);
    const size_t buffer = kRate / kBuffersPerSecond;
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

  // As fast as the store takes them, with a commit for each second's worth.
  void pile_up() {
    testing::MadeUpMachine machine(1);
    for (size_t second = 0; second < kSeconds * report_.scale(); ++second) {
      for (size_t count = 0; count < kRate; ++count) recording_.deliver(machine.next());
      report_.require(recording_.events_lost() == 0, "the recording loses nothing");
    }
  }

  // As after an outage.
  void catch_up() {
    fmt::print("\nThe events as a backlog\n");
    os::remove(os::join(recording_.store().folder(), "forward.db"));
    bytes_ = 0;
    const uint64_t held = recording_.store().trace("live").events;
    const auto drain = [this] { await(forward::Forwarder(settings(), recording_.store(), nullptr)); };
    const Job job{.name = "draining a backlog", .work = {held, "events"}, .action = drain, .uses_up_its_input = true};
    const Steady::time_point start = Steady::now();
    const double ms = report_.measure(1, {job})[0];
    const auto rows = static_cast<double>(held);
    const double seconds = std::chrono::duration<double>(Steady::now() - start).count();
    report_.at_least("speed against that rate", rows / seconds / static_cast<double>(kRate), 2, "times");
    Report::figure("processor time, with the listener's", 1e6 * ms / rows, "ns/event");
    Report::figure("sent", static_cast<double>(bytes_) / rows, "bytes/event");
  }

  forward::Settings settings() const {
    return {.shards = {fmt::format("http://127.0.0.1:{}", listener_.port())},
            .host = "bench",
            .events = {"*"},
            .interval = kNanosPerSecond};
  }

  void await(const forward::Forwarder& forwarder) {
    const uint64_t held = recording_.store().trace("live").events;
    const auto sent = [&forwarder] { return forwarder.status().tables.at(0).sent; };
    const Steady::time_point deadline = Steady::now() + kPatience * report_.scale();
    while (sent() < held && Steady::now() < deadline) std::this_thread::sleep_for(kPoll);
    report_.require(sent() == held && held >= kRate * kSeconds * report_.scale(), "every event is sent once");
  }

  void take(const std::shared_ptr<http::Exchange>& exchange) {
    exchange->read_body(
        UINT64_MAX, [this](Bytes piece) { bytes_ += piece.size(); },
        [exchange](const std::optional<Error>&) { exchange->reply({}); });
  }

  std::atomic<uint64_t> bytes_ = 0;
  http::Server listener_{{}, [this](const std::shared_ptr<http::Exchange>& exchange) { take(exchange); }};
  FakeRecording recording_{Clock{}.frequency, {}};
  Report report_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::ForwardBench({argc, argv}).run();
}
