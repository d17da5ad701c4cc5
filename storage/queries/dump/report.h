#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/loggers.h"
#include "decoder/dump/processors.h"
#include "decoder/dump/tasks.h"
#include "decoder/dump/virtual_machine.h"
#include "storage/queries/dump/crash.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/queries/overview/question.h"

namespace etwlens::storage {

// A logger whose buffers the dump held.
struct DumpLogger {
  uint32_t id = 0;
  std::string name;
  dump::LoggerSource source{};
  uint32_t buffer_size = 0;
  uint64_t buffers = 0;
  uint64_t events = 0;
  std::optional<Nanos> first_ts;
  std::optional<Nanos> last_ts;
};

struct DumpProcessor {
  dump::Processor state;
  const dump::Thread* thread = nullptr;
  std::optional<Nanos> last_dpc;
  std::optional<Nanos> last_isr;
};

// What a dump says at first sight.
struct DumpReport {
  explicit DumpReport(TraceReader& reader);
  DumpReport(const DumpReport&) = delete;
  DumpReport& operator=(const DumpReport&) = delete;

  const dump::Thread* faulted_thread() const;

  std::shared_ptr<const dump::Dump> dump;
  Nanos ts = 0;
  DumpCrash crash;
  dump::Tasks tasks;
  std::vector<DumpProcessor> processors;
  std::optional<dump::Stall> stall;
  std::optional<dump::VirtualMachine> virtual_machine;
  std::vector<DumpLogger> loggers;
  std::vector<Finding> hangs;
};

// The gravest first.
std::vector<Finding> dump_findings(const DumpReport& report);

extern const Question kDumpQuestion;

}  // namespace etwlens::storage
