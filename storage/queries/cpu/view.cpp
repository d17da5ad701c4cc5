#include "storage/queries/cpu/view.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/symbols/module_symbols.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxUnnamedModules = 5;
constexpr std::string_view kOutsideModules = "[no module]";

bool groups_code(CpuGroup group) {
  return group >= CpuGroup::kModule;
}

// One stay of each image, or null for code outside modules.
std::vector<const Module*> modules_by_image(const CpuProfile& profile) {
  std::vector<const Module*> modules(profile.image_count);
  for (const CpuPlace& place : profile.places) {
    if (place.module != nullptr && modules[place.image] == nullptr) modules[place.image] = place.module;
  }
  return modules;
}

// Gives the places of a profile the labels of their groups, and keeps one place to stand for each.
class CpuGrouper {
 public:
  CpuGrouper(Symbolizer& symbolizer, const CpuProfile& profile, CpuGroup group)
      : symbolizer_(symbolizer), profile_(profile), symbols_(profile.image_count) {
    const std::vector<const Module*> modules = modules_by_image(profile);
    std::unordered_map<std::string, uint32_t> names;
    for (const Module* const module : modules) {
      const std::string name = module != nullptr ? to_lower_ascii(module->name) : "";
      name_of_image_.push_back(names.try_emplace(name, static_cast<uint32_t>(names.size())).first->second);
      if (module != nullptr && group > CpuGroup::kModule) symbolizer.prefetch(*module);
    }
    if (group != CpuGroup::kFunction && group != CpuGroup::kLine) return;
    for (size_t image = 0; image < modules.size(); ++image) {
      if (modules[image] != nullptr) symbols_[image] = symbolizer.module_symbols(*modules[image]);
    }
  }

  cpu::Label label_of(const CpuPlace& place, CpuGroup group) {
    switch (group) {
      case CpuGroup::kProcess: {
        const CpuOwner process = profile_.threads[place.value].whole_process();
        return numbered(Key::kProcess, 0, processes_.try_emplace(process, processes_.size()).first->second, place);
      }
      case CpuGroup::kModule: return numbered(Key::kModule, name_of_image_[place.image], 0, place);
      case CpuGroup::kFunction: return function_label(place);
      case CpuGroup::kLine: return line_label(place);
      default: places_.push_back(place); return static_cast<cpu::Label>(places_.size() - 1);
    }
  }

  std::vector<CpuPlace> take_places() { return std::move(places_); }

 private:
  enum class Key : uint8_t { kProcess, kModule, kName, kOffset, kAddress };

  cpu::Label numbered(Key key, uint32_t scope, uint64_t value, const CpuPlace& example) {
    const auto [number, is_new] = numbers_.number_of({static_cast<uint64_t>(key) << 32 | scope, value});
    if (is_new) {
      label_of_number_.push_back(static_cast<cpu::Label>(places_.size()));
      places_.push_back(example);
    }
    return label_of_number_[number];
  }

  // Builds of one module share their names, so that a profile can be compared across an update.
  cpu::Label named(const std::string& name, const CpuPlace& example) {
    const uint64_t number = names_.try_emplace(name, names_.size()).first->second;
    return numbered(Key::kName, name_of_image_[example.image], number, example);
  }

  cpu::Label function_label(const CpuPlace& place) {
    if (place.module == nullptr) return numbered(Key::kAddress, place.image, place.value, place);
    const uint64_t offset = place.offset() - (place.address_kind == AddressKind::kReturn ? 1 : 0);
    const auto& symbols = symbols_[place.image];
    const std::optional<symbols::Function> function =
        symbols && offset <= UINT32_MAX ? symbols->function_at(static_cast<uint32_t>(offset)) : std::nullopt;
    if (!function) return numbered(Key::kOffset, name_of_image_[place.image], place.offset(), place);
    return named(function->name, {place.module->base + function->rva, place.module, place.image});
  }

  cpu::Label line_label(const CpuPlace& place) {
    if (!symbols_[place.image]) return function_label(place);
    const Frame frame = symbolizer_.frame(place.module, place.value, place.address_kind);
    if (frame.line == 0) return function_label(place);
    return named(fmt::format("{}\n{}\n{}", frame.function, frame.file, frame.line), place);
  }

  Symbolizer& symbolizer_;
  const CpuProfile& profile_;
  std::vector<std::shared_ptr<const symbols::ModuleSymbols>> symbols_;  // by image
  std::vector<uint32_t> name_of_image_;
  std::map<CpuOwner, uint64_t> processes_;
  std::unordered_map<std::string, uint64_t> names_;
  cpu::Numbering<2> numbers_;
  std::vector<cpu::Label> label_of_number_;
  std::vector<CpuPlace> places_;
};

