#pragma once

#include "service/cli/command.h"

namespace etwlens::cli {

Command heap_command();

}  // namespace etwlens::cli
