#include "decoder/dump/tasks.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/dump/processors.h"
#include "decoder/dump/reading.h"
#include "decoder/dump/structures.h"

namespace etwlens::dump {
namespace {

constexpr size_t kMaxProcesses = 32'768;
constexpr size_t kProcessNameBytes = 15;

constexpr auto kStateNames =
    std::to_array<std::string_view>({"initialized", "ready", "running", "standby", "terminated", "waiting",
                                     "transition", "deferred_ready", "gate_wait", "waiting_for_swap"});

template <typename T>
std::optional<T> narrowed(std::optional<uint64_t> value) {
  return value ? std::optional(static_cast<T>(*value)) : std::nullopt;
}

class TaskReader {
 public:
  TaskReader(const Kernel& kernel, const Progress& progress)
      : kernel_(kernel), memory_(kernel.memory()), progress_(progress) {}

  Tasks read() && {
    if (!kernel_.member("_ETHREAD", "Cid")) {
      tasks_.warnings.push_back(fmt::format(
          "Processes and threads are not listed: for build {} on this kind of processor, that takes the kernel's PDB.",
          kernel_.dump().os_build));
      return std::move(tasks_);
    }
    if (kernel_.dump().physical) walk_processes();
    for (const Processor& processor : read_processors(kernel_)) add_running(processor);
    if (broken_lists_ != 0) {
      tasks_.warnings.push_back(fmt::format(
          "{} of the kernel's lists of processes and threads are damaged, or not all in the dump.", broken_lists_));
    }
    return std::move(tasks_);
  }

 private:
  std::vector<uint64_t> objects_in(std::optional<uint64_t> head, const std::optional<Member>& link, size_t limit) {
    ListWalk list = head && link ? walk_list(memory_, *head, limit) : ListWalk();
    if (!list.complete) ++broken_lists_;
    for (uint64_t& object : list.links) object -= link.value_or(Member()).offset;
    return std::move(list.links);
  }

  void walk_processes() {
    size_t threads_left = kMaxThreads;
    for (const uint64_t process : objects_in(kernel_.dump().roots.process_list,
                                             kernel_.member("_EPROCESS", "ActiveProcessLinks"), kMaxProcesses)) {
      progress_.check();
      add_process(process);
      for (const uint64_t thread : objects_in(kernel_.address_of(process, "_EPROCESS", "ThreadListHead"),
                                              kernel_.member("_ETHREAD", "ThreadListEntry"), threads_left)) {
        progress_.check();
        add_thread(thread, false);
        --threads_left;
      }
    }
  }

  void add_process(uint64_t object) {
    const auto field = [&](std::string_view name) { return kernel_.read(object, "_EPROCESS", name); };
    const std::optional<uint32_t> pid = narrowed<uint32_t>(field("UniqueProcessId"));
    if (!pid) return;
    const ByteBuffer name =
        memory_.bytes(kernel_.address_of(object, "_EPROCESS", "ImageFileName").value_or(0), kProcessNameBytes);
    tasks_.processes.push_back({.pid = *pid,
                                .name = ByteCursor(name, "A process's name").narrow_string(),
                                .created = plausible_time(field("CreateTime").value_or(0)),
                                .object = object,
                                .directory_table = kernel_.read(object, "_KPROCESS", "DirectoryTableBase").value_or(0),
                                .parent_pid = narrowed<uint32_t>(field("InheritedFromUniqueProcessId")),
                                .freeze_count = narrowed<uint32_t>(kernel_.read(object, "_KPROCESS", "FreezeCount")),
                                .is_debugged = field("DebugPort").value_or(0) != 0});
  }

  // Null if it cannot be read.
  Thread* add_thread(uint64_t object, bool even_if_idle) {
    if (const auto known = places_.find(object); known != places_.end()) return &tasks_.threads[known->second];
    const auto ids = memory_.value<std::array<uint64_t, 2>>(kernel_.address_of(object, "_ETHREAD", "Cid").value_or(0));
    if (object == 0 || !ids || (ids->back() == 0 && !even_if_idle)) return nullptr;
    const auto outer = [&](std::string_view name) { return kernel_.read(object, "_ETHREAD", name).value_or(0); };
    const auto inner = [&](std::string_view name) { return kernel_.read(object, "_KTHREAD", name); };
    Thread thread{.tid = static_cast<uint32_t>(ids->back()),
                  .pid = static_cast<uint32_t>(ids->front()),
                  .created = plausible_time(outer("CreateTime")),
                  .start_address = outer("Win32StartAddress"),
                  .teb = inner("Teb").value_or(0),
                  .suspend_count = narrowed<uint32_t>(inner("SuspendCount")),
                  .object = object,
                  .freeze_count = narrowed<uint32_t>(inner("FreezeCount")),
                  .state = narrowed<uint8_t>(inner("State"))};
    if (const uint64_t name = outer("ThreadName"); name != 0) {
      thread.name = read_unicode_string(memory_, name, kMaxThreadNameBytes).value_or("");
    }
    const uint64_t limit = inner("StackLimit").value_or(0);
    if (const uint64_t base = inner("StackBase").value_or(0); limit != 0 && base > limit) {
      thread.stack = {limit, base - limit};
    }
    if (thread.state == kThreadWaiting) thread.wait_reason = narrowed<uint8_t>(inner("WaitReason"));
    if (thread.state != kThreadRunning) thread.registers = saved_registers(inner("KernelStack").value_or(0));
    places_.emplace(object, tasks_.threads.size());
    return &tasks_.threads.emplace_back(std::move(thread));
  }

  std::optional<Registers> saved_registers(uint64_t frame) const {
    if (frame == 0 || kernel_.dump().machine != Machine::kX64) return std::nullopt;
    const auto ip = memory_.value<uint64_t>(frame + switch_frame::kReturn);
    const auto bp = memory_.value<uint64_t>(frame + switch_frame::kBp);
    if (!ip || !bp) return std::nullopt;
    Registers registers{.ip = *ip};
    registers.general[Registers::kSp] = frame + switch_frame::kSize;
    registers.general[Registers::kBp] = *bp;
    return registers;
  }

  void add_running(const Processor& processor) {
    Thread* const thread = add_thread(processor.current_thread, processor.crashed);
    if (thread == nullptr) return;
    thread->cpu = processor.cpu;
    thread->faulted = processor.crashed;
    thread->registers = processor.registers;
    const uint64_t process = kernel_.read(thread->object, "_KTHREAD", "Process").value_or(0);
    if (std::ranges::count(tasks_.processes, process, &Process::object) == 0) add_process(process);
  }

  const Kernel& kernel_;
  const Memory& memory_;
  const Progress& progress_;
  Tasks tasks_;
  std::unordered_map<uint64_t, size_t> places_;  // of threads, by object
  size_t broken_lists_ = 0;
};

}  // namespace

Tasks read_tasks(const Kernel& kernel, const Progress& progress) {
  const Dump& dump = kernel.dump();
  if (dump.process) return {{*dump.process}, dump.threads};
  return TaskReader(kernel, progress).read();
}

std::string_view thread_state_name(uint8_t state) {
  return state < kStateNames.size() ? kStateNames[state] : "";
}

}  // namespace etwlens::dump
