#include "service/capture/etw/etw_source.h"

#include <utility>

#include <fmt/core.h>

#include "api/log.h"
#include "service/capture/etw/failures.h"
#include "service/capture/etw/live_source.h"
#include "service/capture/etw/tdh.h"

namespace etwlens::etw {
namespace {

constexpr uint32_t kWindows10 = 10240;
constexpr uint32_t kWindows10Version1803 = 17134;

void stop_orphans(const SharedState& shared) {
  std::vector<std::string> names = shared.names.numbered;
  names.insert(names.end(), {shared.names.always_on, shared.names.heap});
  for (const std::string& name : names) {
    if (Logger::stop_orphan(shared.system.etw, name)) {
      log::warning(fmt::format("Stopped the ETW session {}, which an earlier run left behind.", name));
    }
  }
}

}  // namespace

std::optional<Error> find_platform_obstacle(const System* system) {
  if (system == nullptr) return no_working_etw("ETW exists only on Windows.");
  if (system->machine.is_wine()) return no_working_etw("Wine has no ETW: its calls succeed, but no event comes.");
  if (system->machine.os_build() < kWindows10) return no_working_etw("Live sessions need Windows 10 or later.");
  return std::nullopt;
}

std::optional<Error> find_obstacle(const System* system, std::string_view source) {
  if (std::optional<Error> obstacle = find_platform_obstacle(system)) return obstacle;
  MachineApi& machine = system->machine;
  if (!machine.may_control_sessions()) return may_not_trace();
  if ((source == "processor_trace" || source == "heap_snapshot") && machine.os_build() < kWindows10Version1803) {
    return Error(ErrorCode::kUnsupported, fmt::format("The source {} needs Windows 10 version 1803 or later.", source),
                 "Update Windows.");
  }
  if (source == "processor_trace" && !machine.has_processor_trace()) {
    return Error(ErrorCode::kUnsupported, "The processor does not offer Intel PT.",
                 "Use an Intel processor from Broadwell on, outside a virtual machine.");
  }
  if (source == "cpu" && machine.enable_privilege(kProfilePrivilege) != Status::kSuccess) {
    return Error(ErrorCode::kForbidden,
                 fmt::format("CPU samples need {}, which this account lacks.", kProfilePrivilege),
                 may_not_trace().remedy());
  }
  return std::nullopt;
}

std::vector<capture::NamedProvider> registered_providers(const System* system) {
  if (find_platform_obstacle(system)) return {};
  return list_providers(system->etw);
}

EtwSources::EtwSources(const System* system, EtwOptions options) : system_(system) {
  if (find_platform_obstacle(system)) return;
  shared_ = std::make_shared<SharedState>(*system, std::move(options));
  stop_orphans(*shared_);
}

std::unique_ptr<capture::Source> EtwSources::make(capture::Plan plan, bool is_always_on) const {
  if (const std::optional<Error> obstacle = find_platform_obstacle(system_)) throw Error(*obstacle);
  return std::make_unique<LiveSource>(shared_, std::move(plan), is_always_on);
}

}  // namespace etwlens::etw
