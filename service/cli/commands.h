#pragma once

#include "service/cli/command.h"

namespace etwlens::cli {

// etwlens itself, with all of the below.
Command root_command();

Command serve_command();
Command service_command();
Command config_command();
Command check_command();
Command doctor_command();
Command doctor_subject_command();
Command import_command();
Command query_command();
Command api_command();
Command open_command();
Command token_command();
Command bundle_command();
Command ipt_command();
Command heap_command();

}  // namespace etwlens::cli
