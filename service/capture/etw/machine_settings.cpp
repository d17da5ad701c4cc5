#include "service/capture/etw/machine_settings.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/log.h"
#include "decoder/base/byte_writer.h"
#include "service/capture/etw/failures.h"

namespace etwlens::etw {
namespace {

constexpr uint32_t kDefaultTimerInterval = 10'000;

}  // namespace

MachineSettings::MachineSettings(const System& system, const std::string& data_folder)
    : system_(system), journal_(data_folder, kSamplingJournalFormat) {
  try {
    const std::vector<Change> changes = read_journal();
    if (!changes.empty()) system_.machine.enable_privilege(kProfilePrivilege);
    for (const Change& change : changes) restore(change);
    journal_.remove();
  } catch (const Error& error) {
    log::warning(fmt::format("The sampling settings were not restored. {} {}", error.detail(), error.remedy()));
  }
}

uint32_t MachineSettings::hold(Setting setting, uint32_t value) {
  const std::lock_guard lock(mutex_);
  if (!held_.contains(setting)) {
    held_.emplace(setting, Held{apply(setting, value)});
    write_journal();
  }
  Held& held = held_.at(setting);
  ++held.holders;
  return held.change.value;
}

void MachineSettings::release(Setting setting) {
  const std::lock_guard lock(mutex_);
  Held& held = held_.at(setting);
  if (--held.holders > 0) return;
  restore(held.change);
  held_.erase(setting);
  write_journal();
}

MachineSettings::Change MachineSettings::apply(Setting setting, uint32_t value) const {
  if (setting == kExitLatency) {
    const NtStatus status = system_.machine.set_power_information(kExitLatencySampling, ByteWriter().u32(value).view());
    if (status == NtStatus::kSuccess) return {setting, 0, value};
    throw Error(ErrorCode::kUnsupported, fmt::format("Windows refused to sample exit latency ({}).", describe(status)),
                "Run etwlens as a service, on a machine with Modern Standby.");
  }
  const uint32_t before =
      interval_of(setting).value_or(setting == ProfileInterval::kTimer ? kDefaultTimerInterval : value);
  check(set_interval(setting, value), "set the sampling interval");
  return {setting, before, interval_of(setting).value_or(value)};
}

void MachineSettings::restore(const Change& change) const {
  if (change.setting == kExitLatency) {
    system_.machine.set_power_information(kExitLatencySampling, {});
    return;
  }
  // Any other value is another tool's, or the machine has restarted.
  if (interval_of(change.setting).value_or(change.value) == change.value) set_interval(change.setting, change.before);
}

std::optional<uint32_t> MachineSettings::interval_of(uint32_t source) const {
  ByteBuffer data = ByteWriter().write(ProfileInterval{source}).take();
  uint32_t size = 0;
  if (system_.etw.query_information(0, InfoClass::kInterval, data, size) != Status::kSuccess) return std::nullopt;
  return load<ProfileInterval>(data.data()).interval;
}

Status MachineSettings::set_interval(uint32_t source, uint32_t interval) const {
  return system_.etw.set_information(0, InfoClass::kInterval,
                                     ByteWriter().write(ProfileInterval{source, interval}).view());
}

std::vector<MachineSettings::Change> MachineSettings::read_journal() const {
  std::vector<Change> changes;
  journal_.read([&changes](const api::Json& content) {
    if (content.at("exit_latency").get<bool>()) changes.push_back({kExitLatency});
    for (const api::Json& entry : content.at("intervals")) {
      changes.push_back(
          {entry.at("source").get<Setting>(), entry.at("before").get<uint32_t>(), entry.at("value").get<uint32_t>()});
    }
  });
  return changes;
}

// A full disk must not keep a session from starting or stopping.
void MachineSettings::write_journal() const {
  api::Json intervals = api::Json::array();
  for (const auto& [setting, held] : held_) {
    if (setting == kExitLatency) continue;
    intervals.push_back({{"source", setting}, {"before", held.change.before}, {"value", held.change.value}});
  }
  try {
    if (held_.empty()) {
      journal_.remove();
    } else {
      journal_.write({{"exit_latency", held_.contains(kExitLatency)}, {"intervals", intervals}});
    }
  } catch (const Error& error) {
    log::warning(fmt::format("A crash would leave the sampling settings changed. {}", error.detail()));
  }
}

}  // namespace etwlens::etw
