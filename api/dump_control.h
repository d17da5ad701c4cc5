#pragma once

#include "decoder/base/progress.h"
#include "storage/trace/trace_info.h"

namespace etwlens::api {

// Each holds what the one before it does.
enum class DumpedMemory : uint8_t { kStacks, kCode, kFull };

struct DumpRequest {
  std::optional<std::string> name;
  std::optional<std::string> trace;  // to tie it to, besides those that are recording this machine
};

// Dumps of this machine, stored as traces. Any thread may call. Where there is no Windows, each throws kUnsupported.
class DumpControl {
 public:
  virtual ~DumpControl() = default;

  virtual storage::TraceInfo dump_process(uint32_t pid, DumpedMemory memory, const DumpRequest& request,
                                          Progress& progress) = 0;
  // Throws kForbidden unless the configuration allows it.
  virtual storage::TraceInfo dump_kernel(const DumpRequest& request, Progress& progress) = 0;
};

}  // namespace etwlens::api
