#pragma once

#include <unordered_set>

#include "storage/trace/excerpt.h"

namespace etwlens::storage {

// The processes, threads and modules of an excerpt: those that live in its range, and those that its events are about.
class ExcerptState {
 public:
  ExcerptState(const TraceIndex& index, const Excerpt& excerpt, TimeRange range)
      : index_(index), excerpt_(excerpt), range_(range) {}

  bool is_chosen(const Process* process) const;
  // For each event of the excerpt.
  void note(const StoredEvent& event);
  void write_to(ExcerptSink& sink) const;

 private:
  bool is_needed(const Process* process) const;
  void write_processes(ExcerptSink& sink) const;
  void write_threads(ExcerptSink& sink) const;
  void write_modules(ExcerptSink& sink) const;
  template <typename Record, typename Lifetime>
  void write(ExcerptSink& sink, Record record, const Lifetime& lifetime, Nanos exists_from) const;

  const TraceIndex& index_;
  const Excerpt& excerpt_;
  TimeRange range_;
  std::unordered_set<const void*> named_;  // processes and threads
};

}  // namespace etwlens::storage
