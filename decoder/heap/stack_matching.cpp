#include "decoder/heap/stack_matching.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::heap {
namespace {

// A frame in a module is written as this tag, the module's number and a 32-bit offset. No address has that form.
constexpr uint64_t kInModule = uint64_t{1} << 62;
constexpr unsigned kOffsetBits = 32;

// What the modules of one name have in common.
struct Namesakes {
  uint64_t number = 0;
  const Module* first = nullptr;
  bool builds_differ = false;
  bool holds_frames = false;
};
using ModulesByName = std::map<std::string, Namesakes>;

bool are_different_builds(const Module& a, const Module& b) {
  return a.size != b.size || (!a.build.empty() && !b.build.empty() && a.build != b.build);
}

// Rewrites one snapshot's addresses so that they do not depend on where its modules were loaded.
class Relocator {
 public:
  Relocator(std::span<const Module> modules, ModulesByName& by_name) {
    for (const Module& module : modules) {
      Namesakes& namesakes =
          by_name.try_emplace(to_lower_ascii(module.name), Namesakes{by_name.size(), &module}).first->second;
      namesakes.builds_differ |= are_different_builds(*namesakes.first, module);
      by_base_[module.base] = {std::min(module.size, uint64_t{1} << kOffsetBits), &namesakes};
    }
  }

  uint64_t relocate(uint64_t address) const {
    auto module = by_base_.upper_bound(address);
    if (module == by_base_.begin()) return address;
    const auto& [base, range] = *--module;
    if (address - base >= range.size) return address;
    range.namesakes->holds_frames = true;
    return kInModule | range.namesakes->number << kOffsetBits | (address - base);
  }

 private:
  struct Range {
    uint64_t size = 0;
    Namesakes* namesakes = nullptr;
  };

  std::map<uint64_t, Range> by_base_;
};

std::vector<StackIndex> add_stacks(const Snapshot& snapshot, const Relocator& relocator, StackTable& table) {
  std::vector<StackIndex> common = {kNoStack, kUnknownStack};
  std::vector<uint64_t> frames;
  for (StackIndex stack = kUnknownStack + 1; stack < snapshot.stacks.size(); ++stack) {
    frames.clear();
    for (const uint64_t address : snapshot.stacks.frames(stack)) frames.push_back(relocator.relocate(address));
    common.push_back(table.add(frames));
  }
  return common;
}

}  // namespace

StackMatching match_stacks(std::span<const Snapshot* const> snapshots) {
  const auto lists_modules = [](const Snapshot* snapshot) { return !snapshot->modules.empty(); };
  const bool by_module = std::all_of(snapshots.begin(), snapshots.end(), lists_modules);
  StackMatching matching;
  ModulesByName by_name;
  StackTable table;
  for (const Snapshot* snapshot : snapshots) {
    const Relocator relocator(by_module ? std::span(snapshot->modules) : std::span<const Module>(), by_name);
    matching.common.push_back(add_stacks(*snapshot, relocator, table));
  }
  matching.count = table.size();

  if (!by_module) {
    matching.warnings.emplace_back(
        "A snapshot comes without its modules, so stacks were matched by address. That holds within one run only.");
  }
  for (const auto& [name, namesakes] : by_name) {
    if (!namesakes.builds_differ || !namesakes.holds_frames) continue;
    matching.warnings.push_back(
        fmt::format("The snapshots have different builds of {}, so equal offsets in it may not be the same code.",
                    namesakes.first->name));
  }
  return matching;
}

}  // namespace etwlens::heap
