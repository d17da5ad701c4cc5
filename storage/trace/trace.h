#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/trace/trace_info.h"

namespace etwlens::storage {

// A stored trace, and who is using it. Any thread may call.
class Trace {
 public:
  // Keeps the file from being removed while it lives. Throws kCancelled if the trace was deleted.
  class Visit {
   public:
    Visit(std::shared_ptr<Trace> trace, Progress& progress);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

    Trace& trace() const { return *trace_; }
    Progress& progress() const { return progress_; }

   private:
    std::shared_ptr<Trace> trace_;
    Progress& progress_;
  };

  Trace(std::string path, TraceInfo info);

  const std::string& path() const { return path_; }
  const std::string& id() const { return id_; }
  const std::string& name() const { return name_; }
  TraceInfo info() const;
  TraceState state() const;
  bool is_always_on() const { return is_always_on_; }
  bool is_by_hand() const { return is_by_hand_; }
  bool is_deleted() const;

  // After a commit.
  void publish(TraceInfo info);
  // Returns when the revision is past `seen`, the trace is no longer recording, or the time is up.
  void wait_for_commit(int64_t seen, std::chrono::milliseconds timeout) const;

  // Waits up to `patience` for a moment without readers, and admits none while `replace` puts another file in place and
  // says what it holds. Returns whether that moment came.
  bool replace_file(const std::function<TraceInfo()>& replace, std::chrono::milliseconds patience);

  // `reason` is a string literal.
  void cancel_readers(const char* reason);
  // Cancels the readers and admits no more. The file is removed when the last has left, which this waits for up to
  // `patience`. Returns whether the file is gone.
  bool cancel_readers_and_remove(std::chrono::milliseconds patience);

 private:
  void remove_file_if_unused() const;

  const std::string path_;
  const std::string id_;
  const std::string name_;
  const bool is_always_on_;
  const bool is_by_hand_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  TraceInfo info_;
  std::vector<Progress*> readers_;
  bool deleted_ = false;
};

}  // namespace etwlens::storage
