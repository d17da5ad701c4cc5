#include "service/capture/replay/replay_source.h"
#include "service/capture/sessions.h"
#include "service/demo/demo.h"
#include "storage/store.h"

namespace etwlens::demo {
namespace {

constexpr const char* kSession = "demo";
constexpr storage::Retention kRetention{.max_bytes = uint64_t{16} << 20, .max_age = 1800 * kNanosPerSecond};

}  // namespace

void play_as_live(storage::Store& store, capture::Sessions& sessions, const std::string& trace) {
  for (const storage::TraceInfo& earlier : store.traces()) {
    if (earlier.session == kSession) store.delete_trace(earlier.id);
  }
  const api::ReplayRequest replay{.trace = trace, .speed = 1, .loop = true};
  sessions.start(
      capture::SessionSpec{.recorder = {.session = kSession,
                                        .name = "made-up-live",
                                        .kind = kReplayKind,
                                        .made_up = true,
                                        .is_always_on = true,
                                        .retention = kRetention,
                                        .reader_patience = capture::kReplayReaderPatience},
                           .make_source = [&store, replay] { return capture::make_replay_source(store, replay, {}); }});
}

}  // namespace etwlens::demo
