#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/dump/dump.h"

namespace etwlens::dump {

struct VirtualMachine {
  std::string product;                // "Hyper-V"
  std::vector<std::string> evidence;  // "driver storvsc.sys"
};

// From the drivers that only a guest loads, and from the firmware's strings. A host's hypervisor drivers do not count.
// A user dump seldom has either, so there nothing means unknown.
std::optional<VirtualMachine> detect_virtual_machine(const Dump& dump);

}  // namespace etwlens::dump
