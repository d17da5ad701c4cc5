#include "service/capture/writer.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace etwlens::capture {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::chrono::seconds kCommitInterval(1);
constexpr Nanos kAnchorInterval = 60 * kNanosPerSecond;

int64_t raw_time_at(const Clock& clock, Nanos ts) {
  const Nanos span = ts - clock.origin;
  return clock.origin_raw + span / kNanosPerSecond * clock.frequency +
         span % kNanosPerSecond * clock.frequency / kNanosPerSecond;
}

}  // namespace

Writer::Writer(Context context, const RecordingInfo& recording)
    : context_(std::move(context)),
      follows_wall_clock_(context_.spec.recorder.kind != kReplayKind),
      recording_(recording),
      recorder_(context_.store, context_.spec.recorder, recording) {
  note_new_trace(recording.start, 0);
  context_.queue.set_paused(false);
  thread_ = std::thread([this] { work(); });
}

Writer::~Writer() {
  run([this] { is_finished_ = true; });
  thread_.join();
}

void Writer::flush() {
  run([] {});
}

void Writer::change_source(const RecordingInfo& recording, Nanos source_zero) {
  run([&] {
    source_zero_ = source_zero;
    for (size_t index = 0; index < recording.clocks.size(); ++index) {
      take(static_cast<uint16_t>(index), recording.clocks[index]);
    }
    context_.queue.set_paused(false);
  });
}

void Writer::begin_new_trace() {
  run([this] {
    commit();
    const Nanos zero = context_.now();
    RecordingInfo next = recording_;
    next.start = context_.time.wall();
    for (Clock& clock : next.clocks) clock.origin -= zero;
    recorder_.begin_new_trace(next);
    note_new_trace(next.start, zero);
  });
}

void Writer::anchor_now() {
  run([this] { anchor(); });
}

void Writer::add_now(std::span<const Event> events) {
  run([this, events] {
    const int64_t raw_time = raw_time_at(recording_.clocks.at(0), context_.now());
    for (Event event : events) {
      event.clock = 0;
      event.raw_time = raw_time;
      take(event);
    }
  });
}

void Writer::run(const std::function<void()>& errand) {
  std::unique_lock lock(mutex_);
  errand_ = &errand;
  context_.queue.wake();
  errand_done_.wait(lock, [this] { return errand_ == nullptr; });
  if (errand_failure_) std::rethrow_exception(std::exchange(errand_failure_, nullptr));
}

void Writer::work() {
  Steady::time_point commit_due = Steady::now() + kCommitInterval;
  while (!is_finished_) {
    context_.queue.wait_until(commit_due);
    context_.queue.drain_batch(*this);
    finish_errand();
    if (const Steady::time_point now = Steady::now(); now >= commit_due) {
      commit_due = now + kCommitInterval;
      commit();
    }
  }
}

// The caller is waiting, so holding the lock delays nobody.
void Writer::finish_errand() {
  const std::lock_guard lock(mutex_);
  if (errand_ == nullptr) return;
  context_.queue.drain_all(*this);
  try {
    (*errand_)();
  } catch (const std::exception&) {
    errand_failure_ = std::current_exception();
  }
  commit();
  errand_ = nullptr;
  errand_done_.notify_one();
}

void Writer::take(const Event& event) {
  const std::string_view source = source_of(context_.spec.plan, event.type);
  // Comparing addresses is enough here: the logbook adds up equal names.
  auto tally = std::ranges::find(tallies_, source.data(), [](const Tally& each) { return each.source.data(); });
  if (tally == tallies_.end()) tally = tallies_.insert(tally, {source});
  ++tally->events;
  try {
    recorder_.add(event);
  } catch (const std::exception& failure) {
    const Nanos ts = time_of({event.clock, event.raw_time});
    context_.logbook.note_loss({.stage = storage::LossStage::kStore, .range = {ts, ts + 1}, .events = 1});
    note_failure(failure);
  }
}

void Writer::take(uint16_t index, const Clock& clock) {
  std::vector<Clock>& clocks = recording_.clocks;
  if (index == clocks.size()) clocks.emplace_back();
  try {
    clocks.at(index) = {clock.frequency, clock.origin_raw, clock.origin + source_zero_};
    recorder_.set_clock(index, in_trace_time(clocks[index]));
  } catch (const std::exception& failure) {
    note_failure(failure);
  }
}

void Writer::note_new_trace(FileTime start, Nanos zero) {
  recording_.start = start;
  trace_zero_ = zero;
  anchored_at_ = context_.time.steady();
  notes_given_ = {};
  unstored_counted_ = 0;
  context_.logbook.set_trace(recorder_.trace_id());
}

Clock Writer::in_trace_time(Clock clock) const {
  clock.origin -= trace_zero_;
  return clock;
}

Nanos Writer::time_of(EventQueue::Stamp stamp) const {
  const std::vector<Clock>& clocks = recording_.clocks;
  return stamp.clock < clocks.size() ? clocks[stamp.clock].to_nanos(stamp.raw_time) : context_.now();
}

void Writer::anchor() {
  anchored_at_ = context_.time.steady();
  if (follows_wall_clock_) recorder_.anchor(context_.now() - trace_zero_, context_.time.wall());
}

void Writer::hand_over_notes() {
  Logbook& logbook = context_.logbook;
  if (const EventQueue::Dropped dropped = context_.queue.take_dropped(); dropped.events > 0) {
    const auto [from, last] = std::minmax({time_of(dropped.earliest), time_of(dropped.latest)});
    logbook.note_loss({.stage = storage::LossStage::kQueue, .range = {from, last + 1}, .events = dropped.events});
  }
  for (storage::Loss loss : logbook.take_losses()) {
    loss.range = {loss.range.from - trace_zero_, loss.range.to - trace_zero_};
    recorder_.note_loss(loss);
  }
  Logbook::Notes notes = logbook.notes();
  if (notes == notes_given_) return;
  for (const std::string& warning : notes.warnings) recorder_.warn(warning);
  for (const auto& [name, value] : notes.facts) recorder_.set_fact(name, value);
  notes_given_ = std::move(notes);
}

void Writer::commit() {
  try {
    hand_over_notes();
    if (context_.time.steady() - anchored_at_ >= kAnchorInterval) anchor();
    recorder_.commit(follows_wall_clock_ ? context_.time.wall() : recording_.start.plus(context_.now() - trace_zero_));
    const uint64_t unstored = recorder_.events_lost();
    if (unstored > unstored_counted_) context_.logbook.count_unstored(unstored - unstored_counted_);
    unstored_counted_ = unstored;
  } catch (const std::exception& failure) {
    note_failure(failure);
  }
  for (const Tally& tally : tallies_) context_.logbook.count_received(tally.source, tally.events);
  tallies_.clear();
}

void Writer::note_failure(const std::exception& failure) {
  context_.logbook.warn(fmt::format("Writing the trace failed. {}", failure.what()));
}

}  // namespace etwlens::capture
