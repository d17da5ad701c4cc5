#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "service/capture/target/probe_system.h"
#include "tests/support/service/fake_machine.h"

namespace etwlens::testing {

struct FakeRange {
  uint32_t kind = 0;
  uint64_t first = 0;
  uint64_t last = 0;
  friend bool operator==(const FakeRange&, const FakeRange&) = default;
};

struct FakeThread {
  bool has_begun = true;  // it has reached LdrInitializeThunk
  bool has_exited = false;
  bool is_paused = false;
  std::map<uint32_t, FakeRange> ranges;  // by index: those that are on
  ByteBuffer path;                       // all that the processor has written
};

struct FakeProcess {
  std::string name = "app.exe";
  bool is_32_bit = false;
  bool is_protected = false;
  bool is_forbidden = false;
  bool hangs = false;
  bool has_exited = false;
  std::map<uint32_t, FakeThread> threads;
  std::map<uint64_t, std::pair<std::string, ByteBuffer>> images;  // by base: the device path and the file

  bool is_tracking = false;
  ByteBuffer heap_stream;
  uint64_t ipt_option = 0;  // 0 while it is not traced
  FileTime created;
};

// Made-up processes, and handles that allow only what they were opened for.
class FakeProcesses final : public capture::ProcessApi {
 public:
  static constexpr uint32_t kOwnPid = 7380;
  static constexpr uint32_t kOwnTid = 7384;

  enum class Kind : uint8_t { kProcess, kThread, kDevice };
  struct Object {
    Kind kind{};
    uint32_t access = 0;
    std::shared_ptr<FakeProcess> process;
    uint32_t tid = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  // So many of the caller's branches may share a TNT packet with the first of the code that run_code runs.
  int callers_branches = 3;

  explicit FakeProcesses(Misuses& misuses);
  ~FakeProcesses() override;

  // An earlier process with the pid exits.
  void add(uint32_t pid, FakeProcess process);
  void change(uint32_t pid, const std::function<void(FakeProcess&)>& edit);
  FakeProcess get(uint32_t pid);
  void end(uint32_t pid);
  size_t hung_calls();
  void end_all_hangs();

  // For the other fakes, which hold the lock during a call.
  Lock lock() { return Lock(mutex_); }
  capture::KernelHandle add_handle(Object object);
  // Null, and a misuse, unless it is an open handle of that kind with those rights.
  const Object* use(capture::KernelHandle handle, Kind kind, uint32_t access);
  void wait_while_hung(Lock& held, const FakeProcess& process);

  uint32_t own_pid() override { return kOwnPid; }
  etw::Status open_process(capture::KernelHandle& process, uint32_t access, uint32_t pid) override;
  etw::NtStatus next_thread(capture::KernelHandle& next, capture::KernelHandle process, capture::KernelHandle previous,
                            uint32_t access) override;
  void close(capture::KernelHandle handle) override;
  bool has_exited(capture::KernelHandle handle) override;
  etw::Status describe_process(capture::KernelHandle process, capture::ProcessFacts& facts) override;
  etw::Status describe_thread(capture::KernelHandle thread, capture::ThreadFacts& facts) override;
  etw::Status list_images(capture::KernelHandle process, std::vector<capture::MappedImage>& images) override;
  etw::Status read_memory(capture::KernelHandle process, uint64_t address, MutableBytes into) override;
  etw::Status instruction_pointer(capture::KernelHandle thread, uint64_t& address) override;
  uint64_t thread_start_address() override;
  // It knows the few instructions of the known loop, and writes their path for the thread kOwnTid.
  etw::Status run_code(Bytes code, uint64_t& address) override;

 private:
  Misuses& misuses_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint32_t, std::shared_ptr<FakeProcess>> processes_;
  std::map<capture::KernelHandle, Object> handles_;
  capture::KernelHandle last_handle_ = 0;
  int64_t last_creation_ = 0;
  size_t hung_calls_ = 0;
  bool hangs_have_ended_ = false;
};

}  // namespace etwlens::testing
