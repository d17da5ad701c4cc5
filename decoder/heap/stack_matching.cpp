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

bool are_different_builds(const Module& a, const Module& b) {
  return a.size != b.size || (!a.build.empty() && !b.build.empty() && a.build != b.build);
}

// Rewrites addresses so that they do not depend on where a module was loaded. Only modules that hold a frame are seen.
class Relocator {
 public:
  uint64_t relocate(const Snapshot& snapshot, uint64_t address) {
    const Module* const module = snapshot.module_at(address);
    if (module == nullptr || (address - module->base) >> kOffsetBits != 0) return address;
    const auto [known, is_new] = numbers_.try_emplace(module);
    if (is_new) known->second = number_by_name(*module);
    return kInModule | known->second << kOffsetBits | (address - module->base);
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> texts;
    for (const auto& [name, namesakes] : by_name_) {
      if (!namesakes.builds_differ) continue;
      texts.push_back(
          fmt::format("The snapshots have different builds of {}, so equal offsets in it may not be the same code.",
                      namesakes.first->name));
    }
    return texts;
  }

 private:
  struct Namesakes {
    uint64_t number = 0;
    const Module* first = nullptr;
    bool builds_differ = false;
  };

  uint64_t number_by_name(const Module& module) {
    const Namesakes fresh{by_name_.size(), &module};
    Namesakes& namesakes = by_name_.try_emplace(to_lower_ascii(module.name), fresh).first->second;
    namesakes.builds_differ |= are_different_builds(*namesakes.first, module);
    return namesakes.number;
  }

  std::map<std::string, Namesakes> by_name_;
  std::unordered_map<const Module*, uint64_t> numbers_;
};

}  // namespace

StackMatching match_stacks(std::span<const Snapshot* const> snapshots) {
  const auto lists_modules = [](const Snapshot* snapshot) { return !snapshot->modules.empty(); };
  const bool by_module = std::all_of(snapshots.begin(), snapshots.end(), lists_modules);
  StackMatching matching;
  Relocator relocator;
  StackTable table;
  std::vector<uint64_t> frames;
  for (const Snapshot* snapshot : snapshots) {
    std::vector<StackIndex>& common = matching.common.emplace_back(std::vector{kNoStack, kUnknownStack});
    for (StackIndex stack = kUnknownStack + 1; stack < snapshot->stacks.size(); ++stack) {
      frames.clear();
      for (const uint64_t address : snapshot->stacks.frames(stack)) {
        frames.push_back(by_module ? relocator.relocate(*snapshot, address) : address);
      }
      common.push_back(table.add(frames));
    }
  }
  matching.count = table.size();
  matching.warnings = relocator.warnings();
  if (!by_module) {
    matching.warnings.emplace_back(
        "A snapshot comes without its modules, so stacks were matched by address. That holds within one run only.");
  }
  return matching;
}

}  // namespace etwlens::heap
