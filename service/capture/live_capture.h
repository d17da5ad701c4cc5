#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "service/capture/plan/plan.h"
#include "service/capture/source.h"

namespace etwlens::etw {
struct System;
}

namespace etwlens::capture {

// How this machine records. Any thread may call these.
struct LiveCapture {
  std::function<Plan(const api::CaptureRequest& request)> make_plan;
  // Why it cannot record that built-in source or, for an empty name, anything.
  std::function<std::optional<Error>(std::string_view source)> find_obstacle;
  std::function<std::unique_ptr<Source>(const Plan& plan, bool is_always_on)> make_source;
};

// With ETW, which `system` may lack: it is etw::real_system(), or a fake. The store must outlive the result.
LiveCapture etw_capture(const etw::System* system, storage::Store& store);

}  // namespace etwlens::capture
