#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/dump.h"
#include "decoder/unwind/signature.h"
#include "storage/trace/trace_reader.h"

namespace etwlens::storage {

class Store;

constexpr size_t kMaxGroupedDumps = 2000;

struct DumpFault {
  unwind::Signature signature;
  uint32_t code = 0;      // the exception's or the bug check's
  std::string code_name;  // empty if it is not known
  std::string process;    // empty in a kernel dump
  dump::Machine machine{};
  std::optional<FileTime> time;
};

// Nothing if the dump was taken on request or at a breakpoint. The signature rests on the symbols that are at hand
// now, so it can change when more arrive. Throws as open_dump() does.
std::optional<DumpFault> dump_fault(TraceReader& reader);

struct FaultedDump {
  std::string trace;
  std::string name;
  DumpFault fault;
};

struct UnreadDump {
  std::string trace;
  std::string name;
  std::string detail;
};

struct FaultGroups {
  // Those with one signature, the newest first. The largest group comes first.
  std::vector<std::vector<FaultedDump>> groups;
  size_t dumps = 0;
  size_t without_fault = 0;
  size_t left_out = 0;  // the earliest imports, past kMaxGroupedDumps
  std::vector<UnreadDump> unreadable;
};

FaultGroups group_faults(Store& store, Progress& progress);

}  // namespace etwlens::storage
