#include "storage/queries/ipt/calls.h"

#include <algorithm>

#include "decoder/base/hash.h"
#include "decoder/base/text.h"
#include "decoder/ipt/paths/gap_report.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::storage {
namespace {

ipt::Window chosen_stretch(const IptInput& input, const IptViewOptions& options, Progress& progress) {
  auto first = static_cast<uint64_t>(options.start);
  if (options.start < 0) {
    ipt::PathSink no_path;
    const uint64_t length = input.decode(no_path, progress).instructions;
    first = length - std::min(length, 0 - first);
  }
  return {first, options.count.value_or(UINT64_MAX - first)};
}

}  // namespace

bool IptCalls::has_fine_times() const {
  const auto timed = std::ranges::count_if(tree, [this](const ipt::CallNode& node) { return duration(node) > 0; });
  return 2 * static_cast<size_t>(timed) > tree.size();
}

std::optional<Nanos> IptCalls::before_end(const ipt::CallNode& node) const {
  return flow.end_time ? std::optional(*flow.end_time - node.began) : std::nullopt;
}

std::optional<Nanos> IptCalls::duration(const ipt::CallNode& node) const {
  if (!flow.end_time || node.via == ipt::Via::kGap) return std::nullopt;
  const bool reaches_end = node.ending == ipt::Ending::kOpen && node.end() == flow.instructions;
  return (reaches_end ? *flow.end_time : node.ended) - node.began;
}

ipt::CodeOwners ipt_code_owners(const IptInput& input) {
  return ipt::CodeOwners([&input](uint64_t address) -> ipt::CodeOwner {
    const ipt::Module* const module = input.code().module_at(address);
    if (module == nullptr) return {};
    const std::shared_ptr<const symbols::ModuleSymbols> names = input.symbols_of(*module);
    const auto function = names ? names->function_at(static_cast<uint32_t>(address - module->base)) : std::nullopt;
    return {module->base, ipt_build_of(*module), function ? module->base + function->rva : 0};
  });
}

uint64_t ipt_build_of(const ipt::Module& module) {
  const std::hash<std::string> hash;
  return fingerprint(hash(to_lower_ascii(module.name)), hash(to_lower_ascii(module.key))) | 1;
}

IptCalls ipt_calls(const IptInput& input, const IptViewOptions& options, Progress& progress) {
  ipt::CodeOwners owners = ipt_code_owners(input);
  ipt::CallTreeBuilder builder(owners, chosen_stretch(input, options, progress));
  ipt::FlowSummary flow = input.decode(builder, progress, {.clock = options.clock});
  return {std::move(flow), std::move(builder).finish()};
}

ipt::Window ipt_window(const IptInput& input, const IptViewOptions& options, Progress& progress) {
  if (!options.folding.node) return chosen_stretch(input, options, progress);
  const IptCalls calls = ipt_calls(input, options, progress);
  const ipt::CallNode& node = ipt::call_node(calls.tree, *options.folding.node);
  return {node.first, node.instructions};
}

std::optional<std::string_view> ipt_gap_reason(const IptInput& input, const IptCalls& calls,
                                               const ipt::CallNode& node) {
  if (node.via != ipt::Via::kGap || node.gap >= calls.flow.gaps.size()) return std::nullopt;
  return ipt::report_gap(calls.flow.gaps[node.gap], input.code()).reason;
}

}  // namespace etwlens::storage
