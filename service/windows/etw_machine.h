#pragma once

#include "service/capture/etw/machine_api.h"

namespace etwlens::windows {

etw::MachineApi& real_machine();

}  // namespace etwlens::windows
