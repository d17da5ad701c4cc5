#include "service/rules/actions.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "api/log.h"
#include "api/routing/problem.h"
#include "decoder/base/units.h"
#include "service/base/trace_kinds.h"
#include "storage/ingest/excerpt_writer.h"
#include "storage/live/recorder.h"

namespace etwlens::rules {
namespace {

using ActionKind = api::FiringAction::Kind;
using ActionState = api::FiringAction::State;

constexpr std::array kKeeping = {ActionKind::kKeep};
constexpr std::array kProbing = {ActionKind::kRecord, ActionKind::kHeapSnapshot, ActionKind::kDump};
constexpr std::array kPosting = {ActionKind::kWebhook};

constexpr Nanos kActionPollInterval = kNanosPerSecond;
// A stack may come this long after its event.
constexpr Nanos kSettlingTime = 15 * kNanosPerSecond;
// Later than this, the machine no longer shows what the rule saw.
constexpr Nanos kStaleAfter = 300 * kNanosPerSecond;
// Before each attempt.
constexpr auto kPostingSeconds = std::to_array<int64_t>({0, 2, 13, 45, 240, 1500});
constexpr uint32_t kKeepAttempts = 3;
constexpr uint64_t kSmallestTrace = 128 << 10;
constexpr uint64_t kLargestRecording = uint64_t{256} << 20;

// The others might be done twice.
uint32_t attempts_allowed(ActionKind kind) {
  if (kind == ActionKind::kWebhook) return static_cast<uint32_t>(kPostingSeconds.size());
  return kind == ActionKind::kKeep ? kKeepAttempts : 1;
}

TimeRange range_to_keep(const api::Firing& firing, const api::RuleActions::Keep& keep) {
  return {firing.ts - keep.before, firing.ts + keep.after + 1};
}

void require_recent(const api::Firing& firing) {
  if (FileTime::now().since(std::min(firing.time, firing.noticed)) <= kStaleAfter) return;
  throw Error(ErrorCode::kConflict, "The moment had passed before this could be done.",
              "Nothing is needed: the rule was checking history, or the service was stopped.");
}

Error out_of_room(const api::RuleRequest& rule) {
  return {ErrorCode::kTooLarge,
          fmt::format("It does not fit in the rule's max_bytes of {}, or in the disk's free space.",
                      readable_bytes(static_cast<int64_t>(rule.max_bytes))),
          "Delete traces that the rule made, or raise its max_bytes."};
}

}  // namespace

Actions::Actions(storage::Store& store, RuleBook& book, const Means& means)
    : store_(store),
      book_(book),
      means_(means),
      keeper_([this](Progress& progress) { return take_next(kKeeping, progress); }),
      prober_([this](Progress& progress) { return take_next(kProbing, progress); }),
      poster_([this](Progress& progress) { return take_next(kPosting, progress); }) {}

void Actions::wake() {
  for (Worker* const worker : {&prober_, &poster_, &keeper_}) worker->wake();
}

uint64_t Actions::bytes_of(const std::string& rule) const {
  const std::set<std::string> made = book_.traces_made_by(rule);
  uint64_t bytes = 0;
  for (const storage::TraceInfo& trace : store_.traces()) bytes += made.contains(trace.id) ? trace.bytes : 0;
  return bytes;
}

std::optional<Nanos> Actions::take_next(std::span<const Kind> kinds, Progress& progress) {
  const std::vector<PendingAction> waiting = book_.pending(kinds);
  std::map<std::string, api::RuleRequest> parsed;
  for (const PendingAction& pending : waiting) {
    const auto [entry, is_new] = parsed.try_emplace(pending.definition);
    if (is_new) entry->second = api::parse_rule_request(pending.definition);
    if (!is_due(pending, entry->second)) continue;
    attempt(pending, entry->second, progress);
    return 0;
  }
  return waiting.empty() ? std::nullopt : std::optional(kActionPollInterval);
}

bool Actions::is_due(const PendingAction& pending, const api::RuleRequest& rule) const {
  const Nanos waited = FileTime::now().since(pending.firing.noticed);
  if (pending.action.kind == Kind::kWebhook) {
    const auto retry = next_postings_.find(pending.firing.id);
    return retry == next_postings_.end() || retry->second <= std::chrono::steady_clock::now();
  }
  if (pending.action.kind != Kind::kKeep) return true;
  storage::TraceInfo trace;
  try {
    trace = store_.trace(pending.firing.trace);
  } catch (const Error&) {
    return true;  // it was deleted, and the attempt will say so
  }
  const TimeRange range = range_to_keep(pending.firing, rule.actions.keep.value());
  // Waiting for late stacks is not worth it once expiry is nearer to the range than that.
  const Nanos settling = trace.has_expired({.from = range.from - kSettlingTime}) ? 0 : kSettlingTime;
  const bool is_quiet = trace.kind == kLiveKind && waited > rule.actions.keep->after + kSettlingTime;
  return trace.state != storage::TraceState::kRecording || trace.last_ts >= range.to + settling || is_quiet;
}

// The attempt is counted on disk first, so that neither a crash nor a full disk repeats it without end.
void Actions::attempt(const PendingAction& pending, const api::RuleRequest& rule, Progress& progress) {
  const api::Firing& firing = pending.firing;
  api::FiringAction action = pending.action;
  const uint32_t allowed = attempts_allowed(action.kind);
  if (++action.attempts > allowed) {
    action.state = ActionState::kFailed;
    action.note = "It was interrupted, as by a stop of the service.";
    book_.update(firing, action);
    return;
  }
  book_.update(firing, action);
  try {
    action.note.clear();
    perform(firing, rule, action, progress);
    action.state = ActionState::kDone;
  } catch (const std::exception&) {
    const Error error = api::current_error();
    const bool may_pass = action.kind == Kind::kWebhook || error.code() == ErrorCode::kCancelled;
    if (!may_pass || action.attempts == allowed) action.state = ActionState::kFailed;
    action.note = fmt::format("{} {}", error.detail(), error.remedy());
    log::warning(fmt::format("The action {} of the rule {} failed for firing {}. {}",
                             api::FiringAction::kKindNames.at(static_cast<size_t>(action.kind)), firing.rule, firing.id,
                             action.note));
  }
  if (action.kind == Kind::kWebhook) {
    next_postings_.erase(firing.id);
    if (action.state == ActionState::kPending) {
      const std::chrono::seconds pause(kPostingSeconds.at(action.attempts));
      next_postings_[firing.id] = std::chrono::steady_clock::now() + pause;
    }
  }
  book_.update(firing, action);
  if (!action.trace.empty()) forget_deleted_traces(firing.rule);
}

// The book is read first, so a trace that is made meanwhile is not taken for a deleted one.
void Actions::forget_deleted_traces(const std::string& rule) {
  std::set<std::string> deleted = book_.traces_made_by(rule);
  for (const storage::TraceInfo& trace : store_.traces()) deleted.erase(trace.id);
  book_.forget_traces(deleted);
}

void Actions::perform(const api::Firing& firing, const api::RuleRequest& rule, api::FiringAction& action,
                      Progress& progress) {
  switch (action.kind) {
    case Kind::kKeep: keep(firing, rule, action, progress); break;
    case Kind::kRecord: action.trace = record(firing, rule); break;
    case Kind::kHeapSnapshot:
      action.snapshot = means_.take_heap_snapshot(firing.trace, running_pid(firing, progress), progress);
      break;
    case Kind::kDump: action.trace = dump(firing, rule, progress); break;
    case Kind::kWebhook: post(firing, rule, progress); break;
  }
}

void Actions::keep(const api::Firing& firing, const api::RuleRequest& rule, api::FiringAction& action,
                   Progress& progress) {
  const std::string name = trace_name_for(firing);
  for (const storage::TraceInfo& trace : store_.traces()) {
    // A crash came just after an earlier attempt had made it.
    if (action.attempts > 1 && trace.name == name && trace.span().contains(firing.ts)) action.trace = trace.id;
  }
  if (!action.trace.empty()) return;
  const TimeRange range = range_to_keep(firing, rule.actions.keep.value());
  const uint64_t room = room_for(rule, kSmallestTrace);
  storage::TraceReader reader = store_.read(firing.trace, progress);
  std::string kept;
  try {
    kept = storage::save_excerpt(store_, reader, {.range = range}, name, room).id;
  } catch (const Error& error) {
    throw error.code() == ErrorCode::kTooLarge ? out_of_room(rule) : error;
  }
  discard_unless_it_fits(kept, rule);
  action.trace = kept;
  if (reader.info().has_expired(range)) {
    action.note = "Some of the range had expired. Raise the session's max_bytes, or shorten the range.";
  } else if (reader.info().state != storage::TraceState::kRecording && reader.info().last_ts < range.to - 1) {
    action.note = "The recording ended before the range did.";
  }
}

// It gets half of the room, so that the firing's other traces fit beside it while it grows.
std::string Actions::record(const api::Firing& firing, const api::RuleRequest& rule) const {
  require_recent(firing);
  const uint64_t room = room_for(rule, storage::kMinRecordingBytes);
  const api::RuleActions::Record& asked = rule.actions.record.value();
  return means_.record({.capture = asked.capture,
                        .name = trace_name_for(firing) + "-recording",
                        .duration = asked.duration,
                        .max_bytes = std::clamp(room / 2, storage::kMinRecordingBytes, kLargestRecording)});
}

std::string Actions::dump(const api::Firing& firing, const api::RuleRequest& rule, Progress& progress) {
  room_for(rule, kSmallestTrace);
  std::string trace = means_.take_dump(running_pid(firing, progress), trace_name_for(firing) + "-dump", progress);
  discard_unless_it_fits(trace, rule);
  return trace;
}

void Actions::post(api::Firing firing, const api::RuleRequest& rule, Progress& progress) const {
  if (rule.actions.keep) firing.kept_as = trace_name_for(firing);
  post_firing(find_webhook(means_.webhooks, rule.actions.webhook.value()), firing, progress);
}

// A pid from a replay, or of a process that has ended, would be some other process here.
uint32_t Actions::running_pid(const api::Firing& firing, Progress& progress) const {
  if (!firing.pid) {
    throw Error(ErrorCode::kInvalidArgument, "The condition's row names no process.", "Give the row a column pid.");
  }
  const storage::TraceReader reader = store_.read(firing.trace, progress);
  if (!records_this_machine(reader.info())) {
    throw Error(ErrorCode::kConflict, "The trace is not recording this machine, so its pids mean nothing here.",
                "Let the rule watch the trace live, or a running session.");
  }
  require_recent(firing);
  const storage::Process* const process = reader.index().processes.at(*firing.pid, firing.ts);
  if (process != nullptr && (process->end || process->owns.to <= reader.info().last_ts)) {
    throw Error(ErrorCode::kNotFound, fmt::format("The process {} had ended.", *firing.pid),
                "Use `keep` for what is over at once.");
  }
  return *firing.pid;
}

// Recordings give up history when the disk gets full, so a rule stays clear of that too.
uint64_t Actions::room_for(const api::RuleRequest& rule, uint64_t least) const {
  const uint64_t free = os::free_space(store_.folder());
  const uint64_t room = std::min(rule.max_bytes - std::min(rule.max_bytes, bytes_of(rule.name)),
                                 free - std::min(free, means_.min_free_bytes));
  if (room < least) throw out_of_room(rule);
  return room;
}

void Actions::discard_unless_it_fits(const std::string& trace, const api::RuleRequest& rule) {
  if (bytes_of(rule.name) + store_.trace(trace).bytes <= rule.max_bytes &&
      os::free_space(store_.folder()) >= means_.min_free_bytes) {
    return;
  }
  store_.delete_trace(trace);
  throw out_of_room(rule);
}

}  // namespace etwlens::rules
