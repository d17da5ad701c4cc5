#pragma once

#include <memory>
#include <string>

#include "decoder/base/byte_source.h"
#include "decoder/base/time.h"
#include "service/capture/etw/etw_layout.h"

namespace etwlens::etw {

constexpr const char* kProfilePrivilege = "SeSystemProfilePrivilege";

// For NtPowerInformation. A u32 sets the percentage unless one is set already, and no input clears it.
constexpr uint32_t kExitLatencySampling = 78;

// For NtQuerySystemInformation, and two bits of its first u32.
constexpr uint32_t kSpeculationControl = 201;
constexpr uint32_t kRetpolineOn = 1U << 14;
constexpr uint32_t kImportOptimizationOn = 1U << 15;

// GetDriveType.
enum class DriveType : uint32_t { kUnknown = 0, kNone, kRemovable, kFixed, kRemote, kOptical, kRamDisk };

// What a live session asks of the machine besides tracing. Any thread may call. Text is UTF-8.
class MachineApi {
 public:
  virtual ~MachineApi() = default;

  virtual bool is_wine() = 0;
  virtual uint32_t os_build() = 0;
  virtual uint32_t cpu_count() = 0;
  virtual uint64_t memory_bytes() = 0;
  // By CPUID, which a hypervisor may mask.
  virtual bool has_processor_trace() = 0;

  // Whether the process runs as an administrator, a member of Performance Log Users or a built-in service.
  virtual bool may_control_sessions() = 0;
  // AdjustTokenPrivileges' last error, which is kNotAllAssigned if the account lacks the privilege.
  virtual Status enable_privilege(const std::string& name) = 0;

  virtual int64_t counter() = 0;
  virtual int64_t counter_frequency() = 0;
  virtual FileTime wall_clock() = 0;

  virtual NtStatus set_power_information(uint32_t level, Bytes input) = 0;
  virtual NtStatus query_system_information(uint32_t system_class, MutableBytes into) = 0;

  // QueryDosDevice for "C:", such as "\Device\HarddiskVolume3". Empty if there is no such drive.
  virtual std::string device_of_drive(char letter) = 0;
  virtual DriveType drive_type(char letter) = 0;
  // Such as "C:\Windows".
  virtual std::string windows_folder() = 0;
  // By a path that starts with a device. It follows no link, as one could lead to the network. Null on failure; a
  // failed read is a short one.
  virtual std::unique_ptr<ByteSource> open_image(const std::string& device_path) = 0;
};

}  // namespace etwlens::etw
