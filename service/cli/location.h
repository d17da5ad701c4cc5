#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "service/cli/command.h"

// Where the service is, by the command line and the environment.
namespace etwlens::cli {

Option data_dir_option();
// Whether the Debian package's service has run on this machine.
bool has_packaged_service();
// --data-dir, else ETWLENS_DATA_DIR, else the default. Absolute.
std::string data_folder(const Values& values);
Option config_option();
// --port
std::optional<uint16_t> given_port(const Values& values);
// ETWLENS_TOKEN
std::optional<std::string> given_token();

}  // namespace etwlens::cli
