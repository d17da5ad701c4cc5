#pragma once

#include <optional>

#include "tests/support/service/fake_ipt_driver.h"

namespace etwlens::testing {

// The keys below Image File Execution Options. To touch any other is a misuse.
class FakeRegistry final : public capture::RegistryApi {
 public:
  using Values = std::map<std::string, std::optional<uint32_t>>;  // nothing stands for a string
  using Keys = std::map<std::string, Values>;                     // by the image's name in lower case

  // Use these while nothing else does.
  Keys keys;
  bool is_read_only = false;
  bool is_flushed = true;
  std::function<void()> before_write = [] {};

  explicit FakeRegistry(Misuses& misuses) : misuses_(misuses) {}

  etw::Status read_dword(const std::string& key, const std::string& name, uint32_t& value) override;
  etw::Status write_dword(const std::string& key, const std::string& name, uint32_t value) override;
  etw::Status delete_value(const std::string& key, const std::string& name) override;
  etw::Status count_entries(const std::string& key, uint32_t& count) override;
  etw::Status delete_key(const std::string& key) override;
  etw::Status flush(const std::string& key) override;

 private:
  std::string image_of(const std::string& key);
  bool begin_write();

  Misuses& misuses_;
};

// ntdll's class 5, in the version of the machine's build, or as Wine's stubs.
class FakeHeap final : public capture::HeapApi {
 public:
  bool ignores_changes = false;

  FakeHeap(FakeMachine& machine, FakeProcesses& processes, Misuses& misuses)
      : machine_(machine), processes_(processes), misuses_(misuses) {}

  etw::NtStatus set_information(uint32_t info_class, void* data, size_t size) override;
  etw::NtStatus query_information(uint32_t info_class, void* data, size_t size) override;

 private:
  FakeProcess* reach(const uint8_t* request, FakeProcesses::Lock& held);

  FakeMachine& machine_;
  FakeProcesses& processes_;
  Misuses& misuses_;
};

// A Windows whose processes can be probed. Its destructor waits for the calls that were abandoned, so whatever holds
// system() must be destroyed first.
class FakeProbes {
 public:
  Misuses misuses;
  FakeMachine machine{misuses};
  FakeProcesses processes{misuses};
  FakeRegistry registry{misuses};
  FakeHeap heap{machine, processes, misuses};
  FakeIptDriver driver{machine, processes, misuses};

  FakeProbes();
  ~FakeProbes();

  const capture::ProbeSystem& system() const { return system_; }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  bool is_released_ = false;
  capture::ProbeTables tables_{machine, processes, registry, heap, driver};
  capture::ProbeSystem system_;
};

}  // namespace etwlens::testing
