#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/events/drive_map.h"
#include "storage/state/processes.h"

namespace etwlens::storage {

// One stay of an image at an address. What the trace does not tell is empty.
struct Module {
  std::optional<ProcessId> process;  // none for the kernel's modules, which every process sees
  uint32_t pid = 0;
  uint64_t base = 0;
  uint64_t size = 0;
  std::string name;  // "tcpip.sys"
  std::string path;  // with its drive, if the trace tells it: text to show, never a file to open
  std::string key;   // in a symbol store, such as "D245230E7000"
  std::string pdb;
  std::string pdb_key;
  std::optional<Nanos> start;
  std::optional<Nanos> end;
  TimeRange mapped;

  bool contains(uint64_t address) const { return address - base < size; }
};

class ModuleTimeline {
 public:
  ModuleTimeline() = default;
  // `pointer_size` is the machine's, which decides where the kernel's addresses begin.
  ModuleTimeline(sqlite::Database& database, const ProcessTimeline& processes, uint32_t pointer_size,
                 const events::DriveMap& drives);

  // The kernel's first; then by process, base and time.
  const std::vector<Module>& all() const { return modules_; }
  // What was at `address` for that process at that time. Without a process, only the kernel's modules count.
  const Module* at(const Process* process, uint64_t address, Nanos ts) const;
  // The one that an image record with this base and time is about.
  const Module* recorded_at(const Process* process, uint64_t base, Nanos ts) const;
  // All that it saw at that time, the kernel's too, by base.
  std::vector<const Module*> mapped_at(const Process* process, Nanos ts) const;

 private:
  const Module* find(std::optional<ProcessId> space, uint64_t address, Nanos ts) const;

  std::vector<Module> modules_;
  std::vector<uint64_t> reach_;  // the highest end among a module and those before it in its address space
};

}  // namespace etwlens::storage
