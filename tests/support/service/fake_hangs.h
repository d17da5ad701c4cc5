#pragma once

#include <atomic>
#include <functional>

#include "decoder/writers/kernel_dump_writer.h"
#include "service/capture/dump/dump_api.h"
#include "service/capture/waits/wait_api.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "tests/support/made_up_dumps.h"
#include "tests/support/service/fake_probes.h"

namespace etwlens::testing {

// Wait Chain Traversal, and the calls that write dumps. Set the fields while nothing uses it.
class FakeHangs final : public capture::WaitApi, public capture::DumpApi {
 public:
  struct Chain {
    std::vector<capture::WaitNode> nodes;
    bool is_cycle = false;
    etw::Status status = etw::Status::kSuccess;
  };

  std::vector<capture::ListedProcess> listed;
  std::map<uint32_t, Chain> chains;  // by thread
  uint32_t debugged_pid = 0;
  etw::Status dump_status = etw::Status::kSuccess;
  std::function<void()> on_endless_dump;  // if set, a dump calls it, and goes on until it is cut short
  std::atomic<bool> is_suspended = false;

  explicit FakeHangs(FakeProbes& probes) : probes_(probes) {}
  ~FakeHangs() override { probes_.misuses.expect(sessions_ == 0, "Each session is closed."); }

  etw::Status open_session(capture::KernelHandle& session) override {
    if (probes_.machine.wine) return etw::Status::kNotSupported;
    session = ++sessions_;
    return etw::Status::kSuccess;
  }
  void close_session(capture::KernelHandle) override { probes_.misuses.expect(sessions_-- > 0, "It is open."); }
  etw::Status wait_chain(capture::KernelHandle, uint32_t tid, std::vector<capture::WaitNode>& nodes,
                         bool& is_cycle) override {
    probes_.misuses.expect(sessions_ > 0, "A chain is asked for in a session.");
    if (!chains.contains(tid)) return capture::kObjectNotFound;
    nodes = chains.at(tid).nodes;
    is_cycle = chains.at(tid).is_cycle;
    return chains.at(tid).status;
  }
  etw::NtStatus list_processes(std::vector<capture::ListedProcess>& processes) override {
    processes = listed;
    return etw::NtStatus::kSuccess;
  }
  std::string thread_name(uint32_t tid) override { return std::to_string(tid); }
  std::optional<bool> is_debugged(uint32_t pid) override { return pid == debugged_pid; }

  uint64_t private_bytes(capture::KernelHandle) override { return uint64_t{1} << 60; }
  etw::Status write_process_dump(capture::KernelHandle process, uint32_t, const std::string& path,
                                 uint32_t type) override {
    if (on_endless_dump) {
      is_suspended = true;
      on_endless_dump();
      is_suspended.wait(true);
      return kLockViolation;
    }
    namespace rights = capture::rights;
    const FakeProcesses::Lock held = probes_.processes.lock();
    const uint32_t for_handles = (type & capture::minidump::kHandles) != 0 ? rights::kDuplicateHandle : 0;
    probes_.processes.use(process, FakeProcesses::Kind::kProcess, rights::kQuery | rights::kVmRead | for_handles);
    fill(path, writers::write_minidump(made_up_crash()));
    return dump_status;
  }
  void cut_short(const std::string&) override {
    is_suspended = false;
    is_suspended.notify_all();
  }
  etw::NtStatus write_kernel_dump(const std::string& path, uint32_t) override {
    fill(path, writers::write_kernel_dump(made_up_watchdog()));
    return etw::NtStatus::kSuccess;
  }

 private:
  static constexpr etw::Status kLockViolation{0x80070021};

  void fill(const std::string& path, Bytes content) {
    probes_.misuses.expect(os::exists(path) && os::file_size(path) == 0, "A dump goes into an empty file.");
    os::OutputFile(path).append(content);
  }

  FakeProbes& probes_;
  std::atomic<uint32_t> sessions_ = 0;
};

}  // namespace etwlens::testing
