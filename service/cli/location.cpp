#include "service/cli/location.h"

#include "api/routing/spelling.h"
#include "api/security/credentials.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::cli {

Option data_dir_option() {
  return {"--data-dir", "DIR", "The service's data folder (default: ETWLENS_DATA_DIR, or the usual place)"};
}

std::string data_folder(const Values& values) {
  std::optional<std::string> folder = values.find("--data-dir");
  if (folder && folder->empty()) {
    throw Error(ErrorCode::kInvalidArgument, "--data-dir is empty.", "Name a folder, or leave the option out.");
  }
  if (!folder) folder = os::environment("ETWLENS_DATA_DIR");
  return os::absolute_path(folder ? *folder : os::default_data_folder());
}

Option config_option() {
  return {"--config", "FILE", "The configuration (default: config.json in the data folder, if there is one)"};
}

std::optional<uint16_t> given_port(const Values& values) {
  const std::optional<std::string> text = values.find("--port");
  if (!text) return std::nullopt;
  const std::optional<uint64_t> port = parse_unsigned(*text);
  if (!port || *port > UINT16_MAX) {
    throw Error(ErrorCode::kInvalidArgument, "--port cannot be " + api::in_quotes(*text) + '.',
                "Give a number up to 65535.");
  }
  return static_cast<uint16_t>(*port);
}

std::optional<std::string> given_token() {
  const std::optional<std::string> text = os::environment("ETWLENS_TOKEN");
  return text ? std::optional(api::clean_token(*text, "ETWLENS_TOKEN")) : std::nullopt;
}

}  // namespace etwlens::cli
