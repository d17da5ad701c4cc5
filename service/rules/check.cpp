#include "service/rules/check.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "service/rules/watched_trace.h"
#include "storage/queries/rules/fresh_events.h"
#include "storage/sqlite/failures.h"

namespace etwlens::rules {
namespace {

using storage::RuleCauses;

std::vector<api::FiringAction> actions_to_take(const api::RuleActions& asked) {
  using Kind = api::FiringAction::Kind;
  std::vector<api::FiringAction> actions;
  if (asked.keep) actions.push_back({Kind::kKeep});
  if (asked.record) actions.push_back({Kind::kRecord});
  if (asked.heap_snapshot) actions.push_back({Kind::kHeapSnapshot});
  if (asked.dump) actions.push_back({Kind::kDump});
  if (asked.webhook) actions.push_back({Kind::kWebhook});
  return actions;
}

// Turns the rows of one check into firings.
class Judge {
 public:
  Judge(const api::RuleRequest& request, const storage::TraceInfo& trace, size_t room, CheckResult& result)
      : request_(request), trace_(trace), room_(room), result_(result), causes_(request.cooldown) {}

  // Each start of the service begins a new trace, and a cause or a cool-down may reach into it.
  void recall(const CausedFiring& earlier) {
    const api::Firing& firing = earlier.firing;
    const bool is_own = firing.trace == trace_.id;
    if (!is_own && firing.time > trace_.start) return;
    const Nanos shift = is_own ? 0 : firing.time.since(trace_.start) - firing.ts;
    shifts_[firing.id] = shift;
    causes_.remember(firing.ts + shift, earlier.cause, {earlier.since + shift, earlier.until + shift, firing.id});
  }

  void take(storage::RuleHit hit) {
    ++rows_;
    result_.check.value = std::max(result_.check.value, hit.value);
    if (!hit.fires) return;
    const RuleCauses::Verdict verdict = causes_.judge(hit);
    is_repeated_ |= verdict == RuleCauses::Verdict::kSameCause;
    is_cooling_down_ |= verdict == RuleCauses::Verdict::kCoolingDown;
    if (verdict != RuleCauses::Verdict::kFires || result_.firings.size() >= room_) return;
    // New firings have no ids yet, so they count down from -1.
    causes_.remember(hit.ts, hit.cause, {hit.ts, hit.until, -1 - static_cast<int64_t>(result_.firings.size())});
    api::Firing firing{.rule = request_.name,
                       .trace = trace_.id,
                       .ts = hit.ts,
                       .time = trace_.time_at(hit.ts),
                       .noticed = FileTime::now(),
                       .value = hit.value,
                       .pid = hit.pid,
                       .details = std::move(hit.details),
                       .actions = actions_to_take(request_.actions)};
    result_.firings.push_back({std::move(firing), std::move(hit.cause), hit.ts, hit.until});
  }

  void finish() {
    for (const auto& [id, cause] : causes_.grown()) {
      if (id > 0) {
        result_.grown[id] = {cause.since - shifts_.at(id), cause.until - shifts_.at(id), id};
      } else {
        CausedFiring& fresh = result_.firings[static_cast<size_t>(-1 - id)];
        fresh.since = cause.since;
        fresh.until = cause.until;
      }
    }
    result_.check.reason = reason();
  }

 private:
  std::string reason() const {
    if (result_.firings.size() == 1) return "The condition was met, and it fired.";
    if (!result_.firings.empty())
      return fmt::format("The condition was met, and it fired {} times.", result_.firings.size());
    if (is_cooling_down_) return "The condition was met, but within the cool-down of a firing.";
    if (is_repeated_) return "The condition was met, but by a cause for which it has fired already.";
    return rows_ == 0 ? "The condition gave no row for the new events." : "The value does not meet the condition.";
  }

  const api::RuleRequest& request_;
  const storage::TraceInfo& trace_;
  size_t room_;
  CheckResult& result_;
  RuleCauses causes_;
  std::map<int64_t, Nanos> shifts_;  // by firing: from its trace's time to this one's
  uint64_t rows_ = 0;
  bool is_repeated_ = false;
  bool is_cooling_down_ = false;
};

void judge_fresh_events(storage::TraceReader& reader, RuleBook& book, const api::RuleRequest& request,
                        const SavedRule& saved, CheckResult& result) {
  const storage::RuleCondition& condition = request.condition;
  const storage::FreshEvents fresh = storage::find_fresh_events(reader, condition, result.cursor.event);
  result.cursor.event = fresh.last_id;
  result.expired = fresh.expired;
  result.is_behind = fresh.last_id < reader.info().last_event_id;
  result.check.reason = storage::missing_evidence(condition, reader.index());
  if (fresh.ranges.empty()) return;

  Judge judge(request, reader.info(), request.max_firings - std::min(saved.firings, request.max_firings), result);
  for (const CausedFiring& earlier : book.causes_of(saved)) judge.recall(earlier);
  for (const TimeRange& range : fresh.ranges) {
    storage::HitScan scan(reader, condition, range, request.timeout);
    while (std::optional<storage::RuleHit> hit = scan.next()) judge.take(std::move(*hit));
  }
  judge.finish();
}

}  // namespace

CheckResult check_rule(storage::Store& store, RuleBook& book, const api::RuleRequest& request, const SavedRule& saved,
                       Progress& progress) {
  CheckResult result{.cursor = saved.cursor};
  const std::optional<Place> place = place_to_check(store, request.trace, saved.cursor);
  if (!place) {
    result.check.reason = fmt::format("It is waiting for a trace called {}.", api::in_quotes(request.trace));
    return result;
  }
  result.check.trace = place->trace.id;
  result.cursor = place->cursor;
  if (place->trace.last_event_id <= result.cursor.event) return result;

  try {
    storage::TraceReader reader = store.read(place->trace.id, progress);
    judge_fresh_events(reader, book, request, saved, result);
  } catch (const sqlite::DamagedFile& damage) {
    // The rule is not at fault, and lives on for later events and traces.
    const storage::EventId last = place->trace.last_event_id;
    result = {.cursor = {place->trace.id, last, place->cursor.passed}};
    result.expired = static_cast<uint64_t>(last - place->cursor.event);
    result.check.trace = place->trace.id;
    result.check.reason = fmt::format("The new events could not be checked. {}", damage.detail());
  }
  return result;
}

}  // namespace etwlens::rules
