#pragma once

#include <optional>

#include "decoder/unwind/signature.h"
#include "storage/queries/dump/stacks.h"

namespace etwlens::storage {

// Where a dump's exception or bug check happened. It points into the dump.
struct DumpCrash {
  DumpCrash(TraceReader& reader, const dump::Dump& dump);

  std::optional<DumpStack> stack;
  // The exception's address, or the code that a parameter of the bug check names.
  std::optional<Frame> place;
  // The first function from there outwards that is not in Windows or a runtime library.
  std::optional<Frame> own_frame;
  std::optional<unwind::Signature> signature;  // unless nothing failed
};

}  // namespace etwlens::storage
