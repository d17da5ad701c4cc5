// 200 made-up days of the always-on session, with ever-new pids and stacks, restarts and slow queries. Memory and disk
// must stay flat. Usage: soak_bench [SECONDS [EVENTS_A_SECOND]], by default 600 and 20000.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/os/process.h"
#include "tests/bench/fake_recording.h"
#include "tests/bench/report.h"
#include "tests/support/storage/made_up_machine.h"

namespace etwlens::bench {
namespace {

using Steady = std::chrono::steady_clock;
using writers::Life;

constexpr int64_t kSecondsPerDay = 86'400;
constexpr Nanos kDay = kSecondsPerDay * kNanosPerSecond;
constexpr int64_t kDays = 200;
// The spans between them are longer than a trace's lifetime, so new traces begin both ways.
constexpr std::array<int64_t, 5> kRestartDays = {35, 45, 110, 160, kDays};
constexpr Nanos kOutageInterval = 17 * kDay;
constexpr int64_t kTicksPerEvent = 100;  // MadeUpMachine's mean
constexpr uint64_t kEventsPerVisitor = 200;
constexpr uint64_t kStepsPerSecond = 20;
constexpr uint64_t kMaxBytes = uint64_t{32} << 20;
constexpr std::chrono::milliseconds kSlowQuery(3000);
constexpr double kMegabyte = 1 << 20;
constexpr double kMemorySlackMb = 8;

class Soak {
 public:
  // The counter is made so slow that the events span the days.
  Soak(uint64_t seconds, uint64_t rate)
      : rate_(rate),
        recording_(std::max<int64_t>(1, static_cast<int64_t>(seconds * rate) * kTicksPerEvent / kDays / kSecondsPerDay),
                   {.max_bytes = kMaxBytes}) {}

  int run() {
    for (const int64_t day : kRestartDays) {
      record_until(day * kDay);
      if (day != kDays) recording_.restart_service();
    }
    fmt::print("\n{} made-up days, {} events and {} visiting processes\n", kDays, events_, visitors_);
    for (size_t quarter = 0; quarter < peaks_.size(); ++quarter) {
      Report::figure(fmt::format("most memory in quarter {}", quarter + 1), peaks_[quarter].memory_mb, "MB");
      report_.at_most(fmt::format("most disk in quarter {}", quarter + 1), peaks_[quarter].disk_mb,
                      1.1 * kMaxBytes / kMegabyte, "MB");
    }
    // The first quarter fills the caches and the trace.
    report_.at_most("memory at the end", peaks_[3].memory_mb, 1.1 * peaks_[1].memory_mb + kMemorySlackMb, "MB");
    Report::figure("traces", static_cast<double>(recording_.store().traces().size()), "kept");
    Report::figure("slow queries", static_cast<double>(cut_short_), "cut short");
    report_.at_most("lost outside the outages", static_cast<double>(recording_.events_lost()), 0, "events");
    report_.require(recording_.store().trace("live").events > 0, "it is still recording");
    return report_.exit_status();
  }

 private:
  struct Peaks {
    double memory_mb = 0;
    double disk_mb = 0;
  };

  void record_until(Nanos end) {
    const Client client(recording_, "SELECT pid, count(DISTINCT stack_id) FROM events GROUP BY 1 LIMIT 10", kSlowQuery);
    for (Steady::time_point due = Steady::now(); recording_.elapsed() < end; std::this_thread::sleep_until(due)) {
      for (uint64_t count = 0; count < std::max<uint64_t>(rate_ / kStepsPerSecond, 1); ++count) deliver_next();
      if (recording_.elapsed() >= outage_due_) interrupt();
      measure();
      due += std::chrono::nanoseconds(kNanosPerSecond / kStepsPerSecond);
    }
    cut_short_ += client.cut_short();
  }

  void deliver_next() {
    const writers::OwnedEvent event = machine_.next();
    recording_.deliver(event);
    if (++events_ % kEventsPerVisitor == 0) visit({event.raw_time});
  }

  // A short process whose pid, tid and image were never seen before.
  void visit(writers::At at) {
    const uint32_t pid = 1'000'000 + 8 * ++visitors_;
    const writers::Process process{.pid = pid, .name = fmt::format("visitor{}.exe", pid)};
    for (const Life life : {Life::kStart, Life::kEnd}) {
      recording_.deliver(writers::process(life, at, process));
      recording_.deliver(writers::thread(life, at, {pid, pid + 4}));
      recording_.deliver(writers::image(life, at, {pid, "C:\\Apps\\" + process.name, 0x400000, 0x10000, pid}));
      ++at.time;
    }
  }

  void interrupt() {
    outage_due_ += kOutageInterval;
    if (recording_.sessions().status().always_on_obstacle) return;
    recording_.stop_logger_from_outside();
  }

  void measure() {
    Peaks& peaks = peaks_.at(std::min<size_t>(recording_.elapsed() / (kDays * kDay / 4), 3));
    peaks.memory_mb = std::max(peaks.memory_mb, static_cast<double>(os::process_usage().memory_bytes) / kMegabyte);
    peaks.disk_mb =
        std::max(peaks.disk_mb, static_cast<double>(os::folder_size(recording_.store().folder())) / kMegabyte);
  }

  uint64_t rate_;
  testing::MadeUpMachine machine_{1, {.mean_life = 200'000, .distinct_stacks = UINT32_MAX}};
  FakeRecording recording_;
  Nanos outage_due_ = kOutageInterval;
  uint64_t events_ = 0;
  uint32_t visitors_ = 0;
  uint64_t cut_short_ = 0;
  std::array<Peaks, 4> peaks_;
  Report report_;
};

}  // namespace
}  // namespace etwlens::bench

int main(int argc, char** argv) {
  const auto argument = [&](int index, uint64_t usual) {
    return index < argc ? etwlens::parse_unsigned(argv[index]).value() : usual;
  };
  return etwlens::bench::Soak(argument(1, 600), argument(2, 20'000)).run();
}
