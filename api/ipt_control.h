#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/progress.h"
#include "storage/trace/trace_info.h"

namespace etwlens::api {

// The sizes of a thread's ring that the driver knows are the powers of two between these.
constexpr uint32_t kMinRingKb = 4;
constexpr uint32_t kMaxRingKb = 128 * 1024;

struct IptFilter {
  enum class Kind : uint8_t { kTraceInside, kStopOnEntry };

  Kind kind = Kind::kTraceInside;
  std::string module;  // if given, the range is filled in from it
  uint64_t start = 0;
  uint64_t end = 0;  // the first address past it
};

struct TracedProcess {
  uint32_t pid = 0;
  std::string name;
  uint32_t buffer_kb = 0;
  std::vector<IptFilter> filters;
  std::string filter_problem;  // why the latest try to filter new threads failed
};

// Intel PT for single processes, through Windows' driver. Any thread may call. Where there is no Windows, each throws
// kUnsupported.
class IptControl {
 public:
  virtual ~IptControl() = default;

  // All or nothing.
  virtual TracedProcess start(uint32_t pid, uint32_t buffer_kb, const std::vector<IptFilter>& filters,
                              Progress& progress) = 0;
  virtual void stop(uint32_t pid, Progress& progress) = 0;
  virtual std::vector<TracedProcess> traced() = 0;

  // In place of the earlier ones, for all threads, later ones too.
  virtual TracedProcess set_filters(uint32_t pid, const std::vector<IptFilter>& filters, Progress& progress) = 0;
  // Returns whether it was being traced.
  virtual bool set_thread_tracing(uint32_t pid, uint32_t tid, bool on, Progress& progress) = 0;

  // Makes a new trace of what the rings hold now. Tracing goes on.
  virtual storage::TraceInfo read(uint32_t pid, const std::optional<std::string>& name, Progress& progress) = 0;
};

}  // namespace etwlens::api
