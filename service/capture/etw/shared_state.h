#pragma once

#include <mutex>
#include <set>
#include <string>

#include "service/capture/etw/etw_source.h"
#include "service/capture/etw/machine_settings.h"

namespace etwlens::etw {

// The fixed names of one data folder's loggers, such as "etwlens-1f0c93ab-always-on". As one process at a time holds
// the folder, a running logger with such a name that this process did not start is an orphan of ours.
struct LoggerNames {
  explicit LoggerNames(const std::string& data_folder);

  std::string always_on;
  std::string heap;
  std::vector<std::string> numbered;
};

// What only one session at a time can have, by name.
class Claims {
 public:
  bool try_claim(const std::string& name);
  void release(const std::string& name);

 private:
  std::mutex mutex_;
  std::set<std::string> taken_;
};

struct SharedState {
  SharedState(const System& windows, EtwOptions etw_options);

  System system;
  EtwOptions options;
  LoggerNames names;
  Claims claims;
  MachineSettings settings;
};

}  // namespace etwlens::etw
