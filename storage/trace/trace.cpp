#include "storage/trace/trace.h"

#include <algorithm>

#include "storage/os/folder.h"
#include "storage/trace/trace_paths.h"

namespace etwlens::storage {
namespace {

constexpr const char* kDeleted = "The trace was deleted while it was being read.";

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
  if (trace_->readers_.empty()) trace_->changed_.notify_all();
}

Trace::Trace(std::string path, TraceInfo info)
    : path_(std::move(path)),
      id_(info.id),
      name_(info.name),
      is_always_on_(info.is_always_on),
      is_by_hand_(info.is_by_hand),
      info_(std::move(info)) {}

TraceInfo Trace::info() const {
  const std::lock_guard lock(mutex_);
  return info_;
}

TraceState Trace::state() const {
  const std::lock_guard lock(mutex_);
  return info_.state;
}

bool Trace::is_deleted() const {
  const std::lock_guard lock(mutex_);
  return deleted_;
}

void Trace::publish(TraceInfo info) {
  info.bytes = trace_file_bytes(path_);
  const std::lock_guard lock(mutex_);
  info_ = std::move(info);
  changed_.notify_all();
}

void Trace::wait_for_commit(int64_t seen, std::chrono::milliseconds timeout) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [&] { return info_.revision > seen || info_.state != TraceState::kRecording; });
}

bool Trace::replace_file(const std::function<TraceInfo()>& replace, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [this] { return readers_.empty(); }) || deleted_) return false;
  info_ = replace();
  return true;
}

void Trace::cancel_readers(const char* reason) {
  const std::lock_guard lock(mutex_);
  for (Progress* const reader : readers_) reader->cancel(reason);
}

bool Trace::cancel_readers_and_remove(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  deleted_ = true;
  for (Progress* const reader : readers_) reader->cancel(kDeleted);
  remove_file_if_unused();
  changed_.wait_for(lock, patience, [this] { return readers_.empty(); });
  return !os::exists(path_);
}

void Trace::remove_file_if_unused() const {
  if (deleted_ && readers_.empty()) remove_trace_file(path_);
}

}  // namespace etwlens::storage
