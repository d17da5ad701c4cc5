#pragma once

#include <optional>
#include <vector>

#include "decoder/dump/dump.h"

namespace etwlens::writers {

struct DumpedBytes {
  uint64_t address = 0;
  ByteBuffer bytes;
};

struct MinidumpSpec {
  dump::Machine machine = dump::Machine::kX64;  // or kX86
  FileTime time = {134'116'992'000'000'000};    // 2026-01-01
  uint32_t os_build = 26100;
  uint32_t cpus = 1;
  dump::Process process;
  std::vector<dump::Module> modules;  // a PDB is named if pdb_key is a GUID and an age
  // Debuggers refuse a dump without one. A thread's stack is the piece of `memory` that begins at its stack's address.
  std::vector<dump::Thread> threads;
  std::optional<dump::Exception> exception;
  std::vector<DumpedBytes> memory;
  // Marks the dump as holding all memory rather than the modules' code, and lists it with 64-bit sizes.
  bool full_memory = false;
};

// Throws Error(kTooLarge) past the format's 4 GiB.
ByteBuffer write_minidump(const MinidumpSpec& spec);

}  // namespace etwlens::writers
