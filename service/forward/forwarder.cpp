#include "service/forward/forwarder.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"
#include "service/base/background.h"
#include "service/forward/feeds.h"
#include "service/forward/pump.h"
#include "service/forward/shard.h"
#include "storage/os/folder.h"
#include "storage/store.h"

namespace etwlens::forward {
namespace {

// Keeps analyses to a tenth of a core.
constexpr int kRestPerWork = 9;
constexpr std::chrono::nanoseconds kLongestRest = std::chrono::minutes(10);

}  // namespace

class Forwarder::Worker {
 public:
  Worker(std::unique_ptr<Feed> feed, CursorFile& cursors, const Settings& settings)
      : pump_(std::move(feed), cursors, settings.host,
              [shard = Shard(settings)](const Table& table, const Rows& rows, const Progress& progress) mutable {
                shard.insert(table, rows, progress);
              }),
        interval_(settings.interval),
        thread_([this](Background& self) { work(self); }) {}
  ~Worker() { pump_.stop(); }

  const Pump& pump() const { return pump_; }

 private:
  void work(Background& self) {
    std::chrono::nanoseconds pause{};
    while (self.sleep_for(pause)) {
      const auto began = std::chrono::steady_clock::now();
      pause = pump_.run_round() ? std::chrono::nanoseconds() : interval_;
      if (pump_.feed().kind() != Feed::Kind::kAnalysis) continue;
      const std::chrono::nanoseconds rest = kRestPerWork * (std::chrono::steady_clock::now() - began);
      pause = std::max(pause, std::min(rest, kLongestRest));
    }
  }

  Pump pump_;
  std::chrono::nanoseconds interval_;
  Background thread_;  // last, so that it ends before what it uses
};

Forwarder::Forwarder(std::optional<Settings> settings, storage::Store& store, const rules::Rules* rules)
    : settings_(std::move(settings)) {
  if (!settings_) return;
  const auto start = [this](std::unique_ptr<Feed> feed) {
    workers_.push_back(std::make_unique<Worker>(std::move(feed), *cursors_, *settings_));
  };
  try {
    cursors_ = std::make_unique<CursorFile>(os::join(store.folder(), kCursorFileName));
    if (!settings_->events.empty()) start(event_feed(store, settings_->events));
    start(interrupt_feed(store, settings_->interrupts_over));
    start(leak_feed(store));
    start(fault_feed(store));
    if (rules != nullptr) start(firing_feed(*rules));
  } catch (const std::exception&) {
    workers_.clear();
    const Error cause = api::current_error();
    obstacle_ = {FileTime::now(), Error(cause.code(), fmt::format("Forwarding could not start. {}", cause.detail()),
                                        "Mend the cause, or move forward.db out of the data folder to send all that is "
                                        "held. Then restart the service.")};
    log::error(fmt::format("{} {}", obstacle_->error.detail(), obstacle_->error.remedy()));
  }
}

Forwarder::~Forwarder() = default;

api::ForwardStatus Forwarder::status() const {
  if (!settings_) return {};
  api::ForwardStatus status{.host = settings_->host, .shard = shard_of_host(*settings_), .last_failure = obstacle_};
  for (const std::unique_ptr<Worker>& worker : workers_) worker->pump().describe(status);
  return status;
}

}  // namespace etwlens::forward
