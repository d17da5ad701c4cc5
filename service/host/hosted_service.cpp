#include "service/host/hosted_service.h"

#include "service/capture/etw/etw_source.h"
#include "service/capture/heap/maintenance.h"
#include "service/config/config.h"
#include "service/doctor/doctor.h"
#include "storage/os/folder.h"

namespace etwlens::host {
namespace {

class HostedService final : public Hosted {
 public:
  explicit HostedService(const service::Settings& settings) : service_(settings) {}

  void suspend() override { service_.suspend(); }
  void resume() override { service_.resume(); }
  bool stop(std::chrono::milliseconds patience) override {
    return service_.stop_recording(std::chrono::nanoseconds(patience).count());
  }

 private:
  service::Service service_;
};

void reclaim_loggers(const etw::System* system, const std::string& folder) {
  const etw::EtwSources reclaimed(system, {.data_folder = folder});
}

}  // namespace

std::unique_ptr<Hosted> start_installed(const Installation& installation) {
  os::create_private_folder(installation.data_folder);  // before anything in it is believed
  forget_failure(installation.data_folder);
  config::Config config = config::load(std::nullopt, installation.data_folder);
  config.symbols = config.symbols.overridden_by(installation.symbols);
  log::set_level(config.log_level);
  service::Settings settings = config::to_settings(config, installation.data_folder);
  settings.port = installation.port.value_or(settings.port);
  return std::make_unique<HostedService>(settings);
}

std::vector<std::string> undo_changes(const etw::System* system, const capture::ProbeSystem& probes,
                                      const std::string& data_folder) {
  const os::FolderLock lock(data_folder);
  reclaim_loggers(system, data_folder);
  if (const std::string doctors = doctor::work_folder(data_folder); os::exists(doctors)) {
    const os::FolderLock doctors_lock(doctors);
    reclaim_loggers(system, doctors);
  }
  return capture::undo_all_heap_tracking(probes, data_folder);
}

}  // namespace etwlens::host
