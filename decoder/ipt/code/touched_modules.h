#pragma once

#include <vector>

#include "decoder/base/progress.h"
#include "decoder/ipt/code/address_space.h"

// What the addresses in a trace's TIP and FUP packets tell, without any code.
namespace etwlens::ipt {

constexpr size_t kMaxListedStrayPages = 100;

struct TouchedModules {
  struct Touch {
    const Module* module = nullptr;  // it belongs to the address space
    uint64_t addresses = 0;          // how many packets point into it
    uint64_t first_address = 0;
  };

  std::vector<Touch> modules;  // in order of first touch
  uint64_t stray_addresses = 0;
  std::vector<uint64_t> stray_pages;  // the first of those that lie in no module
};

// A module that the path enters only by direct branches is not among them.
TouchedModules touched_modules(Bytes trace, const AddressSpace& space, const Progress& progress);

bool touches_kernel_space(Bytes trace);
bool touches_user_space(Bytes trace);

}  // namespace etwlens::ipt
