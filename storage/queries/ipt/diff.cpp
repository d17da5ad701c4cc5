#include "storage/queries/ipt/diff.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/queries/ipt/calls.h"
#include "storage/queries/ipt/named_code.h"

namespace etwlens::storage {
namespace {

class IptDiffSide {
 public:
  IptDiffSide(std::string_view name, const IptInput& input, Progress& progress)
      : name_(name), input_(input), owners_(ipt_code_owners(input)) {
    const IptViewOptions end{.start = -static_cast<int64_t>(kMaxComparedIptInstructions)};
    ipt::ComparedPathBuilder builder(owners_, ipt_window(input, end, progress));
    flow_ = input.decode(builder, progress);
    path_ = std::move(builder).take();
  }
  IptDiffSide(const IptDiffSide&) = delete;
  IptDiffSide& operator=(const IptDiffSide&) = delete;

  ipt::ComparedPath& path() { return path_; }
  std::string function(uint32_t node) const { return input_.frame_at(path_.tree[node].target).qualified_function(); }

  // Of calls within one another, the outermost.
  uint32_t last_call_of(IptNamedCode& code) const {
    const IptNamedCode::Found found = code.find(input_);
    std::optional<uint32_t> last;
    for (uint32_t index = 0; index < path_.tree.size(); ++index) {
      const ipt::CallNode& node = path_.tree[index];
      if (node.instructions == 0 || !found.contains(node.target)) continue;
      last = index;
      index += node.descendants;
    }
    if (last) return *last;
    code.check_known({});
    throw Error(ErrorCode::kNotFound, fmt::format("The {} path does not run through {}.", name_, code.text()),
                "Find events that do with GET /api/v1/traces/{id}/ipt?through=..., or leave out within.");
  }

  void add_warnings(std::optional<uint32_t> compared, std::vector<std::string>& warnings) const {
    if (flow_.instructions > kMaxComparedIptInstructions) {
      warnings.push_back(
          fmt::format("Only the last {0} instructions of the {1} path were compared. Its nodes are those of "
                      "start=-{0}.",
                      kMaxComparedIptInstructions, name_));
    }
    if (compared && begins_inside(path_.tree[*compared])) {
      warnings.push_back(
          fmt::format("The {} path begins inside {}. What ran before is not compared.", name_, function(*compared)));
    }
    if (flow_.gap_count > 0 && (!compared || path_.tree[*compared].ending == ipt::Ending::kUnknown)) {
      warnings.push_back(
          fmt::format("The {} path has gaps, in which the paths may have parted. Decode it to see what "
                      "would close them.",
                      name_));
    }
  }

 private:
  bool begins_inside(const ipt::CallNode& node) const {
    return !node.has_entry() && path_.owners->of(node.target).function != node.target;
  }

  std::string_view name_;
  const IptInput& input_;
  ipt::CodeOwners owners_;
  ipt::FlowSummary flow_;
  ipt::ComparedPath path_;  // it points to owners_
};

std::string ipt_place_text(const IptInput& input, uint64_t address) {
  const Frame frame = input.frame_at(address);
  if (frame.module.empty()) return hex_address(address);
  return frame.line == 0 ? frame.symbol()
                         : fmt::format("{} ({}:{})", frame.symbol(), base_name(frame.file), frame.line);
}

std::string ipt_diff_method(const IptDiffSide& bad, std::optional<ipt::Alignment> alignment, bool is_named) {
  if (!alignment) {
    return "No call is known from its start to the end of both paths, so all their branches are compared, whoever "
           "called them.";
  }
  return fmt::format(
      "The paths are compared within {}, {}. Branches are matched by their callers, and interrupts and loop "
      "counts are set aside.",
      bad.function(alignment->bad),
      is_named ? "in its last call" : "the outermost call that is open at the end of both");
}

std::string ipt_diff_verdict(const IptDiff& diff, const IptInput& good, const IptInput& bad) {
  const ipt::Difference* const first = diff.first();
  if (diff.paths.shared_branches == 0) return "The paths have no branch in common, so they cannot be compared.";
  if (first == nullptr) return "Apart from loop counts, each branch that both paths ran went the same ways in both.";
  const std::string branch = ipt_place_text(bad, first->bad.decision.from);
  const std::string good_way = ipt_place_text(good, first->good.decision.to);
  if (first->kind == ipt::DifferenceKind::kOmission) {
    return fmt::format("At {}, the good path went to {}, which the bad one never did.", branch, good_way);
  }
  return fmt::format("The paths part at {}: the bad one went to {}, and the good one to {}.", branch,
                     ipt_place_text(bad, first->bad.decision.to), good_way);
}

}  // namespace

const ipt::Difference* IptDiff::first() const {
  const bool has_one = !paths.differences.empty() && paths.differences.front().kind != ipt::DifferenceKind::kLoop;
  return has_one ? &paths.differences.front() : nullptr;
}

IptDiff ipt_diff(const IptInput& good, const IptInput& bad, const std::optional<std::string>& within,
                 Progress& progress) {
  IptDiffSide good_side("good", good, progress);
  IptDiffSide bad_side("bad", bad, progress);
  IptDiff diff;
  if (within) {
    IptNamedCode code(*within);
    diff.alignment = {good_side.last_call_of(code), bad_side.last_call_of(code)};
  } else {
    diff.alignment = ipt::align_at_end(good_side.path(), bad_side.path());
  }
  diff.paths = ipt::compare_paths(good_side.path(), bad_side.path(), diff.alignment);
  diff.method = ipt_diff_method(bad_side, diff.alignment, within.has_value());
  diff.verdict = ipt_diff_verdict(diff, good, bad);
  good_side.add_warnings(diff.alignment ? std::optional(diff.alignment->good) : std::nullopt, diff.warnings);
  bad_side.add_warnings(diff.alignment ? std::optional(diff.alignment->bad) : std::nullopt, diff.warnings);
  diff.good = std::move(good_side.path().tree);
  diff.bad = std::move(bad_side.path().tree);
  return diff;
}

}  // namespace etwlens::storage
