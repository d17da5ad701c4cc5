#pragma once

#include <optional>
#include <string>
#include <variant>

#include "decoder/events/event.h"

// Records that tell which processes, threads and images exist, from the kernel logger or Kernel-Process.
namespace etwlens::events {

// The values are stored, and order the records of one instant.
enum class StateChange : uint8_t {
  kStart = 0,
  kRundown = 1,  // it exists; since when is not said
  kEnd = 2,
  kDetail = 3,  // a thread's name, or an image's identity as merging adds it
};

struct ProcessRecord {
  StateChange change{};
  uint32_t pid = kNoId;
  std::optional<uint32_t> parent_pid;
  uint64_t key = 0;  // the kernel's address for the process, or 0
  std::optional<int64_t> exit_status;
  std::string name;
  std::string command_line;
};

struct ThreadRecord {
  StateChange change{};
  uint32_t pid = kNoId;
  uint32_t tid = kNoId;
  std::string name;
};

struct ImageRecord {
  StateChange change{};
  uint32_t pid = kNoId;
  uint64_t base = 0;
  uint64_t size = 0;
  uint32_t time_stamp = 0;  // 0 in most rundown records
  std::string path;
  std::string pdb;
  std::string pdb_key;
};

using StateRecord = std::variant<ProcessRecord, ThreadRecord, ImageRecord>;

bool is_state_record(const EventType& type);
// Nothing if it is none, or if its payload does not decode far enough.
std::optional<StateRecord> read_state_record(const Event& event);

}  // namespace etwlens::events
