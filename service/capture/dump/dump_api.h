#pragma once

#include "service/capture/target/probe_system.h"

// The calls that write a dump into an empty file, which others hold open for writing. Text is UTF-8.
namespace etwlens::capture {

// MINIDUMP_TYPE.
namespace minidump {
constexpr uint32_t kFullMemory = 0x2;
constexpr uint32_t kHandles = 0x4;
constexpr uint32_t kUnloadedModules = 0x20;
constexpr uint32_t kMemoryInfo = 0x800;
constexpr uint32_t kThreadInfo = 0x1000;
constexpr uint32_t kCode = 0x2000;
constexpr uint32_t kIgnoreInaccessible = 0x20000;
}  // namespace minidump

constexpr uint32_t kAbortOnMemoryPressure = 0x8;  // of SYSDBG_LIVEDUMP_CONTROL_FLAGS

class DumpApi {
 public:
  virtual ~DumpApi() = default;

  // The process's commit charge, or 0.
  virtual uint64_t private_bytes(KernelHandle process) = 0;
  // MiniDumpWriteDump, which only one thread may be in. Its error may be an HRESULT.
  virtual Status write_process_dump(KernelHandle process, uint32_t pid, const std::string& path, uint32_t type) = 0;
  // The process is suspended until that call returns, and for good if we exit first. So this makes the call fail, if
  // one is under way, and waits a few seconds for it.
  virtual void cut_short(const std::string& path) = 0;
  // NtSystemDebugControl, with the debug privilege.
  virtual NtStatus write_kernel_dump(const std::string& path, uint32_t flags) = 0;
};

// Windows itself. Null on other platforms.
std::shared_ptr<DumpApi> real_dump_api();

}  // namespace etwlens::capture
