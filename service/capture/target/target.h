#pragma once

#include <string>
#include <utility>

#include "decoder/base/error.h"
#include "service/capture/target/probe_system.h"

namespace etwlens::capture {

class OwnedHandle {
 public:
  OwnedHandle(ProcessApi& api, KernelHandle handle) : api_(&api), handle_(handle) {}
  OwnedHandle(OwnedHandle&& other) noexcept : api_(other.api_), handle_(std::exchange(other.handle_, 0)) {}
  OwnedHandle& operator=(OwnedHandle&&) = delete;
  ~OwnedHandle() {
    if (handle_ != 0) api_->close(handle_);
  }

  KernelHandle get() const { return handle_; }

 private:
  ProcessApi* api_;
  KernelHandle handle_;
};

// One lifetime of a process. It holds no handle, so its pid may pass to another: the time of creation tells.
struct Target {
  uint32_t pid = 0;
  FileTime created;
  std::string name;
  bool is_32_bit = false;

  bool is(const Target& other) const { return pid == other.pid && created == other.created; }
  // "app.exe (pid 1234)"
  std::string label() const;
};

// Throws kUnsupported if there is none. `subject` starts a sentence, such as "Heap tracking".
const ProbeTables& require_windows(const ProbeSystem& system, std::string_view subject, std::string remedy);

// None of these waits for the process.

// Throws kNotFound, or kForbidden for the kernel's own and protected processes.
Target find_target(const ProbeTables& system, uint32_t pid);
// Throws kNotFound, saying which, if it has exited or its pid is another's.
OwnedHandle open_target(const ProbeTables& system, const Target& target, uint32_t access);
void require_running(const ProbeTables& system, const Target& target);
bool has_ended(const ProbeTables& system, const Target& target);

// For a result of Windows that has no remedy of its own. `action` completes "Windows could not ...".
Error windows_failure(std::string_view action, Status status);
Error windows_failure(std::string_view action, NtStatus status);

}  // namespace etwlens::capture