std::vector<UnnamedModule> find_unnamed_modules(Symbolizer& symbolizer, const CpuProfile& profile) {
  std::vector<std::pair<uint64_t, const Module*>> weighed;
  for (const Module* const module : modules_by_image(profile)) weighed.emplace_back(0, module);
  for (const cpu::WeightedStack& stack : profile.stacks.stacks) {
    for (const cpu::Label label : profile.stacks.labels_of(stack)) {
      if (profile.places[label].kind != CpuPlace::Kind::kCode) continue;
      weighed[profile.places[label].image].first += stack.weight.amount;
      break;
    }
  }
  std::ranges::stable_sort(weighed, std::ranges::greater(), [](const auto& entry) { return entry.first; });
  std::vector<UnnamedModule> unnamed;
  for (const auto& [weight, module] : weighed) {
    if (unnamed.size() == kMaxUnnamedModules) break;
    if (module == nullptr) continue;
    SymbolFileStatus pdb = symbolizer.pdb_status(*module);
    if (pdb.state != SymbolFileStatus::State::kFound) unnamed.push_back({module, std::move(pdb)});
  }
  return unnamed;
}

std::string code_label_name(const Frame& frame, CpuGroup group) {
  if (frame.module.empty()) return hex_address(frame.address);
  if (group == CpuGroup::kInstruction) return frame.symbol();
  if (group == CpuGroup::kFunction || frame.line == 0) return frame.qualified_function();
  return fmt::format("{} ({}:{})", frame.qualified_function(), base_name(frame.file), frame.line);
}

bool answers_to(const CpuLabel& label, std::string_view name) {
  if (equals_ignoring_case(label.name, name)) return true;
  if (!label.frame || label.frame->function.empty()) return false;
  return equals_ignoring_case(label.frame->function, name) ||
         equals_ignoring_case(label.frame->qualified_function(), name) ||
         equals_ignoring_case(fmt::format("{}!{}", label.frame->module, label.frame->function), name);
}

}  // namespace

CpuView::CpuView(TraceReader& reader, const CpuQuery& query, CpuGroup group, std::optional<CpuGroup> root)
    : reader_(&reader),
      index_(reader.shared_index()),
      group_(group),
      root_(root),
      profile_(load_cpu_profile(reader, query, groups_code(group) ? CpuFrames::kWith : CpuFrames::kWithout,
                                summary_.counts)) {
  summary_.total = profile_.stacks.total();
  CpuGrouper grouper(reader.symbols(), profile_, group);
  std::vector<cpu::Label> labels;
  labels.reserve(profile_.places.size());
  for (const CpuPlace& place : profile_.places) {
    reader.progress().check();
    const bool is_kept = root || group_of(place) == group;
    labels.push_back(is_kept ? grouper.label_of(place, group_of(place)) : cpu::kNoLabel);
  }
  if (group > CpuGroup::kModule) summary_.unnamed_modules = find_unnamed_modules(reader.symbols(), profile_);
  profile_.places = grouper.take_places();
  cpu::relabel(profile_.stacks, labels, profile_.places.size(),
               group == CpuGroup::kModule ? cpu::Repeats::kCollapse : cpu::Repeats::kKeep);
}

CpuGroup CpuView::group_of(const CpuPlace& place) const {
  switch (place.kind) {
    case CpuPlace::Kind::kThread: return root_.value_or(group_ == CpuGroup::kThread ? group_ : CpuGroup::kProcess);
    case CpuPlace::Kind::kWaitReason: return CpuGroup::kWaitReason;
    default: return group_;
  }
}

CpuLabel CpuView::describe(cpu::Label label) const {
  const CpuPlace& example = place(label);
  CpuLabel described{.group = group_of(example), .module = example.module};
  if (example.kind == CpuPlace::Kind::kThread) {
    const CpuOwner& thread = profile_.threads[example.value];
    described.owner = described.group == CpuGroup::kThread ? thread : thread.whole_process();
    described.name = described.owner.name();
  } else if (example.kind == CpuPlace::Kind::kWaitReason) {
    described.name = cpu::wait_reason_name(static_cast<uint8_t>(example.value));
  } else if (group_ == CpuGroup::kModule) {
    described.name = example.module != nullptr ? std::string_view(example.module->name) : kOutsideModules;
  } else {
    described.frame = reader_->symbols().frame(example.module, example.value, example.address_kind);
    described.name = code_label_name(*described.frame, group_);
    described.is_return = group_ == CpuGroup::kInstruction && example.address_kind == AddressKind::kReturn;
  }
  return described;
}

cpu::Label CpuView::find(std::string_view name) const {
  for (const cpu::Tally& candidate : rank_cpu_labels(profile_.stacks, CpuOrder::kTotal, 0)) {
    reader_->progress().check();
    if (answers_to(describe(candidate.label), trim(name))) return candidate.label;
  }
  throw Error(ErrorCode::kNotFound, fmt::format("No stack that was asked for runs through \"{}\".", name),
              "Take a name from the trace's /cpu/top with the same group and filters.");
}

std::vector<cpu::Tally> rank_cpu_labels(const cpu::Profile& profile, CpuOrder order, double baseline_scale) {
  const bool by_self = order == CpuOrder::kSelf || order == CpuOrder::kSelfChange;
  const double scale = order == CpuOrder::kSelf || order == CpuOrder::kTotal ? 0 : baseline_scale;
  std::vector<cpu::Tally> tallies = cpu::tally(profile);
  std::ranges::stable_sort(tallies, std::ranges::greater(), [by_self, scale](const cpu::Tally& tally) {
    const double self = change_of(tally.self, scale);
    const double total = change_of(tally.total, scale);
    return by_self ? std::pair(self, total) : std::pair(total, self);
  });
  return tallies;
}

}  // namespace etwlens::storage
