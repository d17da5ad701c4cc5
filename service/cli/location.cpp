#include "service/cli/location.h"

#include "api/security/credentials.h"
#include "decoder/base/error.h"
#include "service/cli/option_values.h"
#include "storage/os/drives.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

// The StateDirectory of packaging/debian/etwlens.service, and the home of its user.
constexpr const char* kPackagedFolder = "/var/lib/etwlens";

// Only root and that user can read the packaged service's folder. Others keep to their own.
std::string usual_data_folder() {
  const bool has_access = os::is_elevated() || os::environment("HOME") == kPackagedFolder;
  return has_access && has_packaged_service() ? kPackagedFolder : os::default_data_folder();
}

}  // namespace

Option data_dir_option() {
  return {"--data-dir", "DIR", "The service's data folder (default: ETWLENS_DATA_DIR, or the usual place)"};
}

bool has_packaged_service() {
  return !os::has_windows_paths() && os::exists(kPackagedFolder);
}

std::string data_folder(const Values& values) {
  std::optional<std::string> folder = values.find("--data-dir");
  if (folder && folder->empty()) {
    throw Error(ErrorCode::kInvalidArgument, "--data-dir is empty.", "Name a folder, or leave the option out.");
  }
  if (!folder) folder = os::environment("ETWLENS_DATA_DIR");
  return os::absolute_path(folder ? *folder : usual_data_folder());
}

Option config_option() {
  return {"--config", "FILE", "The configuration (default: config.json in the data folder, if there is one)"};
}

std::optional<uint16_t> given_port(const Values& values) {
  const std::optional<uint64_t> port = given_number(values, "--port", UINT16_MAX);
  return port ? std::optional(static_cast<uint16_t>(*port)) : std::nullopt;
}

std::optional<std::string> given_token() {
  const std::optional<std::string> text = os::environment("ETWLENS_TOKEN");
  return text ? std::optional(api::clean_token(*text, "ETWLENS_TOKEN")) : std::nullopt;
}

}  // namespace etwlens::cli
