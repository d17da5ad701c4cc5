#include "decoder/wprp/profile.h"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/schema.h"
#include "decoder/wprp/document.h"

namespace etwlens::wprp {
namespace {

using events::GroupMask;
using events::HookId;

constexpr std::string_view kRoot = "WindowsPerformanceRecorder";
constexpr size_t kSniffedBytes = 64 << 10;
// The last of the eight mask words changes how Windows behaves, and records nothing.
constexpr GroupMask kControlWord = 0xE0000000;
constexpr uint64_t kMinTraceKb = 4;
constexpr uint64_t kMaxTraceKb = 32;
constexpr size_t kMaxKeywords = 256;
constexpr size_t kMaxProviders = 1024;

template <typename T>
void add_once(std::vector<T>& list, const T& value) {
  if (std::ranges::find(list, value) == list.end()) list.push_back(value);
}

class ProfileReader {
 public:
  explicit ProfileReader(Document& document) : document_(document) {}

  Profile read(pugi::xml_node node) && {
    const Layers layers = document_.resolve({node});
    document_.note_all_but(layers, {"DetailLevel", "LoggingMode", "Collectors"});
    profile_.id = document_.xml().required(node, "Id");
    profile_.name = document_.text(layers, "Name");
    profile_.detail_level = document_.text(layers, "DetailLevel");
    profile_.logging_mode = document_.text(layers, "LoggingMode");
    profile_.description = document_.text(layers, "Description");
    for (const Layers& collector : document_.list(layers, "Collectors")) add_collector(collector);
    if (!profile_.heap && std::erase_if(profile_.stacks, events::is_heap_hook) > 0) {
      document_.note("Stacks of heap events are ignored: the profile has no HeapEventCollector.");
    }
    profile_.ignored = document_.take_notes();
    return std::move(profile_);
  }

 private:
  void add_collector(const Layers& mentions) {
    const std::string_view kind = kind_of(mentions.front());
    if (kind == "SystemCollectorId") {
      add_system_collector(document_.resolve(mentions));
    } else if (kind == "EventCollectorId") {
      add_event_collector(document_.resolve(mentions));
    } else if (kind == "HeapEventCollectorId") {
      add_heap_collector(document_.resolve(mentions));
    } else {
      document_.note(fmt::format("{} in Collectors is ignored.", events::bounded_name(kind)));
    }
  }

  void add_system_collector(const Layers& layers) {
    document_.note_all_but(layers, {"BufferSize", "Buffers", "Realtime", "SystemProviderId", "SystemProvider",
                                    "HardwareCounterId", "HardwareCounter"});
    profile_.buffers.push_back(buffers_of(layers));
    for (const std::string_view kind : {"SystemProviderId", "SystemProvider"}) {
      for (const pugi::xml_node node : document_.children(layers, kind)) add_system_provider(document_.resolve({node}));
    }
    for (const std::string_view kind : {"HardwareCounterId", "HardwareCounter"}) {
      for (const pugi::xml_node node : document_.children(layers, kind)) add_hardware(document_.resolve({node}));
    }
  }

  // A collector that a derived profile adds again keeps its providers, unless their list says Set.
  void add_event_collector(const Layers& layers) {
    document_.note_all_but(layers, {"BufferSize", "Buffers", "Realtime", "EventProviders"});
    profile_.buffers.push_back(buffers_of(layers));
    for (const Layers& provider : document_.list(layers, "EventProviders", Operation::kAdd)) {
      add_event_provider(document_.resolve(provider));
    }
  }

  void add_heap_collector(const Layers& layers) {
    document_.note_all_but(layers, {"BufferSize", "Buffers", "Realtime", "HeapEventProviders"});
    HeapCollector& heap = profile_.heap ? *profile_.heap : profile_.heap.emplace();
    heap.buffers = buffers_of(layers);
    for (const Layers& mentions : document_.list(layers, "HeapEventProviders", Operation::kAdd)) {
      const Layers provider = document_.resolve(mentions);
      document_.note_all_but(provider, {"HeapProcessIds"});
      for (const Layers& pid : document_.list(provider, "HeapProcessIds")) {
        add_once(heap.pids, static_cast<uint32_t>(document_.numeric_value(pid, UINT32_MAX)));
        cut(heap.pids, kMaxHeapPids, "processes for heap events");
      }
    }
  }

  Buffers buffers_of(const Layers& collector) {
    Buffers buffers;
    const Layers counts = document_.children(collector, "Buffers");
    buffers.size_kb = amount(document_.children(collector, "BufferSize"), buffers.size_kb, kMaxBufferKb);
    buffers.count = amount(counts, buffers.count, UINT32_MAX);
    if (counts.empty()) return buffers;
    const bool replaces = document_.operation_of(counts.back(), Operation::kSet) == Operation::kSet;
    const Layers deciding = replaces ? Layers{counts.back()} : counts;
    buffers.count_is_percent = document_.flag(deciding, "PercentageOfTotalMemory");
    if (const auto max_mb = document_.number(deciding, "MaximumBufferSpace", UINT32_MAX)) {
      buffers.max_mb = static_cast<uint32_t>(*max_mb);
    }
    return buffers;
  }

