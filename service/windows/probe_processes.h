#pragma once

#include "service/capture/target/probe_system.h"
#include "storage/os/win32.h"

namespace etwlens::windows {

capture::ProcessApi& real_processes();

inline HANDLE native_handle(capture::KernelHandle handle) {
  return reinterpret_cast<HANDLE>(handle);
}

// For a call that gives FALSE or null on failure.
inline capture::Status status_of(bool succeeded) {
  return succeeded ? capture::Status::kSuccess : static_cast<capture::Status>(GetLastError());
}

}  // namespace etwlens::windows
