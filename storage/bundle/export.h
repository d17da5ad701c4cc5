#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "decoder/archive/archive.h"
#include "decoder/events/schema_catalog.h"
#include "storage/state/processes.h"

namespace etwlens::storage {

class Store;
class TraceReader;

struct BundleOptions {
  TimeRange range;
  std::vector<ProcessId> processes;  // empty for all
  bool images = false;
  bool redact = false;

  bool keeps(const Process* process) const {
    return processes.empty() || (process != nullptr && std::ranges::count(processes, process->id) != 0);
  }
};

// What a bundle holds. Names and command lines are as they stand in it.
struct BundleContents {
  struct Type {
    events::EventNames names;
    uint64_t events = 0;
    uint64_t payload_bytes = 0;
    std::set<std::string> redacted_fields;
    uint64_t dropped_payloads = 0;
  };
  struct Process {
    uint32_t pid = 0;
    std::string name;
    std::string command_line;
    uint64_t events = 0;
  };
  struct Image {
    std::string name;
    std::string key;
    std::optional<uint64_t> bytes;  // nothing if it is needed but not at hand
  };
  struct Manifest {
    std::vector<std::string> providers;
    uint64_t bytes = 0;
  };

  TimeRange range;  // wider than asked, if that would have cut a heap snapshot
  uint64_t events = 0;
  uint64_t bytes = 0;
  uint64_t unpacked_bytes = 0;
  uint64_t heap_snapshots = 0;
  uint64_t ipt_events = 0;
  std::vector<Type> types;  // the most frequent first
  std::map<ProcessId, Process> processes;
  std::vector<Image> images;
  std::vector<Manifest> manifests;
  std::map<std::string, std::string> facts;
  std::vector<std::string> warnings;
  std::set<std::string> private_names;  // that redaction found, and took out of all that stays
};

// The same trace and options give the same bytes, so a sink that discards them tells what a file would hold.
BundleContents export_bundle(Store& store, TraceReader& reader, const BundleOptions& options,
                             const archive::Sink& sink);

}  // namespace etwlens::storage