  uint32_t amount(const Layers& settings, uint32_t unstated, uint32_t max) const {
    uint64_t total = settings.empty() ? unstated : 0;
    for (const pugi::xml_node setting : settings) {
      const uint64_t value = document_.numeric_value({setting}, max);
      switch (document_.operation_of(setting, Operation::kSet)) {
        case Operation::kSet: total = value; break;
        case Operation::kAdd: total = std::min<uint64_t>(total + value, max); break;
        case Operation::kRemove: total -= std::min(total, value); break;
      }
    }
    return static_cast<uint32_t>(total);
  }

  void add_system_provider(const Layers& layers) {
    document_.note_all_but(layers, {"Keywords", "Stacks"});
    for (const Layers& keyword : document_.list(layers, "Keywords")) add_keyword(keyword);
    add_hooks(profile_.stacks, document_.list(layers, "Stacks"), kMaxStackEvents, "events with stacks");
  }

  void add_keyword(const Layers& keyword) {
    const std::string name = document_.value(keyword);
    const std::optional<GroupMask> mask = kind_of(keyword.back()) == "CustomKeyword"
                                              ? static_cast<GroupMask>(document_.numeric_value(keyword, UINT32_MAX))
                                              : events::find_keyword(name);
    if (!mask) {
      document_.note(fmt::format("The keyword \"{}\" is not known, and is ignored.", name));
    } else if (*mask >= kControlWord) {
      document_.note(fmt::format("The keyword \"{}\" is ignored: it changes how Windows behaves.", name));
    } else if (*mask == events::masks::kCompactSwitch) {
      document_.note("CompactCSwitch is recorded as CSwitch: the kernel holds compact switches back for seconds.");
      add_once(profile_.masks, events::masks::kContextSwitch);
    } else {
      add_once(profile_.masks, *mask);
      cut(profile_.masks, kMaxKeywords, "keywords");
    }
  }

  void add_hooks(std::vector<HookId>& hooks, const std::vector<Layers>& members, size_t max, std::string_view what) {
    for (const Layers& member : members) {
      const std::string name = document_.value(member);
      if (const std::optional<HookId> hook = events::find_hook(name)) {
        add_once(hooks, *hook);
        cut(hooks, max, what);
      } else {
        document_.note(fmt::format("\"{}\", among the {}, is not known, and is ignored.", name, what));
      }
    }
  }

  void add_hardware(const Layers& layers) {
    document_.note_all_but(layers, {"Strict", "Counters", "Events", "SampledCounters", "ProcessorTrace"});
    for (const Layers& counter : document_.list(layers, "Counters")) {
      add_once(profile_.counters, document_.value(counter));
      cut(profile_.counters, kMaxCounters, "counters");
      add_hooks(profile_.counter_events, document_.list(counter, "Events"), kMaxCounterEvents, "events with counters");
    }
    add_hooks(profile_.counter_events, document_.list(layers, "Events"), kMaxCounterEvents, "events with counters");
    for (const Layers& counter : document_.list(layers, "SampledCounters")) {
      SampledCounter sampled{.name = document_.value(counter)};
      if (const auto interval = document_.number(counter, "Interval", UINT32_MAX)) {
        sampled.interval = static_cast<uint32_t>(*interval);
      }
      std::erase_if(profile_.sampled_counters, [&](const SampledCounter& known) { return known.name == sampled.name; });
      profile_.sampled_counters.push_back(std::move(sampled));
      cut(profile_.sampled_counters, kMaxCounters, "sampled counters");
    }
    if (const Layers trace = document_.children(layers, "ProcessorTrace"); !trace.empty()) add_processor_trace(trace);
  }

  void add_processor_trace(const Layers& layers) {
    document_.note_all_but(layers, {"BufferSize", "CodeMode", "Events"});
    ProcessorTrace& trace = profile_.processor_trace ? *profile_.processor_trace : profile_.processor_trace.emplace();
    if (const Layers size = document_.children(layers, "BufferSize"); !size.empty()) {
      const uint64_t kb = document_.numeric_value(size, UINT32_MAX);
      if (kb < kMinTraceKb || kb > kMaxTraceKb || !std::has_single_bit(kb)) {
        document_.xml().fail(size.back(), fmt::format("a processor trace's BufferSize is 4, 8, 16 or 32, not {}", kb));
      }
      trace.buffer_kb = static_cast<uint32_t>(kb);
    }
    if (const Layers mode = document_.children(layers, "CodeMode"); !mode.empty()) trace.code_mode = code_mode_of(mode);
    add_hooks(trace.triggers, document_.list(layers, "Events"), kMaxTriggers, "processor trace's triggers");
    if (trace.triggers.empty()) {
      document_.note("The ProcessorTrace is ignored: it has no event to trigger it.");
      profile_.processor_trace.reset();
    }
  }

