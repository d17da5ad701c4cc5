#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "service/base/time_source.h"
#include "service/rules/check.h"
#include "service/rules/worker.h"

namespace etwlens::rules {

// A rule, and how it is doing.
struct Watch {
  api::RuleRequest request;
  SavedRule saved;
  std::optional<api::RuleCheck> last_check;
  uint64_t unchecked_events = 0;
};

// Checks the rules in turn on one thread, and logs their firings. Any thread may call.
class Checker {
 public:
  Checker(storage::Store& store, RuleBook& book, std::vector<Watch> watches, std::function<void()> on_firing);

  // By name.
  std::vector<Watch> watches() const;
  // These save the change. A check of that rule which is under way comes to nothing.
  void put(Watch watch);
  // Of a rule that exists. No check ends between reading it and saving it, and nothing changes if `edit` throws.
  Watch change(const std::string& name, const std::function<void(Watch&)>& edit);
  void remove(const std::string& name);

 private:
  struct Slot {
    Watch watch;
    uint64_t version = 0;
    Nanos due = 0;
    Nanos saved_at = 0;
    uint32_t timeouts = 0;  // in a row
  };

  void replace(Watch watch);  // under the mutex
  std::optional<Nanos> check_next(Progress& progress);
  void accept(Slot& slot, CheckResult& result, Nanos now);
  void reject(Slot& slot, const Error& error);

  storage::Store& store_;
  RuleBook& book_;
  const std::function<void()> on_firing_;
  const TimeSource time_;
  mutable std::mutex mutex_;
  std::map<std::string, Slot> slots_;
  uint64_t versions_ = 0;
  std::optional<Worker> worker_;
};

}  // namespace etwlens::rules
