#pragma once

#include <atomic>

#include "tests/support/service/fake_processes.h"

namespace etwlens::testing {

// ipt.sys. It reads requests by their offsets, and not through the product's structures.
class FakeIptDriver final : public capture::DriverApi {
 public:
  // Set these while nothing uses it.
  bool takes_kind_first = false;
  bool drops_ranges = false;
  bool service_is_disabled = false;
  uint32_t range_count = 2;
  size_t largest_ring = size_t{8} << 20;
  // So many times, a thread starts just after the size was asked for.
  std::atomic<int> threads_to_interpose = 0;

  FakeIptDriver(FakeMachine& machine, FakeProcesses& processes, Misuses& misuses)
      : machine_(machine), processes_(processes), misuses_(misuses) {}

  etw::Status start_service(const std::string& name) override;
  etw::Status open_device(capture::KernelHandle& device, const std::string& path) override;
  etw::Status control(capture::KernelHandle device, uint32_t code, Bytes input, MutableBytes output) override;

 private:
  etw::Status on_process(uint32_t type, Bytes input, MutableBytes output, FakeProcesses::Lock& held);
  etw::Status on_thread(uint32_t type, Bytes input, MutableBytes output);
  etw::Status set_range(FakeThread& thread, Bytes input);

  FakeMachine& machine_;
  FakeProcesses& processes_;
  Misuses& misuses_;
  std::atomic<bool> is_running_ = false;
};

}  // namespace etwlens::testing