  CodeMode code_mode_of(const Layers& mode) const {
    const std::string name = document_.value(mode);
    if (equals_ignoring_case(name, "User")) return CodeMode::kUser;
    if (equals_ignoring_case(name, "Kernel")) return CodeMode::kKernel;
    if (equals_ignoring_case(name, "UserKernel")) return CodeMode::kBoth;
    document_.xml().fail(mode.back(), fmt::format("the CodeMode \"{}\" is not User, Kernel or UserKernel", name));
  }

  void add_event_provider(const Layers& layers) {
    document_.note_all_but(layers, {"Level", "Stack", "NonPagedMemory", "CaptureStateOnly", "Keywords",
                                    "CaptureStateOnStart", "CaptureStateOnSave", "EventFilters"});
    Provider provider{.name = events::bounded_name(document_.text(layers, "Name")),
                      .level = static_cast<uint8_t>(document_.number(layers, "Level", UINT8_MAX).value_or(0)),
                      .stacks = document_.flag(layers, "Stack"),
                      .capture_state_only = document_.flag(layers, "CaptureStateOnly")};
    if (provider.name.empty()) {
      // With only a reference, the missing definition has been noted.
      if (kind_of(layers.front()) != "EventProviderId") document_.note("An EventProvider without a Name is ignored.");
      return;
    }
    provider.keywords = keywords_of(layers, "Keywords", provider.name).value_or(0);
    provider.capture_state_at_start = keywords_of(layers, "CaptureStateOnStart", provider.name);
    provider.capture_state_at_stop = keywords_of(layers, "CaptureStateOnSave", provider.name);
    provider.event_ids_are_kept = document_.flag(document_.children(layers, "EventFilters"), "FilterIn", true);
    for (const Layers& id : document_.list(layers, "EventFilters")) {
      provider.event_ids.push_back(static_cast<uint16_t>(document_.numeric_value(id, UINT16_MAX)));
    }
    if (provider.event_ids.size() > kMaxFilteredEventIds) {
      document_.note(fmt::format("The EventFilters of {} are ignored: Windows takes {} ids at most.", provider.name,
                                 kMaxFilteredEventIds));
      provider.event_ids.clear();
    }
    profile_.providers.push_back(std::move(provider));
    cut(profile_.providers, kMaxProviders, "providers");
  }

  std::optional<uint64_t> keywords_of(const Layers& layers, std::string_view list, const std::string& provider) {
    const std::vector<Layers> members = document_.list(layers, list);
    if (members.empty()) return std::nullopt;
    uint64_t keywords = 0;
    for (const Layers& member : members) {
      const std::string text = document_.value(member);
      const std::optional<uint64_t> bits = parse_unsigned(text);
      if (!bits) {
        document_.note(
            fmt::format("The keyword \"{}\" of {} is not a number, so all its keywords are on.", text, provider));
      }
      keywords |= bits.value_or(UINT64_MAX);
    }
    return keywords;
  }

  template <typename T>
  void cut(std::vector<T>& list, size_t max, std::string_view what) {
    if (list.size() <= max) return;
    document_.note(fmt::format("Only the first {} of the {} are used.", max, what));
    list.resize(max);
  }

  Document& document_;
  Profile profile_;
};

}  // namespace

bool looks_like_profiles(Bytes file) {
  const std::string text = decode_text_file(file.first(std::min(file.size(), kSniffedBytes)));
  const auto has_root_after = [&](char mark) { return text.find(mark + std::string(kRoot)) != std::string::npos; };
  return trim(text).starts_with('<') && (has_root_after('<') || has_root_after(':'));
}

std::vector<Profile> read_profiles(Bytes file) {
  if (file.size() > kMaxFileBytes) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The WPR profile is larger than {} MiB.", kMaxFileBytes >> 20),
                "Upload a file with only the profiles that you need.");
  }
  Document document(file);
  const events::XmlFile& xml = document.xml();
  if (kind_of(xml.root()) != kRoot) xml.fail(xml.root(), fmt::format("the outermost element is not <{}>", kRoot));
  const std::vector<pugi::xml_node> nodes = xml.elements("Profile");
  if (nodes.empty()) xml.fail(xml.root(), "there is no <Profile> in it");
  if (nodes.size() > kMaxProfiles)
    xml.fail(nodes[kMaxProfiles], fmt::format("there are more than {} profiles", kMaxProfiles));
  std::vector<Profile> profiles;
  profiles.reserve(nodes.size());
  for (const pugi::xml_node node : nodes) profiles.push_back(ProfileReader(document).read(node));
  return profiles;
}

}  // namespace etwlens::wprp
