#include "storage/trace/trace.h"

#include <algorithm>
#include <chrono>

#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

constexpr const char* kDeleted = "The trace was deleted while it was being read.";
constexpr std::chrono::seconds kPatience{5};

}  // namespace

Trace::Visit::Visit(std::shared_ptr<Trace> trace, Progress& progress) : trace_(std::move(trace)), progress_(progress) {
  const std::lock_guard lock(trace_->mutex_);
  if (trace_->deleted_) progress_.cancel(kDeleted);
  progress_.check();
  trace_->readers_.push_back(&progress_);
}

Trace::Visit::~Visit() {
  const std::lock_guard lock(trace_->mutex_);
  trace_->readers_.erase(std::ranges::find(trace_->readers_, &progress_));
  trace_->remove_file_if_unused();
  trace_->reader_left_.notify_all();
}

bool Trace::cancel_readers_and_remove() {
  std::unique_lock lock(mutex_);
  deleted_ = true;
  for (Progress* const reader : readers_) reader->cancel(kDeleted);
  remove_file_if_unused();
  reader_left_.wait_for(lock, kPatience, [this] { return readers_.empty(); });
  return !os::exists(path_);
}

void Trace::remove_file_if_unused() {
  if (deleted_ && readers_.empty()) os::try_remove(path_);
}

}  // namespace etwlens::storage
