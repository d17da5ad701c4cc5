#pragma once

#include <set>
#include <vector>

#include "api/ipt_control.h"
#include "service/capture/ipt/driver.h"
#include "service/capture/ipt/process_parts.h"

namespace etwlens::capture {

// What a process's rings held, and what was loaded at that moment.
struct RingCapture {
  Target target;
  uint64_t option = 0;
  FileTime time;
  ByteBuffer data;
  std::vector<writers::Image> images;
};

// The tracing of one process, for one thread at a time. Each call can wait for the process: see BoundedCalls.
class ProcessTracer {
 public:
  ProcessTracer(const ProbeTables& system, Target target, uint32_t buffer_kb);

  // All or nothing. Gives the filters with their ranges.
  std::vector<api::IptFilter> start(const std::vector<api::IptFilter>& filters);
  // If it throws, the earlier filters hold.
  std::vector<api::IptFilter> set_filters(const std::vector<api::IptFilter>& filters);
  // Gives the filters to the threads that lack them and are ready.
  void filter_new_threads();
  bool set_thread_tracing(uint32_t tid, bool on);
  RingCapture read();

 private:
  std::vector<api::IptFilter> with_ranges(std::vector<api::IptFilter> filters) const;
  void replace_ranges(std::vector<ipt_sys::Range> ranges);
  bool has_begun(const OpenThread& thread) const;

  const ProbeTables& system_;
  Target target_;
  uint32_t buffer_kb_;
  uint64_t option_;
  IptDriver driver_;
  std::vector<ipt_sys::Range> ranges_;
  std::set<ThreadFacts> filtered_;  // the threads that have ranges_
};

}  // namespace etwlens::capture
