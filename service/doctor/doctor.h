#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "service/capture/dump/dump_api.h"
#include "service/capture/etw/etw_api.h"
#include "service/capture/target/probe_system.h"
#include "service/capture/waits/wait_api.h"
#include "service/doctor/program_api.h"
#include "service/doctor/report.h"

// Tries on this machine what could not be tried where etwlens was made.
namespace etwlens::doctor {

// The tables must outlive any step that is abandoned.
struct Environment {
  std::string data_folder;
  std::string program;  // this one
  bool is_elevated = false;
  const etw::System* system = etw::real_system();
  capture::ProbeSystem probes = capture::real_probe_system();
  ProgramApi* programs = real_programs();
  std::shared_ptr<capture::WaitApi> waits = capture::real_wait_api();
  std::shared_ptr<capture::DumpApi> dumps = capture::real_dump_api();
  std::chrono::milliseconds step_deadline = std::chrono::minutes(1);  // five times that for one that runs WPR
};

enum class Outcome {
  kHealthy,  // all that the machine offers works
  kFailed,
  kNotElevated,
  kNoEtw,
};

struct Examination {
  Outcome outcome = Outcome::kHealthy;
  std::vector<Finding> findings;
  bool has_abandoned_step = false;  // it still runs, so end the process without running destructors
};

// Where doctor's own sessions keep their notes. Its loggers are named after it.
std::string work_folder(const std::string& data_folder);

// `only`, unless it is empty, keeps the steps whose names hold it.
Examination examine(const Environment& environment, const std::string& only,
                    const std::function<void(const Finding&)>& on_finding);

}  // namespace etwlens::doctor
