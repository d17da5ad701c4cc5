#include "storage/queries/ipt/named_code.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::storage {

bool IptNamedCode::Found::contains(uint64_t address) const {
  return std::ranges::any_of(ranges, [address](ipt::CodeRange range) { return address - range.address < range.size; });
}

IptNamedCode::IptNamedCode(std::string_view text) : text_(trim(text)) {
  const size_t mark = text_.find('!');
  module_ = trim(std::string_view(text_).substr(0, mark));
  if (mark != std::string::npos) function_ = trim(std::string_view(text_).substr(mark + 1));
  if (module_.empty() || (mark != std::string::npos && function_.empty())) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not MODULE or MODULE!FUNCTION.", text_),
                "Write it as tcpip.sys or tcpip!TcpReceive. In a shell, put it in single quotes.");
  }
}

IptNamedCode::Found IptNamedCode::find(const IptInput& input) {
  Found found;
  for (const ipt::Module& module : input.code().modules()) add_ranges(input, module, found);
  for (const ipt::AddressSpace::Placed& placed : input.code().placed()) {
    if (!placed.image->pe()) add_ranges(input, placed.module, found);
  }
  return found;
}

void IptNamedCode::check_known(const ModuleTimeline& timeline) {
  const std::scoped_lock lock(mutex_);
  if (!has_seen_module_) {
    if (std::ranges::any_of(timeline.all(), [this](const Module& each) { return is_module({each.name}); })) return;
    throw Error(ErrorCode::kNotFound, fmt::format("The trace has no module named {}.", module_),
                "GET /api/v1/traces/{id}/modules lists its modules. To name a function, write MODULE!FUNCTION.");
  }
  if (function_.empty() || std::ranges::any_of(functions_, [](const auto& each) { return !each.second.empty(); }))
    return;
  if (std::ranges::none_of(functions_, [](const auto& each) { return each.first->has_pdb(); })) {
    throw Error(
        ErrorCode::kNotFound, fmt::format("Without the PDB of {}, {} cannot be found.", module_, function_),
        "Upload the PDB, or set a symbol path with --symbol-path or --microsoft-symbols. Or name the module alone.");
  }
  throw Error(
      ErrorCode::kNotFound, fmt::format("{} has no function named {}.", module_, function_),
      fmt::format("It may have been inlined. GET /api/v1/traces/{{id}}/ipt/totals?within={} lists those that ran.",
                  module_));
}

bool IptNamedCode::is_module(const ipt::Module& module) const {
  const std::string_view stem = std::string_view(module.name).substr(0, module.name.rfind('.'));
  return equals_ignoring_case(module.name, module_) || equals_ignoring_case(stem, module_) ||
         (equals_ignoring_case(module_, "nt") && module.is_kernel_image());
}

void IptNamedCode::add_ranges(const IptInput& input, const ipt::Module& module, Found& found) {
  if (!is_module(module)) return;
  const std::scoped_lock lock(mutex_);
  has_seen_module_ = true;
  if (function_.empty()) return found.ranges.push_back({module.base, module.size});
  const std::shared_ptr<const symbols::ModuleSymbols> names = input.symbols_of(module);
  if (!names) {
    found.lacks_symbols = true;
    return;
  }
  const auto [known, is_new] = functions_.try_emplace(names);
  if (is_new) known->second = names->ranges_of(function_);
  found.lacks_symbols |= known->second.empty() && !names->has_pdb();
  for (const symbols::RvaRange range : known->second) found.ranges.push_back({module.base + range.rva, range.size});
}

}  // namespace etwlens::storage
