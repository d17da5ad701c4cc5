#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/trace/trace_info.h"

namespace etwlens::storage {

// A stored trace, and who is reading it.
class Trace {
 public:
  // Counts as a reader while it lives.
  class Visit {
   public:
    Visit(std::shared_ptr<Trace> trace, Progress& progress);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

    const Trace& trace() const { return *trace_; }
    Progress& progress() const { return progress_; }

   private:
    std::shared_ptr<Trace> trace_;
    Progress& progress_;
  };

  Trace(std::string path, TraceInfo info) : path_(std::move(path)), info_(std::move(info)) {}

  const std::string& path() const { return path_; }
  const TraceInfo& info() const { return info_; }

  // Cancels the readers, admits no more, and removes the file when the last has left. Returns whether that happened
  // within a few seconds: a reader that is sending to a slow client may take longer.
  bool cancel_readers_and_remove();

 private:
  void remove_file_if_unused();

  std::string path_;
  TraceInfo info_;
  std::mutex mutex_;
  std::condition_variable reader_left_;
  std::vector<Progress*> readers_;
  bool deleted_ = false;
};

}  // namespace etwlens::storage
