#pragma once

#include <string>

#include "service/capture/etw/etw_api.h"
#include "service/capture/target/probe_system.h"
#include "service/host/installation.h"
#include "service/host/life_cycle.h"

namespace etwlens::host {

// etwlens itself, by the configuration in its data folder.
std::unique_ptr<Hosted> start_installed(const Installation& installation);

// Stops the loggers of a data folder, doctor's included, and undoes the changes to the machine that are noted there.
// Returns a sentence for each change to the registry. Throws kConflict if an etwlens is using the folder.
std::vector<std::string> undo_changes(const etw::System* system, const capture::ProbeSystem& probes,
                                      const std::string& data_folder);

}  // namespace etwlens::host
