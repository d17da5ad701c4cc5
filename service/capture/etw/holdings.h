#pragma once

#include <memory>
#include <string>
#include <vector>

#include "service/capture/etw/shared_state.h"

namespace etwlens::etw {

// What one session has taken of the machine: names and settings. They are given back with this object.
class Holdings {
 public:
  explicit Holdings(SharedState& shared) : shared_(shared) {}
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  ~Holdings();

  // Each throws if another session is in the way.
  std::string logger_name(bool is_always_on);
  std::string heap_logger_name();

  // Sets what the plan's sampling needs, and gives the masks that can then be switched on. What cannot be had as
  // planned is told to `sink`.
  capture::GroupMasks prepare_sampling(const capture::Plan& plan, capture::Sink& sink);

 private:
  bool try_claim(const std::string& name);
  uint32_t hold(MachineSettings::Setting setting, uint32_t value);
  void hold_interval(uint32_t source, uint32_t interval, const std::string& name, capture::Sink& sink);
  void sample_counters(const std::vector<capture::PmcSource>& counters, capture::Sink& sink);
  void sample_exit_latency(uint32_t percent, capture::Sink& sink);

  SharedState& shared_;
  std::vector<std::string> claims_;
  std::vector<MachineSettings::Setting> settings_;
};

}  // namespace etwlens::etw
