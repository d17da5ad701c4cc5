#include "decoder/heap/stack_matching.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::heap {
namespace {

// A frame in a module is written as this tag, the module's number and a 32-bit offset. No address has that form.
constexpr uint64_t kInModule = uint64_t{1} << 62;
constexpr unsigned kOffsetBits = 32;
// And a named frame as this tag and the name's number.
constexpr uint64_t kNamed = uint64_t{3} << 61;

bool are_different_builds(const Module& a, const Module& b) {
  return a.size != b.size || (!a.build.empty() && !b.build.empty() && a.build != b.build);
}

// Rewrites addresses so that they do not depend on where a module was loaded. Only modules that hold a frame are seen.
class Relocator {
 public:
  // A UMDH diff names modules without their extension.
  explicit Relocator(bool ignores_extensions) : ignores_extensions_(ignores_extensions) {}

  uint64_t by_name(const Frame& frame) {
    const auto [known, is_new] = name_numbers_.try_emplace(&frame);
    if (is_new) {
      const std::string name = fmt::format("{}!{}+{}", key_of(frame.module), frame.function, frame.offset);
      known->second = names_.try_emplace(name, names_.size()).first->second;
    }
    return kNamed | known->second;
  }

  uint64_t relocate(const Snapshot& snapshot, uint64_t address) {
    const Module* const module = snapshot.module_at(address);
    if (module == nullptr || (address - module->base) >> kOffsetBits != 0) return address;
    const auto [known, is_new] = numbers_.try_emplace(module);
    if (is_new) known->second = number_by_name(*module);
    return kInModule | known->second << kOffsetBits | (address - module->base);
  }

  void add_warnings(std::vector<std::string>& texts) const {
    for (const auto& [name, namesakes] : by_name_) {
      if (!namesakes.builds_differ) continue;
      texts.push_back(
          fmt::format("The snapshots have different builds of {}, so equal offsets in it may not be the same code.",
                      namesakes.first->name));
    }
  }

 private:
  struct Namesakes {
    uint64_t number = 0;
    const Module* first = nullptr;
    bool builds_differ = false;
  };

  std::string key_of(std::string_view module) const {
    return to_lower_ascii(ignores_extensions_ ? module_stem(module) : module);
  }

  uint64_t number_by_name(const Module& module) {
    const Namesakes fresh{by_name_.size(), &module};
    Namesakes& namesakes = by_name_.try_emplace(key_of(module.name), fresh).first->second;
    namesakes.builds_differ |= are_different_builds(*namesakes.first, module);
    return namesakes.number;
  }

  bool ignores_extensions_;
  std::unordered_map<std::string, uint64_t> names_;
  std::unordered_map<const Frame*, uint64_t> name_numbers_;
  std::map<std::string, Namesakes> by_name_;
  std::unordered_map<const Module*, uint64_t> numbers_;
};

// Whether its frames are bare addresses.
bool lacks_modules(const Snapshot* snapshot) {
  return snapshot->modules.empty() && snapshot->named_frames.empty() && snapshot->stacks.size() > kUnknownStack + 1;
}

bool has_named_frames(const Snapshot* snapshot) {
  return !snapshot->named_frames.empty();
}

// What a source counts, where that differs from a stream.
std::string_view peculiarity_of(Source source) {
  switch (source) {
    case Source::kHeapEvents:
      return " Heap events miss the blocks from before the trace, and a segment heap logs larger sizes.";
    case Source::kVirtualAlloc: return " VirtualAlloc ranges are committed pages, the heaps' own among them.";
    case Source::kUmdhLog: return " A UMDH log leaves out the blocks that have no stack.";
    case Source::kUmdhDiff: return " A UMDH diff holds only the stacks that changed.";
    default: return "";
  }
}

std::vector<std::string> warnings_about_sources(std::span<const Snapshot* const> snapshots) {
  std::vector<std::string> warnings;
  std::set<Source> sources;
  for (const Snapshot* const snapshot : snapshots) sources.insert(snapshot->source);
  if (sources.size() > 1) {
    std::string text = "The snapshots are of unlike sources, so a difference may not be growth.";
    for (const Source source : sources) text += peculiarity_of(source);
    warnings.push_back(std::move(text));
  }
  if (std::ranges::any_of(snapshots, has_named_frames) && !std::ranges::all_of(snapshots, has_named_frames)) {
    warnings.emplace_back("Only some snapshots name frames by function, and such a frame never matches an address.");
  }
  return warnings;
}

}  // namespace

StackMatching match_stacks(std::span<const Snapshot* const> snapshots) {
  const bool by_module = std::ranges::none_of(snapshots, lacks_modules);
  const auto is_diff = [](const Snapshot* snapshot) { return snapshot->source == Source::kUmdhDiff; };
  StackMatching matching{.warnings = warnings_about_sources(snapshots)};
  Relocator relocator(std::ranges::any_of(snapshots, is_diff));
  StackTable table;
  std::vector<uint64_t> frames;
  for (const Snapshot* snapshot : snapshots) {
    std::vector<StackIndex>& common = matching.common.emplace_back(std::vector{kNoStack, kUnknownStack});
    for (StackIndex stack = kUnknownStack + 1; stack < snapshot->stacks.size(); ++stack) {
      frames.clear();
      for (const uint64_t value : snapshot->stacks.frames(stack)) {
        if (const Frame* const named = snapshot->named_frame(value)) {
          frames.push_back(relocator.by_name(*named));
        } else {
          frames.push_back(by_module ? relocator.relocate(*snapshot, value) : value);
        }
      }
      common.push_back(table.add(frames));
    }
  }
  matching.count = table.size();
  relocator.add_warnings(matching.warnings);
  if (!by_module) {
    matching.warnings.emplace_back(
        "A snapshot comes without its modules, so stacks were matched by address. That holds within one run only.");
  }
  return matching;
}

}  // namespace etwlens::heap
