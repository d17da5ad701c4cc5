#pragma once

#include <functional>
#include <span>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/ipt/code/module.h"

namespace etwlens::ipt {

// A memory dump as a source of code.
struct DumpCode {
  std::vector<Module> modules;
  // As CodeSource::read. Any thread may call it.
  std::function<size_t(uint64_t address, MutableBytes into)> read;
};

// Throws Error(kConflict) if the dump's modules show that it is of another machine, boot, process or time.
void check_dump_modules(std::span<const Module> dumped, std::span<const Module> traced);

}  // namespace etwlens::ipt
