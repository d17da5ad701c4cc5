#include "service/service.h"

#include <fmt/core.h>

#include "api/routes/resources.h"
#include "service/capture/availability.h"
#include "service/capture/plan/sources.h"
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
    : store_(settings.data_folder),
      log_(os::join(settings.data_folder, "logs")),
      application_({.data_folder = settings.data_folder,
                    .upload_folder = store_.scratch_folder(),
                    .fixed_token = settings.fixed_token,
                    .page = page_files(),
                    .capture_status = capture_status}) {
  if (settings.fixed_token && settings.fixed_token->size() < api::Credentials::kTokenBytes) {
    log::warning("ETWLENS_TOKEN is short enough to be guessed. Leave it unset, and the service makes a strong one.");
  }
  api::add_resource_routes(application_.routes(), store_);
  api::add_profile_routes(application_.routes(), capture::profile_catalog());
  if (settings.demo) demo::install(store_);
  server_.emplace(http::ServerOptions{.port = settings.port},
                  [this](const std::shared_ptr<http::Exchange>& exchange) { application_.handle(exchange); });
  port_file_.emplace(settings.data_folder, server_->port());
  log::info(fmt::format("etwlens {} is serving on {}.", ETWLENS_VERSION, host()));
}

Service::~Service() {
  log::info("Stopping.");
}

std::string Service::host() const {
  return fmt::format("127.0.0.1:{}", server_->port());
}

std::string Service::new_sign_in_link() {
  return api::sign_in_link(host(), application_.credentials().new_code(api::Scope::kControl));
}

}  // namespace etwlens::service
