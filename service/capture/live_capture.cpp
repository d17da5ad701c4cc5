#include "service/capture/live_capture.h"

#include "service/capture/etw/etw_source.h"
#include "service/capture/ipt_option.h"
#include "storage/store.h"

namespace etwlens::capture {

LiveCapture etw_capture(const etw::System* system, storage::Store& store) {
  const etw::EtwSources sources(system, {.data_folder = store.folder(), .artifacts = &store.artifacts()});
  const auto plan = [system, &store](const api::CaptureRequest& request) {
    PlanContext context = plan_context(store);
    context.registered_providers = [system] { return etw::registered_providers(system); };
    context.no_etw = etw::find_platform_obstacle(system);
    if (system != nullptr) context.memory_bytes = system->machine.memory_bytes();
    context.learned_ipt_option = learned_ipt_option(store.folder());
    return make_plan(request, context);
  };
  return {.make_plan = plan,
          .find_obstacle = [system](std::string_view source) { return etw::find_obstacle(system, source); },
          .make_source = [sources](const Plan& made, bool is_always_on) { return sources.make(made, is_always_on); }};
}

}  // namespace etwlens::capture
