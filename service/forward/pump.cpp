#include "service/forward/pump.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"

namespace etwlens::forward {

Pump::Pump(std::unique_ptr<Feed> feed, CursorFile& file, std::string host, Deliver deliver)
    : feed_(std::move(feed)), file_(file), host_(std::move(host)), deliver_(std::move(deliver)) {
  const std::optional<Bookmark> stored = file_.load(feed_->table().name);
  is_new_ = !stored;
  bookmark_ = stored.value_or(Bookmark());
}

bool Pump::run_round() {
  std::optional<Error> problem;
  bool has_more = false;
  try {
    survey();
    for (const auto& [queue, before] : std::map(bookmark_.cursors)) {
      if (backlog_of(before) == 0) continue;
      if (const std::optional<Error> fault = send_batch(queue)) problem = fault;
      const Cursor& after = bookmark_.cursors.at(queue);
      has_more = has_more || (after.position > before.position && backlog_of(after) > 0);
    }
  } catch (const std::exception&) {
    problem = api::current_error();
    has_more = false;
  }
  note_outcome(problem);
  return has_more;
}

void Pump::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  if (progress_) progress_->cancel();
}

void Pump::describe(api::ForwardStatus& status) const {
  const std::lock_guard lock(mutex_);
  status.tables.push_back({.name = std::string(feed_->table().name),
                           .sent = bookmark_.sent,
                           .expired = bookmark_.expired,
                           .backlog = backlog(),
                           .lag = behind_since_ ? std::chrono::nanoseconds(Steady::now() - *behind_since_).count() : 0,
                           .failures = failures_,
                           .is_failing = is_failing_});
  if (last_failure_ && (!status.last_failure || status.last_failure->time < last_failure_->time)) {
    status.last_failure = last_failure_;
  }
}

void Pump::survey() {
  const Queues queues = feed_->queues();
  Bookmark changed{.sent = bookmark_.sent, .expired = bookmark_.expired};
  for (const auto& [name, cursor] : bookmark_.cursors) {
    if (queues.contains(name)) {
      changed.cursors[name] = cursor;
    } else {
      changed.expired += backlog_of(cursor);
    }
  }
  for (const auto& [name, queue] : queues) {
    Cursor& cursor = changed.cursors[name];
    cursor.newest = queue.newest;
    if (is_new_) cursor.excused = queue.expired;
  }
  keep(std::move(changed));
}

std::optional<Error> Pump::send_batch(const std::string& queue) {
  Bookmark changed = bookmark_;
  Cursor& cursor = changed.cursors.at(queue);
  Rows rows(host_);
  Reach reach;
  Progress& reading = fresh_progress();
  try {
    reach = feed_->read(queue, cursor.position, rows, reading);
  } catch (const std::exception&) {
    const Error error = api::current_error();
    if (!feed_->queues().contains(queue)) return std::nullopt;
    // Judging it again would cost as much, and end the same.
    const bool is_lasting = error.code() == ErrorCode::kUnreadable || error.code() == ErrorCode::kTooLarge;
    if (is_lasting && feed_->kind() == Feed::Kind::kAnalysis) {
      cursor.position = cursor.newest;
      ++changed.expired;
      keep(std::move(changed));
    }
    return Error(error.code(),
                 fmt::format("The {} of {} cannot be read. {}", feed_->table().name, queue, error.detail()),
                 error.remedy());
  }
  if (rows.count() > 0) deliver_(feed_->table(), rows, fresh_progress());
  const uint64_t excused = std::min(cursor.excused, reach.expired);
  cursor.excused -= excused;
  cursor.position = std::max(cursor.position, reach.position);
  changed.expired += reach.expired - excused;
  changed.sent += rows.count();
  keep(std::move(changed));
  return std::nullopt;
}

Progress& Pump::fresh_progress() {
  const std::lock_guard lock(mutex_);
  Progress& progress = progress_.emplace();
  if (is_stopped_) progress.cancel();
  progress.check();
  return progress;
}

void Pump::keep(Bookmark changed) {
  if (is_new_ || changed != bookmark_) file_.save(feed_->table().name, bookmark_, changed);
  is_new_ = false;
  const std::lock_guard lock(mutex_);
  bookmark_ = std::move(changed);
  behind_since_ = backlog() > 0 ? std::optional(behind_since_.value_or(Steady::now())) : std::nullopt;
}

// An outage is logged at its start and its end, however many attempts fail in between.
void Pump::note_outcome(const std::optional<Error>& problem) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return;
  const bool was_failing = std::exchange(is_failing_, problem.has_value());
  const std::string_view table = feed_->table().name;
  if (!problem) {
    if (was_failing) log::info(fmt::format("Forwarding {} works again.", table));
    return;
  }
  if (!was_failing) {
    log::warning(fmt::format("Forwarding {} has failed. {} {}", table, problem->detail(), problem->remedy()));
  }
  ++failures_;
  last_failure_ = {FileTime::now(), *problem};
}

uint64_t Pump::backlog_of(const Cursor& cursor) const {
  if (cursor.newest <= cursor.position) return 0;
  if (feed_->kind() == Feed::Kind::kAnalysis) return 1;
  const auto ahead = static_cast<uint64_t>(cursor.newest - cursor.position);
  return ahead - std::min(ahead, cursor.excused);
}

uint64_t Pump::backlog() const {
  uint64_t sum = 0;
  for (const auto& [queue, cursor] : bookmark_.cursors) sum += backlog_of(cursor);
  return sum;
}

}  // namespace etwlens::forward
