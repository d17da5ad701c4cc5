#pragma once

#include "service/cli/command.h"

namespace etwlens::cli {

Command ipt_command();

}  // namespace etwlens::cli
