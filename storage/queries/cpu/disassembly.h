#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/queries/cpu/view.h"

namespace etwlens::storage {

constexpr size_t kMaxDisassembledBytes = 1 << 20;

struct SampledInstruction {
  uint32_t rva = 0;
  ByteBuffer bytes;  // empty if the code is not at hand
  std::string text;
  cpu::Weight self;
  cpu::Weight total;  // for a call, with all that it led to
};

struct CpuDisassembly {
  std::string name;
  const Module* module = nullptr;
  CpuSummary summary;
  std::optional<SymbolFileStatus> missing_image;
  std::vector<SampledInstruction> instructions;  // by address; without the image, only those that have weight
};

// `function` is a name that CpuView::find() knows among functions. Of several builds, the heaviest is shown.
CpuDisassembly disassemble_cpu_function(TraceReader& reader, const CpuQuery& query, std::string_view function);

}  // namespace etwlens::storage
