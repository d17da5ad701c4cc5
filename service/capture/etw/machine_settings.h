#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "service/base/state_file.h"
#include "service/capture/etw/etw_api.h"

namespace etwlens::etw {

constexpr StateFormat kSamplingJournalFormat{"sampling-journal.json", 1};

// Settings that hold for the whole machine and outlive a process: each profile source's interval, and exit latency
// sampling. The first session to hold one sets it, so that no recording sees it change, and the last restores it.
class MachineSettings {
 public:
  // A profile source's number, or kExitLatency.
  using Setting = uint32_t;
  static constexpr Setting kExitLatency = 0xFFFFFFFF;

  // Restores what the journal says that a crash left changed.
  MachineSettings(const System& system, const std::string& data_folder);

  // Gives the value in force, which Windows or an earlier holder may have chosen.
  uint32_t hold(Setting setting, uint32_t value);
  void release(Setting setting);

 private:
  struct Change {
    Setting setting = 0;
    uint32_t before = 0;
    uint32_t value = 0;
  };
  struct Held {
    Change change;
    size_t holders = 0;
  };

  Change apply(Setting setting, uint32_t value) const;
  void restore(const Change& change) const;
  std::optional<uint32_t> interval_of(uint32_t source) const;
  Status set_interval(uint32_t source, uint32_t interval) const;
  std::vector<Change> read_journal() const;
  void write_journal() const;

  System system_;
  StateFile journal_;
  std::mutex mutex_;
  std::map<Setting, Held> held_;
};

}  // namespace etwlens::etw
