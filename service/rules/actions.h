#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "api/capture_control.h"
#include "service/rules/rule_book.h"
#include "service/rules/webhook.h"
#include "service/rules/worker.h"
#include "storage/store.h"

namespace etwlens::rules {

// What actions use of the rest of the service. Any thread may call these.
struct Means {
  // Throws for a source or a profile that does not exist.
  std::function<void(const api::CaptureRequest& request)> check_capture;
  // Each of these gives the id of what it made.
  std::function<std::string(const api::SessionRequest& request)> record;
  std::function<std::string(const std::string& trace, uint32_t pid, Progress& progress)> take_heap_snapshot;
  std::function<std::string(uint32_t pid, const std::string& name, Progress& progress)> take_dump;
  Webhooks webhooks;
  uint64_t min_free_bytes = 0;
};

// Does the book's pending actions, also those that a stop or a crash left. A slow webhook or a large copy holds up
// nothing that must be done at once.
class Actions {
 public:
  Actions(storage::Store& store, RuleBook& book, const Means& means);

  void wake();
  // Of the traces that the rule made, and that are still there.
  uint64_t bytes_of(const std::string& rule) const;

 private:
  using Kind = api::FiringAction::Kind;

  std::optional<Nanos> take_next(std::span<const Kind> kinds, Progress& progress);
  bool is_due(const PendingAction& pending, const api::RuleRequest& rule) const;
  void attempt(const PendingAction& pending, const api::RuleRequest& rule, Progress& progress);
  void forget_deleted_traces(const std::string& rule);
  void perform(const api::Firing& firing, const api::RuleRequest& rule, api::FiringAction& action, Progress& progress);
  void keep(const api::Firing& firing, const api::RuleRequest& rule, api::FiringAction& action, Progress& progress);
  std::string record(const api::Firing& firing, const api::RuleRequest& rule) const;
  std::string dump(const api::Firing& firing, const api::RuleRequest& rule, Progress& progress);
  void post(api::Firing firing, const api::RuleRequest& rule, Progress& progress) const;
  uint32_t running_pid(const api::Firing& firing, Progress& progress) const;
  uint64_t room_for(const api::RuleRequest& rule, uint64_t least) const;
  void discard_unless_it_fits(const std::string& trace, const api::RuleRequest& rule);

  storage::Store& store_;
  RuleBook& book_;
  const Means& means_;
  std::map<int64_t, std::chrono::steady_clock::time_point> next_postings_;  // by firing; only the poster uses it
  Worker keeper_;
  Worker prober_;
  Worker poster_;
};

}  // namespace etwlens::rules
