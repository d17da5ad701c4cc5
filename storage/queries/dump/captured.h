#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "storage/store.h"

namespace etwlens::storage {

// What etwlens knows of a dump that it took itself. It is kept among the facts of the dump's trace.
struct DumpOrigin {
  std::vector<std::string> tied_to;  // the ids of the traces whose code it holds
  std::optional<uint32_t> pid;       // unless it is the kernel's
  std::string process;

  static DumpOrigin of(const TraceInfo& dump);
  std::map<std::string, std::string> facts() const;
};

// Oldest first.
std::vector<TraceInfo> dumps_tied_to(const Store& store, const std::string& id_or_name);

}  // namespace etwlens::storage
