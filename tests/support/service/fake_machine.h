#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "service/capture/etw/machine_api.h"

namespace etwlens::testing {

// Calls that break Windows' rules or ours. Any that a test has not taken end the program, so none goes unseen.
class Misuses {
 public:
  Misuses() = default;
  Misuses(const Misuses&) = delete;
  Misuses& operator=(const Misuses&) = delete;
  ~Misuses();

  // Gives `is_fine` back.
  bool expect(bool is_fine, std::string_view rule);
  std::vector<std::string> take();

 private:
  std::mutex mutex_;
  std::vector<std::string> broken_;
};

// A made-up Windows 11 with drive C:, whose clocks move only when told to.
class FakeMachine final : public etw::MachineApi {
 public:
  static constexpr const char* kSystemVolume = R"(\Device\HarddiskVolume3)";

  struct Drive {
    std::string device;
    etw::DriveType type = etw::DriveType::kFixed;
  };

  // Set these while nothing uses the machine.
  bool wine = false;
  uint32_t build = 26100;
  uint32_t cpus = 4;
  bool intel_pt = true;
  bool is_administrator = true;
  bool has_profile_privilege = true;
  bool has_exit_latency = true;
  uint32_t speculation_flags = etw::kImportOptimizationOn;
  int64_t frequency = 10'000'000;
  int64_t first_counter = 5'000'000'000;
  FileTime first_time = {134'116'992'000'000'000};  // 2026-01-01
  std::string windows = R"(C:\Windows)";
  // The calling process is dead: its calls have no effect.
  std::atomic<bool> crashed = false;
  std::atomic<bool> privilege_is_enabled = false;

  explicit FakeMachine(Misuses& misuses) : misuses_(misuses) {}

  void advance(Nanos span) { elapsed_ += span; }
  // An empty device removes it.
  void set_drive(char letter, Drive drive);
  void put_file(const std::string& device_path, ByteBuffer content);
  // While it lives, opening a file waits.
  std::unique_lock<std::mutex> stall_disk() { return std::unique_lock(disk_); }
  size_t files_opened() const { return files_opened_; }
  std::optional<uint32_t> exit_latency_percent();

  bool is_wine() override { return wine; }
  uint32_t os_build() override { return build; }
  uint32_t cpu_count() override { return cpus; }
  uint64_t memory_bytes() override { return uint64_t{16} << 30; }
  bool has_processor_trace() override { return intel_pt; }
  bool may_control_sessions() override { return is_administrator; }
  etw::Status enable_privilege(const std::string& name) override;
  int64_t counter() override;
  int64_t counter_frequency() override { return frequency; }
  FileTime wall_clock() override { return first_time.plus(elapsed_); }
  etw::NtStatus set_power_information(uint32_t level, Bytes input) override;
  etw::NtStatus query_system_information(uint32_t system_class, MutableBytes into) override;
  std::string device_of_drive(char letter) override;
  etw::DriveType drive_type(char letter) override;
  std::string windows_folder() override { return windows; }
  std::unique_ptr<ByteSource> open_image(const std::string& device_path) override;

 private:
  Misuses& misuses_;
  std::atomic<Nanos> elapsed_ = 0;
  std::atomic<size_t> files_opened_ = 0;
  std::mutex disk_;
  std::mutex mutex_;
  std::map<char, Drive> drives_ = {{'C', {kSystemVolume}}};
  std::map<std::string, ByteBuffer> files_;  // by the path in lower case
  std::optional<uint32_t> exit_latency_percent_;
};

}  // namespace etwlens::testing
