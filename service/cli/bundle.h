#pragma once

#include "service/cli/command.h"

namespace etwlens::cli {

Command bundle_command();

}  // namespace etwlens::cli
