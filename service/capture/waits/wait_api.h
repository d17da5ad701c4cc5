#pragma once

#include <optional>

#include "service/capture/target/probe_system.h"

// Wait Chain Traversal, and what it leaves untold. Any thread may call. Text is UTF-8.
namespace etwlens::capture {

constexpr size_t kMaxWaitNodes = 16;
constexpr Status kTooManyThreads{565};
constexpr Status kObjectNotFound{4312};

// WAITCHAIN_NODE_INFO. A chain is a thread, an object, its owner, and so on.
struct WaitNode {
  enum class Type : uint32_t {
    kCriticalSection = 1,
    kSendMessage,
    kMutex,
    kAlpc,
    kCom,
    kThreadWait,
    kProcessWait,
    kThread,
    kComActivation,
  };
  static constexpr uint32_t kAbandoned = 8;

  Type type{};
  uint32_t status = 0;
  std::string name;
  uint32_t pid = 0;
  uint32_t tid = 0;  // 0 where only the process is known
};

struct ListedThread {
  uint32_t tid = 0;
  uint8_t state = 0;
  uint8_t wait_reason = 0;
  Nanos waited = 0;
};

struct ListedProcess {
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  std::string name;
  std::vector<ListedThread> threads;
};

class WaitApi {
 public:
  virtual ~WaitApi() = default;

  // A synchronous one.
  virtual Status open_session(KernelHandle& session) = 0;
  virtual void close_session(KernelHandle session) = 0;
  // It follows the chain into other processes, and can wait for them. kMoreData and kTooManyThreads come with the
  // chain's first nodes.
  virtual Status wait_chain(KernelHandle session, uint32_t tid, std::vector<WaitNode>& nodes, bool& is_cycle) = 0;

  virtual NtStatus list_processes(std::vector<ListedProcess>& processes) = 0;
  // Both are empty if it cannot be opened.
  virtual std::string thread_name(uint32_t tid) = 0;
  virtual std::optional<bool> is_debugged(uint32_t pid) = 0;
};

// Windows itself. Null on other platforms.
std::shared_ptr<WaitApi> real_wait_api();

}  // namespace etwlens::capture
