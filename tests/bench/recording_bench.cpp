// The cost of recording made-up events through the fake ETW, at an everyday rate and in bursts.
// A larger size multiplies the everyday rate, and has no bursts. soak_bench covers longer times.
#include <ctime>
#include <span>

#include <fmt/core.h>

#include "storage/os/process.h"
#include "tests/bench/fake_recording.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::bench {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kEverydayRate = 20'000;
constexpr size_t kBurstRate = 500'000;
constexpr size_t kEverydaySeconds = 30;
constexpr int kBursts = 3;
constexpr size_t kBurstSeconds = 2;
constexpr size_t kBuffersPerSecond = 100;
constexpr double kMegabyte = 1 << 20;

Nanos thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}

double seconds_since(Steady::time_point start) {
  return std::chrono::duration<double>(Steady::now() - start).count();
}

class RecordingBench {
 public:
  explicit RecordingBench(const Report& report) : report_(report) {}

  int run() {
    everyday();  // first, as the bursts' events would count as our memory
    if (report_.is_usual_size()) bursts();
    report_.require(recording_.store().trace("live").last_event_id >= static_cast<int64_t>(delivered_),
                    "every event is stored");
    return report_.exit_status();
  }

 private:
  void everyday() {
    const size_t rate = kEverydayRate * report_.scale();
    fmt::print("\n{} made-up events a second\n", rate);
    const Nanos others_before = os::process_usage().cpu_time - thread_cpu_time();
    const Steady::time_point start = Steady::now();
    Steady::time_point due = start;
    for (size_t buffer = 0; buffer < kEverydaySeconds * kBuffersPerSecond; ++buffer) {
      deliver(machine_.take(rate / kBuffersPerSecond), rate, due);
    }
    const uint64_t lost = recording_.events_lost();
    const os::ProcessUsage usage = os::process_usage();
    const double percent = 100 / (seconds_since(start) * kNanosPerSecond);
    const auto cpu_time = static_cast<double>(usage.cpu_time - thread_cpu_time() - others_before);
    Report::cost("recording", {delivered_, "events"}, cpu_time / 1e6, peak_memory_mb());
    report_.at_most("processor time", percent * cpu_time, 3 * static_cast<double>(report_.scale()), "% core");
    Report::figure("more in the callback and the fake", percent * static_cast<double>(callback_time_), "% core");
    report_.at_most("peak memory", static_cast<double>(usage.peak_memory_bytes) / kMegabyte, 150, "MB");
    report_.require(lost == 0, "nothing is lost");
  }

  void bursts() {
    fmt::print("\n{} bursts of {} made-up events a second, while a client queries\n", kBursts, kBurstRate);
    const Client client(recording_, "SELECT ts, name, fields FROM events WHERE pid = 1000 ORDER BY ts DESC LIMIT 100");
    double seconds = 0;
    for (int burst = 0; burst < kBursts; ++burst) {
      const std::vector<writers::OwnedEvent> events = machine_.take(kBurstRate * kBurstSeconds);
      const Steady::time_point start = Steady::now();
      Steady::time_point due = start;
      deliver(events, kBurstRate, due);
      seconds += seconds_since(start);
    }
    report_.at_least("share of that rate delivered", 100 * kBursts * kBurstSeconds / seconds, 95, "%");
    report_.at_most("lost", static_cast<double>(recording_.events_lost()), 0, "events");
    report_.at_least("answered", static_cast<double>(client.answered()), kBursts, "queries");
    Report::figure("cut short", static_cast<double>(client.cut_short()), "queries");
  }

  // A buffer at a time, as ETW does.
  void deliver(std::span<const writers::OwnedEvent> events, size_t rate, Steady::time_point& due) {
    delivered_ += events.size();
    while (!events.empty()) {
      const size_t count = std::min(events.size(), rate / kBuffersPerSecond);
      const Nanos before = thread_cpu_time();
      for (const Event& event : events.first(count)) recording_.deliver(event);
      callback_time_ += thread_cpu_time() - before;
      events = events.subspan(count);
      due += std::chrono::nanoseconds(kNanosPerSecond / kBuffersPerSecond);
      std::this_thread::sleep_until(due);
    }
  }

  testing::MadeUpMachine machine_{1};
  FakeRecording recording_{Clock{}.frequency, {}};
  size_t delivered_ = 0;
  Nanos callback_time_ = 0;
  Report report_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  return etwlens::bench::RecordingBench({argc, argv}).run();
}
