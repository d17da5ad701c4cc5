#include "service/service.h"

#include <functional>

#include <fmt/core.h>

#include "api/routes/probes.h"
#include "api/routes/resources.h"
#include "api/routes/rules/routes.h"
#include "api/routes/sessions.h"
#include "service/capture/plan/sources.h"
#include "service/data_folder.h"
#include "service/demo/demo.h"
#include "service/web_assets.h"
#include "storage/os/folder.h"

namespace etwlens::service {
namespace {

std::vector<api::PageFile> page_files() {
  std::vector<api::PageFile> files;
  for (const WebAsset& asset : web_assets()) files.push_back({asset.path, asset.content_type, asset.content});
  return files;
}

}  // namespace

Service::Service(const Settings& settings)
    : store_(fit_to_serve(settings.data_folder), settings.symbols),
      log_(os::join(settings.data_folder, "logs")),
      heap_tracking_(settings.probes, {.data_folder = settings.data_folder}),
      sessions_(store_,
                {.live = capture::with_heap_tracking(capture::etw_capture(settings.system, store_), heap_tracking_),
                 .min_free_bytes = settings.retention.min_free_bytes}),
      heap_probe_(settings.probes, store_, heap_tracking_, capture::live_traces_of(sessions_)),
      ipt_probe_(settings.probes, store_),
      wait_probe_(settings.probes, settings.waits),
      dump_probe_(settings.probes, settings.dumps, store_,
                  {settings.allow_kernel_dumps, settings.retention.min_free_bytes}),
      rules_(store_, means_for_rules(settings), settings.rules.rules),
      forwarder_(settings.forwarding, store_, &rules_),
      application_({.data_folder = settings.data_folder,
                    .upload_folder = store_.scratch_folder(),
                    .fixed_token = settings.fixed_token,
                    .page = page_files(),
                    .capture_status = [this] { return sessions_.status(); },
                    .forward_status = [this] { return forwarder_.status(); }}) {
  if (settings.fixed_token && settings.fixed_token->size() < api::Credentials::kTokenBytes) {
    log::warning("ETWLENS_TOKEN is short enough to be guessed. Leave it unset, and the service makes a strong one.");
  }
  api::add_resource_routes(application_.routes(), store_);
  api::add_profile_routes(application_.routes(), capture::profile_catalog());
  api::add_session_routes(application_.routes(), sessions_);
  api::add_heap_control_routes(application_.routes(), store_, heap_probe_);
  api::add_heap_hunt_routes(application_.routes(), store_, heap_probe_);
  api::add_ipt_control_routes(application_.routes(), ipt_probe_);
  api::add_live_wait_routes(application_.routes(), wait_probe_);
  api::add_dump_capture_routes(application_.routes(), store_, dump_probe_);
  api::add_rule_routes(application_.routes(), rules_);
  api::add_firing_routes(application_.routes(), store_, rules_);
  // The port comes first, so that a start which fails on it records nothing.
  server_.emplace(http::ServerOptions{.port = settings.port}, std::bind_front(&http::Gate::pass, &gate_));
  start_sessions(settings);
  gate_.open(std::bind_front(&api::Application::handle, &application_));
  port_file_.emplace(settings.data_folder, server_->port());
  log::info(fmt::format("etwlens {} is serving on {}.", ETWLENS_VERSION, host()));
}

Service::~Service() {
  log::info("Stopping.");
  sessions_.stop_all({});  // they drain while the calls are cancelled
}

bool Service::stop_recording(Nanos patience) {
  if (sessions_.stop_all(std::chrono::nanoseconds(patience))) return true;
  // The destructors will not run.
  heap_tracking_.clean_up();
  ipt_probe_.stop_all();
  return false;
}

rules::Means Service::means_for_rules(const Settings& settings) {
  return {.check_capture = capture::etw_capture(settings.system, store_).make_plan,
          .record = [this](const api::SessionRequest& request) { return sessions_.start_for_rule(request).trace; },
          .take_heap_snapshot =
              [this](const std::string& trace, uint32_t pid, Progress& progress) {
                return heap_probe_.take_snapshot(trace, pid, progress).info.id;
              },
          .take_dump = [this](uint32_t pid, const std::string& name,
                              Progress& progress) { return dump_probe_.dump_for_rule(pid, name, progress).id; },
          .webhooks = settings.rules.webhooks,
          .min_free_bytes = settings.retention.min_free_bytes};
}

void Service::start_sessions(const Settings& settings) {
  const bool is_recording = settings.always_on && sessions_.start_always_on(*settings.always_on, settings.retention);
  if (settings.demo) {
    const std::string trace = demo::install(store_);
    if (!is_recording) demo::play_as_live(store_, sessions_, trace);
  }
  sessions_.start_saved();
}

std::string Service::host() const {
  return fmt::format("127.0.0.1:{}", server_->port());
}

std::string Service::new_sign_in_link() {
  return api::sign_in_link(host(), application_.credentials().new_code(api::Scope::kControl));
}

}  // namespace etwlens::service
