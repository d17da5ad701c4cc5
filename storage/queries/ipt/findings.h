#pragma once

#include <string>
#include <vector>

#include "decoder/ipt/code/touched_modules.h"
#include "decoder/ipt/paths/gap_report.h"
#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

// What limits a decoded path, and what would help. It refers to the input's modules.
struct IptFindings {
  std::vector<ipt::GapReport> gaps;
  std::optional<ipt::FatalCall> fatal_call;
  std::vector<uint64_t> pages_from_images;  // that the dump lacks; empty without a dump
  bool needs_dump = false;
  std::vector<std::string> warnings;
};

// `flow` is the result of a decode of `input`. It may take another one.
IptFindings ipt_findings(const IptInput& input, const ipt::FlowSummary& flow, Progress& progress);

// One of the modules that a trace's packets point into.
struct IptTouchedModule {
  enum class Code : uint8_t { kImage, kDump, kMissing };

  ipt::TouchedModules::Touch touch;
  Code code = Code::kMissing;
  std::string detail;  // both are empty unless it is missing
  std::string remedy;
};

IptTouchedModule find_touched_code(const IptRecording& recording, const ipt::TouchedModules::Touch& touch);

}  // namespace etwlens::storage
