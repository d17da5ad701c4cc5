#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/capture/etw/etw_api.h"
#include "service/capture/plan/plan.h"
#include "service/capture/source.h"

namespace etwlens::storage {
class ArtifactStore;
}

namespace etwlens::etw {

// Beside the always-on one. All tools on a machine share six system loggers.
constexpr size_t kMaxSessions = 4;

struct EtwOptions {
  // The loggers' names are made from it, so no other running process may have it. Machine-wide settings that a
  // session changes are noted in a file there.
  std::string data_folder;
  // Gets copies of the images that processor traces touch, until all its images take `max_image_bytes`.
  storage::ArtifactStore* artifacts = nullptr;
  uint64_t max_image_bytes = uint64_t{512} << 20;
  // How long a stop waits for the last events. It then waits as long again for their images and schemas.
  std::chrono::milliseconds drain_deadline{5000};
};

// Why there is no working ETW here, whoever asks.
std::optional<Error> find_platform_obstacle(const System* system);
// Why this machine cannot run a live session, or one with that built-in source. It starts nothing.
std::optional<Error> find_obstacle(const System* system, std::string_view source = {});

// The providers that have a manifest or a MOF class on this machine. None where TDH does not work.
std::vector<capture::NamedProvider> registered_providers(const System* system);

struct SharedState;

// Makes real-time ETW sources, and holds what they share. Any thread may call. Sources may outlive it.
class EtwSources {
 public:
  // `system` is real_system(), null or not, or a fake. Stops the loggers and restores the settings that a crash left.
  EtwSources(const System* system, EtwOptions options);

  // Throws kUnsupported where there is no working ETW. Nothing runs until Source::start, whose errors name a remedy.
  // Source::trigger_heap_snapshot asks the heap snapshot provider for its state, with a filter for the one process.
  std::unique_ptr<capture::Source> make(capture::Plan plan, bool is_always_on) const;

 private:
  const System* system_;
  std::shared_ptr<SharedState> shared_;  // null where there is no working ETW
};

}  // namespace etwlens::etw
