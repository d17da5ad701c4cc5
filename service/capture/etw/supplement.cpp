#include "service/capture/etw/supplement.h"

#include <utility>

#include <fmt/core.h>

#include "decoder/events/extended_items.h"
#include "decoder/events/providers.h"
#include "decoder/ipt/input/payload.h"

namespace etwlens::etw {
namespace {

constexpr uint8_t kImageUnload = 2;
constexpr uint8_t kImageRundown = 3;
constexpr uint8_t kImageLoad = 10;

bool may_have_schema(const Event& event) {
  if (event.type.kind == EventKind::kWpp || (event.type.flags & EventHeader::kStringOnly) != 0) return false;
  return event.extended.empty() || !find_extended_item(event.extended, ExtendedType::kTraceLoggingSchema);
}

}  // namespace

Supplement::Supplement(const System& system, const EtwOptions& options, capture::Sink& sink, bool has_processor_trace)
    : sink_(sink),
      copies_images_(has_processor_trace && options.artifacts != nullptr),
      describer_(system, options, sink, copies_images_) {}

void Supplement::offer(const EventRecord& record, const Event& event) noexcept {
  try {
    sort_out(record, event);
  } catch (const std::bad_alloc&) {
    skipped_others_ = true;
  }
}

void Supplement::sort_out(const EventRecord& record, const Event& event) {
  const EventType& type = event.type;
  if (type.provider == providers::kImage) {
    if (type.opcode == kImageLoad || type.opcode == kImageRundown) enqueue(Work::kImage, record, event);
    if (type.opcode == kImageUnload && copies_images_) enqueue(Work::kUnload, record, event);
  } else if (ipt::is_processor_trace(type)) {
    if (copies_images_) enqueue(Work::kProcessorTrace, record, event);
  } else if (may_have_schema(event)) {
    const TypeKey key{type.provider, uint64_t{type.id} << 32 | uint64_t{type.version} << 8 | type.opcode};
    if (offered_.contains(key)) return;
    if (offered_.size() == kMaxTypes) {
      skipped_others_ = true;
    } else if (enqueue(Work::kType, record, event)) {
      offered_.insert(key);
    }
  }
}

bool Supplement::enqueue(Work work, const EventRecord& record, const Event& event) {
  const bool is_trace = work == Work::kProcessorTrace;
  const std::lock_guard lock(mutex_);
  if (backlog_bytes(work) >= (is_trace ? kMaxTraceBacklogBytes : kMaxBacklogBytes)) {
    (is_trace ? skipped_traces_ : skipped_others_) = true;
    return false;
  }
  Task& task = backlog_.emplace_back(Task{work, record, event.type, {event.payload.begin(), event.payload.end()}});
  task.record.header.flags = static_cast<uint16_t>(record.header.flags & ~EventHeader::kHasExtendedItems);
  task.record.extended_count = 0;
  task.record.extended = nullptr;
  task.record.payload = nullptr;
  backlog_bytes(work) += task.bytes();
  changed_.notify_all();
  return true;
}

void Supplement::start() {
  thread_ = std::thread([this] { run(); });
}

void Supplement::repeat() {
  const std::lock_guard lock(mutex_);
  trace_is_new_ = true;
  changed_.notify_all();
}

void Supplement::finish(std::chrono::steady_clock::time_point deadline) {
  {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline, [this] { return backlog_.empty() && !trace_is_new_; });
  }
  end_thread();
  if (trace_bytes_ > 0) skipped_traces_ = true;
  if (other_bytes_ > 0) skipped_others_ = true;
  warn_of_skips();
}

void Supplement::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return ending_ || trace_is_new_ || !backlog_.empty(); });
    if (ending_) return;
    try {
      step(lock);
      warn_of_skips();
    } catch (const std::exception& error) {
      sink_.warn(fmt::format("An image's identity or an event's schema was not recorded. {}", error.what()));
    }
    if (!lock.owns_lock()) lock.lock();
    if (backlog_.empty()) changed_.notify_all();
  }
}

// Takes the next thing to do, and does it unlocked.
void Supplement::step(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(trace_is_new_, false)) {
    lock.unlock();
    describer_.begin_trace();
    return;
  }
  const Task task = std::move(backlog_.front());
  backlog_.pop_front();
  backlog_bytes(task.work) -= task.bytes();
  lock.unlock();
  perform(task);
}

void Supplement::perform(const Task& task) {
  EventRecord record = task.record;
  record.payload = task.payload.data();
  const Event event{.type = task.type, .raw_time = record.header.time, .payload = task.payload};
  switch (task.work) {
    case Work::kImage: describer_.add_image(event); break;
    case Work::kUnload: describer_.remove_image(event); break;
    case Work::kProcessorTrace: describer_.add_processor_trace(event); break;
    case Work::kType: describer_.add_type(record, task.type); break;
  }
}

void Supplement::warn_of_skips() {
  if (skipped_traces_.exchange(false)) {
    sink_.warn(
        "Not every processor trace was searched for the images that it touches. Upload any that a decode asks for.");
  }
  if (skipped_others_.exchange(false)) {
    sink_.warn("Images or types of event came faster than they could be described, so some lack their PDB or schema.");
  }
}

void Supplement::end_thread() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

}  // namespace etwlens::etw
