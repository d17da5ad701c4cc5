#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "decoder/base/guid.h"
#include "decoder/base/time.h"
#include "decoder/dump/memory.h"

// User minidumps and kernel dumps. What a dump does not tell is empty, or zero.
namespace etwlens::dump {

enum class Kind : uint8_t {
  kUser,      // a minidump of one process, with any amount of its memory
  kTriage,    // the small kernel dump in \Windows\Minidump: scraps of virtual memory
  kFull,      // physical memory, run after run
  kBitmap,    // the physical pages that a bitmap names, as in MEMORY.DMP
  kLive,      // the same, taken while the machine ran on
  kDebugger,  // the physical pages that a kernel debugger listed
};

enum class Machine : uint8_t { kX86, kX64, kArm64, kOther };

struct AddressRange {
  uint64_t address = 0;
  uint64_t size = 0;

  bool contains(uint64_t other) const { return other - address < size; }
};

struct Registers {
  // As x86 instructions and unwind codes number them. r8 to r15 follow.
  enum Index : uint8_t { kAx, kCx, kDx, kBx, kSp, kBp, kSi, kDi };

  uint64_t ip = 0;
  std::array<uint64_t, 16> general{};  // of ARM64's, only the stack and frame pointers, as kSp and kBp

  uint64_t sp() const { return general[kSp]; }
};

struct Module {
  uint64_t base = 0;
  uint32_t size = 0;
  uint32_t time_stamp = 0;
  uint32_t checksum = 0;
  std::string path;
  std::string pdb;      // without its folder
  std::string pdb_key;  // in a symbol store

  // "tcpip.sys"
  std::string name() const;
  // The image's key in a symbol store, such as "D245230E7000". Empty without a time stamp.
  std::string key() const;
  bool contains(uint64_t address) const { return address - base < size; }
};

struct Process {
  uint32_t pid = 0;
  std::string name;
  std::optional<FileTime> created;

  // Kernel dumps only.
  uint64_t object = 0;  // its _EPROCESS
  uint64_t directory_table = 0;
  std::optional<uint32_t> parent_pid;
  std::optional<uint32_t> freeze_count;
  bool is_debugged = false;
};

struct Thread {
  uint32_t tid = 0;
  uint32_t pid = 0;
  std::string name;
  std::optional<FileTime> created;
  uint64_t start_address = 0;
  uint64_t teb = 0;
  std::optional<uint32_t> suspend_count;
  bool faulted = false;
  // Where a walk of its stack starts; if it faulted, at the fault. Of a kernel thread that is off the processor, only
  // ip, kSp and kBp are known.
  std::optional<Registers> registers;
  AddressRange stack;  // the dump may hold only part of it, and a DPC or an interrupt runs on another

  // Kernel dumps only.
  uint64_t object = 0;  // its _ETHREAD
  std::optional<uint32_t> freeze_count;
  std::optional<uint8_t> state;        // KTHREAD_STATE
  std::optional<uint8_t> wait_reason;  // KWAIT_REASON, if it waits
  std::optional<uint32_t> cpu;         // if it runs
};

struct Exception {
  uint32_t code = 0;
  uint64_t address = 0;
  std::optional<uint32_t> tid;  // in a kernel dump, see Thread::faulted
  std::vector<uint64_t> parameters;
  std::optional<Registers> registers;
};

struct BugCheck {
  uint32_t code = 0;
  std::array<uint64_t, 4> parameters{};
  bool is_live = false;  // the machine did not stop
  std::optional<Registers> registers;
};

// What a driver or the kernel added after the memory.
struct TaggedData {
  Guid tag;
  uint64_t offset = 0;  // in the file
  uint64_t size = 0;
};

// Where reading the kernel's structures starts; see Kernel.
struct KernelRoots {
  uint64_t directory_table = 0;
  uint64_t module_list = 0;
  uint64_t process_list = 0;
  uint64_t debugger_block = 0;
  // A triage dump names these outright.
  uint64_t crashed_thread = 0;
  std::optional<uint32_t> crashed_cpu;
};

// It borrows its file, of which it holds only the lists. Any number of threads may use it at once.
struct Dump {
  bool is_kernel() const { return kind != Kind::kUser; }
  uint8_t pointer_size() const { return machine == Machine::kX86 ? 4 : 8; }
  const Module* module_at(uint64_t address) const;
  // ntoskrnl.exe under any of its names, or null.
  const Module* kernel_module() const;
  // What a process of a kernel dump saw. Without page tables, that is `memory`.
  std::shared_ptr<const Memory> memory_of(const Process& owner) const;

  const ByteSource* file = nullptr;
  Kind kind = Kind::kUser;
  Machine machine = Machine::kOther;
  std::optional<FileTime> time;
  Nanos uptime = 0;
  uint32_t os_build = 0;
  uint32_t cpus = 0;

  std::vector<Module> modules;  // those loaded, in the dump's order: the program or the kernel first
  // A user dump's. A kernel dump's depend on its types, so read_tasks() gives those of either kind.
  std::optional<Process> process;
  std::vector<Thread> threads;
  std::optional<Exception> exception;  // also the one behind a bug check
  std::optional<BugCheck> bug_check;

  std::shared_ptr<const Memory> memory;    // virtual; never null
  std::shared_ptr<const Memory> physical;  // null in user and triage dumps
  uint64_t memory_bytes = 0;               // that the file holds
  KernelRoots roots;
  std::vector<TaggedData> tagged;
  std::vector<std::string> warnings;
};

bool looks_like_dump(Bytes head);
// Gives what can be read of a damaged or cut-off dump, with warnings. Throws Error(kUnreadable) if not even its
// header can, or if it is of a kind that is not read.
Dump read_dump(const ByteSource& file);

}  // namespace etwlens::dump
