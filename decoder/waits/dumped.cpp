#include "decoder/waits/dumped.h"

#include <unordered_map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/dump/objects.h"
#include "decoder/dump/structures.h"

namespace etwlens::waits {
namespace {

constexpr size_t kMaxObjectNameBytes = 512;
constexpr uint64_t kNanosPerMillisecond = 1'000'000;

class DumpedWaitReader {
 public:
  DumpedWaitReader(const dump::Kernel& kernel, const dump::Tasks& tasks) : kernel_(kernel), tasks_(tasks) {
    for (const dump::Process& process : tasks.processes) {
      pids_[process.object] = process.pid;
      scene_.processes[process.pid] = {process.name, process.parent_pid, process.is_debugged,
                                       process.freeze_count > 0U};
    }
    for (const dump::Thread& thread : tasks.threads) {
      // A thread that has exited may share its id with a later one.
      if (thread.state == kTerminated && scene_.threads.contains(thread.tid)) continue;
      threads_[thread.object] = &thread;
      scene_.threads[thread.tid] = {thread.pid, thread.name, thread.state, thread.wait_reason, thread.suspend_count};
      scene_.processes.try_emplace(thread.pid);
    }
    scene_.lists_all_threads = tasks.warnings.empty();
    scene_.warnings = tasks.warnings;
  }

  Scene read(const Progress& progress) && {
    for (const dump::Thread& thread : tasks_.threads) {
      progress.check();
      if (!thread.wait_reason) continue;
      std::optional<Wait> wait = thread.wait_reason == kWrLpcReply ? wait_for_reply(thread) : wait_for_object(thread);
      if (!wait) continue;
      if (!wait->holder_pid && !wait->is_abandoned) ++lost_holders_;
      wait->duration = time_waited(thread);
      scene_.waits[thread.tid] = std::move(*wait);
    }
    if (lost_holders_ != 0) {
      scene_.warnings.push_back(fmt::format(
          "{} of the waits lead to nobody known: what they are for was paged out, or is damaged.", lost_holders_));
    }
    return std::move(scene_);
  }

 private:
  // Null, as the readers take it, if it is absent.
  uint64_t pointer(uint64_t object, std::string_view type, std::string_view name) const {
    return kernel_.read(object, type, name).value_or(0);
  }

  Wait wait_for_reply(const dump::Thread& thread) const {
    Wait wait{.kind = Kind::kAlpc};
    const uint64_t message = pointer(thread.object, "_ETHREAD", "AlpcMessage");
    if (pointer(message, "_KALPC_MESSAGE", "WaitingThread") != thread.object) return wait;
    if (const uint64_t port = pointer(message, "_KALPC_MESSAGE", "PortQueue"); port != 0) {
      wait.object = name_or_address(port);
      hold_by_process(wait, pointer(port, "_ALPC_PORT", "OwnerProcess"));
    }
    hold_by_thread(wait, pointer(message, "_KALPC_MESSAGE", "ServerThread"));
    return wait;
  }

  // A wait for several objects is left out, as any of them may end it.
  std::optional<Wait> wait_for_object(const dump::Thread& thread) const {
    if (kernel_.read(thread.object, "_KTHREAD", "WaitBlockCount") != 1U) return std::nullopt;
    const uint64_t object = pointer(pointer(thread.object, "_KTHREAD", "WaitBlockList"), "_KWAIT_BLOCK", "Object");
    const auto type = static_cast<uint8_t>(kernel_.memory().value<uint8_t>(object).value_or(0) & dump::kObjectTypeMask);
    Wait wait;
    switch (dump::ObjectType{type}) {
      case dump::ObjectType::kMutant:
        // A driver's own mutex has no header, and programs cannot wait for it.
        wait = {Kind::kMutex, thread.wait_reason == kUserRequest ? name_or_address(object) : hex_address(object)};
        hold_by_thread(wait, pointer(object, "_KMUTANT", "OwnerThread"));
        return wait;
      case dump::ObjectType::kThread:
        wait.kind = Kind::kThread;
        hold_by_thread(wait, object);
        return wait;
      case dump::ObjectType::kProcess:
        wait.kind = Kind::kProcess;
        hold_by_process(wait, object);
        return wait;
      default: return std::nullopt;
    }
  }

  void hold_by_thread(Wait& wait, uint64_t object) const {
    const auto found = threads_.find(object);
    if (found == threads_.end()) return;
    wait.holder_pid = found->second->pid;
    wait.is_abandoned = found->second->state == kTerminated;
    if (!wait.is_abandoned) wait.holder_tid = found->second->tid;
  }

  void hold_by_process(Wait& wait, uint64_t object) const {
    if (const auto found = pids_.find(object); found != pids_.end()) wait.holder_pid = found->second;
  }

  std::string name_or_address(uint64_t object) const {
    namespace header = dump::object_header;
    const uint64_t start = object - header::kSize;
    const uint8_t mask = kernel_.memory().value<uint8_t>(start + header::kMask).value_or(0);
    if ((mask & header::kHasName) == 0) return hex_address(object);
    const uint64_t part = start - header::kPartSize * ((mask & header::kHasCreator) != 0 ? 2 : 1);
    const auto name = dump::read_unicode_string(kernel_.memory(), part + header::kNameInPart, kMaxObjectNameBytes);
    return name && !name->empty() ? *name : hex_address(object);
  }

  std::optional<Nanos> time_waited(const dump::Thread& thread) const {
    const std::optional<uint64_t> began = kernel_.read(thread.object, "_KTHREAD", "WaitTime");
    const auto now = kernel_.memory().value<uint32_t>(dump::kSharedTickCount);
    const uint64_t multiplier = kernel_.memory().value<uint32_t>(dump::kSharedTickMultiplier).value_or(0);
    if (!began || !now || multiplier == 0) return std::nullopt;
    return time_between_ticks(static_cast<uint32_t>(*began), *now,
                              static_cast<uint32_t>(multiplier * kNanosPerMillisecond >> dump::kTickMultiplierShift));
  }

  const dump::Kernel& kernel_;
  const dump::Tasks& tasks_;
  std::unordered_map<uint64_t, const dump::Thread*> threads_;  // both by object
  std::unordered_map<uint64_t, uint32_t> pids_;
  Scene scene_;
  size_t lost_holders_ = 0;
};

}  // namespace

bool holds_waits(const dump::Dump& dump) {
  return dump.physical != nullptr;
}

Scene read_dumped_scene(const dump::Kernel& kernel, const dump::Tasks& tasks, const Progress& progress) {
  return DumpedWaitReader(kernel, tasks).read(progress);
}

}  // namespace etwlens::waits
