#pragma once

#include <map>
#include <string>
#include <vector>

#include "decoder/dump/layout.h"
#include "decoder/dump/processors.h"
#include "decoder/etl/layout.h"
#include "decoder/waits/scene.h"
#include "decoder/writers/minidump_writer.h"
#include "decoder/writers/owned_event.h"

namespace etwlens::writers {

struct DumpedLogger {
  uint32_t id = 2;
  std::string name = "Circular Kernel Context Logger";
  uint32_t buffer_size = 8 << 10;
  etl::ClockType clock = etl::ClockType::kPerformanceCounter;
  // The counter runs at 10 MHz, and cycles at 3 GHz. Both start at the boot.
  std::vector<OwnedEvent> events;
};

struct DumpedProcessor {
  dump::Processor state;  // its number and its addresses are ignored
  uint32_t tid = 0;       // that it runs; 0 is its idle thread
};

// An x64 machine. Addresses of the kernel's objects are chosen by the writer.
struct KernelDumpSpec {
  dump::KernelDumpType type = dump::KernelDumpType::kKernelBitmap;
  FileTime time = {134'116'992'000'000'000};  // 2026-01-01
  Nanos uptime = 3600 * kNanosPerSecond;
  uint32_t os_build = 26100;
  uint32_t layout_build = 26100;  // a known build, whose offsets the structures have
  bool has_etw_data = true;       // whether the debugger block leads to the loggers
  uint32_t silo_globals_rva = 0;  // where PspHostSiloGlobals lies in the first module; 0 for outside it

  dump::BugCheck bug_check;
  std::vector<dump::Module> modules;  // the kernel first. One that names a PDB gets headers that say so
  std::vector<dump::Process> processes;
  std::vector<dump::Thread> threads;  // each of one of those
  std::vector<DumpedProcessor> processors = {{}};
  std::vector<DumpedLogger> loggers;  // a triage dump has them as tagged data
  std::vector<DumpedBytes> memory;    // its pages are filled up with zeros
  std::vector<std::pair<Guid, ByteBuffer>> tagged;
  // Mapped pages of zeros that end the dump, in multiples of 512. They are left for the caller to append, so they do
  // not go with tagged data.
  uint64_t blank_pages = 0;
  std::map<uint32_t, waits::Wait> waits;  // by thread: for an ALPC reply, or else for a mutex
};

ByteBuffer write_kernel_dump(const KernelDumpSpec& spec);

}  // namespace etwlens::writers
