#include "service/rules/checker.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"
#include "decoder/base/units.h"

namespace etwlens::rules {
namespace {

// One slow check may be the machine's doing.
constexpr uint32_t kMaxTimeouts = 3;
// A rule rests this many times as long as it worked.
constexpr Nanos kRestPerWork = 3;
// The machine may have slept in the middle of a check.
constexpr Nanos kLongestRest = 180 * kNanosPerSecond;
// Checking twice is harmless, so a cursor need not wake the disk each time it moves.
constexpr Nanos kCursorSaveInterval = 60 * kNanosPerSecond;

}  // namespace

Checker::Checker(storage::Store& store, RuleBook& book, std::vector<Watch> watches, std::function<void()> on_firing)
    : store_(store), book_(book), on_firing_(std::move(on_firing)) {
  for (Watch& watch : watches) {
    Slot& slot = slots_[watch.saved.name];
    slot.watch = std::move(watch);
  }
  worker_.emplace([this](Progress& progress) { return check_next(progress); });
}

std::vector<Watch> Checker::watches() const {
  const std::lock_guard lock(mutex_);
  std::vector<Watch> all;
  all.reserve(slots_.size());
  for (const auto& [name, slot] : slots_) all.push_back(slot.watch);
  return all;
}

void Checker::put(Watch watch) {
  const std::lock_guard lock(mutex_);
  replace(std::move(watch));
}

Watch Checker::change(const std::string& name, const std::function<void(Watch&)>& edit) {
  const std::lock_guard lock(mutex_);
  Watch watch = slots_.at(name).watch;
  edit(watch);
  replace(watch);
  return watch;
}

void Checker::replace(Watch watch) {
  book_.save(watch.saved);
  Slot& slot = slots_[watch.saved.name];
  slot = {.watch = std::move(watch), .version = ++versions_, .saved_at = time_.steady()};
  worker_->wake();
}

void Checker::remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  book_.remove(name);
  slots_.erase(name);
}

std::optional<Nanos> Checker::check_next(Progress& progress) {
  std::unique_lock lock(mutex_);
  const Slot* first = nullptr;
  for (const auto& [name, slot] : slots_) {
    if (slot.watch.saved.disabled_reason.empty() && (first == nullptr || slot.due < first->due)) first = &slot;
  }
  if (first == nullptr) return std::nullopt;
  const Nanos began = time_.steady();
  if (first->due > began) return first->due - began;
  const Slot before = *first;

  lock.unlock();
  CheckResult result;
  std::optional<Error> failure;
  try {
    result = check_rule(store_, book_, before.watch.request, before.watch.saved, progress);
  } catch (const std::exception&) {
    failure = api::current_error();
  }
  lock.lock();

  const auto found = slots_.find(before.watch.saved.name);
  if (found == slots_.end() || found->second.version != before.version) return 0;
  Slot& slot = found->second;
  const Nanos now = time_.steady();
  const Nanos rest = std::min((now - began) * kRestPerWork, kLongestRest);
  slot.due = now + std::max(result.is_behind ? 0 : slot.watch.request.every, rest);
  if (failure) {
    reject(slot, *failure);
  } else {
    accept(slot, result, now);
  }
  slot.watch.last_check->time = time_.wall();
  slot.watch.last_check->took = now - began;
  return 0;
}

// If saving fails, nothing here has changed, and the next check finds the same firings.
void Checker::accept(Slot& slot, CheckResult& result, Nanos now) {
  Watch& watch = slot.watch;
  SavedRule saved = watch.saved;
  const bool has_moved = result.cursor.event != saved.cursor.event;
  const bool must_save = !result.firings.empty() || !result.grown.empty() ||
                         result.cursor.trace != saved.cursor.trace ||
                         (has_moved && now - slot.saved_at > kCursorSaveInterval);
  saved.cursor = result.cursor;
  saved.firings += static_cast<uint32_t>(result.firings.size());
  if (saved.firings >= watch.request.max_firings) {
    saved.disabled_reason = fmt::format("It has reached its max_firings of {}.", watch.request.max_firings);
  }
  if (must_save) {
    book_.save(saved, result.firings, result.grown);
    slot.saved_at = now;
  }
  watch.saved = std::move(saved);
  watch.unchecked_events += result.expired;
  const bool stays = result.check.reason.empty() && watch.last_check && watch.last_check->trace == result.check.trace;
  if (result.check.reason.empty()) result.check.reason = "There are no new events for it to judge.";
  if (!stays) watch.last_check = std::move(result.check);
  slot.timeouts = 0;
  for (const CausedFiring& caused : result.firings) {
    log::info(fmt::format("The rule {} fired: firing {}.", caused.firing.rule, caused.firing.id));
  }
  if (!result.firings.empty()) on_firing_();
}

void Checker::reject(Slot& slot, const Error& error) {
  Watch& watch = slot.watch;
  watch.last_check = {.reason = "The check failed. " + error.detail()};
  // The trace was deleted, a recording needed the reader gone, or the disk is full for now.
  const ErrorCode code = error.code();
  if (code == ErrorCode::kCancelled || code == ErrorCode::kNotFound || code == ErrorCode::kDiskFull) return;
  if (code == ErrorCode::kDeadline && ++slot.timeouts < kMaxTimeouts) return;
  watch.saved.disabled_reason =
      code == ErrorCode::kDeadline
          ? fmt::format(
                "It is too slow: {} checks in a row took more than {}. Narrow the condition or its window, or "
                "raise its timeout.",
                kMaxTimeouts, readable_duration(watch.request.timeout))
          : fmt::format("{} {}", error.detail(), error.remedy());
  log::warning(fmt::format("The rule {} is disabled. {}", watch.saved.name, watch.saved.disabled_reason));
  book_.save(watch.saved);
}

}  // namespace etwlens::rules
