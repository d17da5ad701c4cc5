#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/capture/etw/machine_api.h"

// The calls of Windows that reach into one process. Any thread may call. Text is UTF-8.
namespace etwlens::capture {

using etw::NtStatus;
using etw::Status;
using KernelHandle = uint64_t;  // 0 is none

constexpr const char* kDebugPrivilege = "SeDebugPrivilege";
constexpr NtStatus kNoMoreEntries{0x8000001A};
constexpr Status kUnsupportedType{1630};
constexpr Status kServiceAlreadyRunning{1056};
constexpr Status kServiceDisabled{1058};

namespace rights {
constexpr uint32_t kCreateThread = 0x2;
constexpr uint32_t kVmOperation = 0x8;
constexpr uint32_t kVmRead = 0x10;
constexpr uint32_t kVmWrite = 0x20;
constexpr uint32_t kDuplicateHandle = 0x40;
constexpr uint32_t kQuery = 0x400;
constexpr uint32_t kQueryLimited = 0x1000;
constexpr uint32_t kSynchronize = 0x100000;
constexpr uint32_t kThreadGetContext = 0x8;
constexpr uint32_t kThreadQueryLimited = 0x800;
}  // namespace rights

struct ProcessFacts {
  std::string path;
  FileTime created;
  bool is_32_bit = false;
  bool is_protected = false;
};

struct ThreadFacts {
  uint32_t tid = 0;
  FileTime created;

  friend auto operator<=>(const ThreadFacts&, const ThreadFacts&) = default;
};

struct MappedImage {
  std::string device_path;
  uint64_t base = 0;
};

class ProcessApi {
 public:
  virtual ~ProcessApi() = default;

  virtual uint32_t own_pid() = 0;
  // kInvalidParameter if there is no such process.
  virtual Status open_process(KernelHandle& process, uint32_t access, uint32_t pid) = 0;
  // NtGetNextThread. The first follows 0, and the last is followed by kNoMoreEntries.
  virtual NtStatus next_thread(KernelHandle& next, KernelHandle process, KernelHandle previous, uint32_t access) = 0;
  virtual void close(KernelHandle handle) = 0;

  // Of a process or a thread, with kSynchronize.
  virtual bool has_exited(KernelHandle handle) = 0;
  virtual Status describe_process(KernelHandle process, ProcessFacts& facts) = 0;
  virtual Status describe_thread(KernelHandle thread, ThreadFacts& facts) = 0;

  // These three can wait for the process.
  virtual Status list_images(KernelHandle process, std::vector<MappedImage>& images) = 0;
  virtual Status read_memory(KernelHandle process, uint64_t address, MutableBytes into) = 0;
  virtual Status instruction_pointer(KernelHandle thread, uint64_t& address) = 0;
  // RtlUserThreadStart, where a thread stands until it has reached LdrInitializeThunk. All processes share it.
  virtual uint64_t thread_start_address() = 0;

  // Copies a function without arguments to executable memory of this process, calls it and frees it.
  virtual Status run_code(Bytes code, uint64_t& address) = 0;
};

// Keys are paths below HKEY_LOCAL_MACHINE. A missing key or value is kFileNotFound.
class RegistryApi {
 public:
  virtual ~RegistryApi() = default;

  // kUnsupportedType if the value is no DWORD.
  virtual Status read_dword(const std::string& key, const std::string& name, uint32_t& value) = 0;
  // Creates the key if need be.
  virtual Status write_dword(const std::string& key, const std::string& name, uint32_t value) = 0;
  virtual Status delete_value(const std::string& key, const std::string& name) = 0;
  // Values and subkeys together.
  virtual Status count_entries(const std::string& key, uint32_t& count) = 0;
  virtual Status delete_key(const std::string& key) = 0;
  // Returns when the key's hive would survive a power cut.
  virtual Status flush(const std::string& key) = 0;
};

// RtlSetHeapInformation and RtlQueryHeapInformation for all heaps. For another process, each starts a thread there and
// waits for it without a timeout.
class HeapApi {
 public:
  virtual ~HeapApi() = default;

  virtual NtStatus set_information(uint32_t info_class, void* data, size_t size) = 0;
  virtual NtStatus query_information(uint32_t info_class, void* data, size_t size) = 0;
};

class DriverApi {
 public:
  virtual ~DriverApi() = default;

  virtual Status start_service(const std::string& name) = 0;
  // For reading, shared. ProcessApi::close closes it.
  virtual Status open_device(KernelHandle& device, const std::string& path) = 0;
  // DeviceIoControl.
  virtual Status control(KernelHandle device, uint32_t code, Bytes input, MutableBytes output) = 0;
};

struct ProbeTables {
  etw::MachineApi& machine;
  ProcessApi& processes;
  RegistryApi& registry;
  HeapApi& heap;
  DriverApi& driver;
};

// Shared, since a call that hangs outlives its caller.
using ProbeSystem = std::shared_ptr<const ProbeTables>;

// Windows itself. Null on other platforms.
ProbeSystem real_probe_system();

}  // namespace etwlens::capture
