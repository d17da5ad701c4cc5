#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "api/application.h"
#include "api/http/gate.h"
#include "api/http/server.h"
#include "api/log.h"
#include "service/capture/dump/dump_probe.h"
#include "service/capture/etw/etw_api.h"
#include "service/capture/heap/heap_probe.h"
#include "service/capture/heap/scoped_tracking.h"
#include "service/capture/ipt/ipt_probe.h"
#include "service/capture/sessions.h"
#include "service/capture/waits/wait_probe.h"
#include "service/forward/forwarder.h"
#include "service/port_file.h"
#include "service/rules/rules.h"
#include "storage/store.h"
#include "storage/symbols/settings.h"

namespace etwlens::service {

struct Settings {
  std::string data_folder;
  uint16_t port = kDefaultPort;  // 0 takes any free one
  std::optional<std::string> fixed_token;
  bool demo = false;
  std::optional<api::CaptureRequest> always_on;  // an empty request records the preset "default"
  storage::Retention retention;                  // the always-on session's, but min_free_bytes holds for all
  storage::SymbolSettings symbols;
  rules::Settings rules;
  std::optional<forward::Settings> forwarding;
  const etw::System* system = etw::real_system();
  capture::ProbeSystem probes = capture::real_probe_system();
  std::shared_ptr<capture::WaitApi> waits = capture::real_wait_api();
  std::shared_ptr<capture::DumpApi> dumps = capture::real_dump_api();
  bool allow_kernel_dumps = false;
};

// Serves from its construction to its destruction, which cancels all work and waits for it.
class Service {
 public:
  // Throws Error (kConflict) if the data folder or the port is in use.
  explicit Service(const Settings& settings);
  ~Service();

  // "127.0.0.1:7380"
  std::string host() const;
  std::string new_sign_in_link();

  // The machine is about to sleep, or has woken.
  void suspend() { sessions_.suspend(); }
  void resume() { sessions_.resume(); }
  // Stops every session and completes its trace. If it returns false, something hangs, and so would the destructor.
  bool stop_recording(Nanos patience);

 private:
  rules::Means means_for_rules(const Settings& settings);
  void start_sessions(const Settings& settings);

  // Each uses those before it.
  storage::Store store_;
  log::Session log_;
  capture::ScopedHeapTracking heap_tracking_;
  capture::Sessions sessions_;
  capture::HeapProbe heap_probe_;
  capture::IptProbe ipt_probe_;
  capture::WaitProbe wait_probe_;
  capture::DumpProbe dump_probe_;
  rules::Rules rules_;
  forward::Forwarder forwarder_;
  api::Application application_;
  http::Gate gate_;
  std::optional<http::Server> server_;
  std::optional<PortFile> port_file_;
};

}  // namespace etwlens::service
