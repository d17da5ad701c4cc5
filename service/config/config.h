#pragma once

#include <optional>
#include <string>

#include "api/log.h"
#include "service/config/symbol_choices.h"
#include "service/service.h"

namespace etwlens::config {

constexpr uint64_t kMaxFileBytes = 256 << 10;

struct Config {
  std::string file;  // empty if there is none
  uint16_t port = service::kDefaultPort;
  log::Level log_level = log::Level::kInfo;
  std::optional<api::CaptureRequest> always_on = api::CaptureRequest();
  storage::Retention retention;
  SymbolChoices symbols;
  rules::Settings rules;
  std::optional<forward::Settings> forwarding;
  bool allow_kernel_dumps = false;
};

// Where the configuration is unless the user names another.
std::string default_file(const std::string& data_folder);

// Both throw kInvalidArgument with the file's name, the line and the fix.
Config parse(Bytes content, const std::string& file);
// The file that is given, else the data folder's if it has one, else the defaults.
Config load(const std::optional<std::string>& given_file, const std::string& data_folder);

// Throws kInvalidArgument if the always-on session names a source, a profile or a provider that does not exist. Where
// an upload might define the name, that is left to the service, and /status tells.
void check_names(const Config& config, const std::string& data_folder);

// A line for each setting.
std::string describe(const Config& config);

service::Settings to_settings(const Config& config, const std::string& data_folder);

}  // namespace etwlens::config
