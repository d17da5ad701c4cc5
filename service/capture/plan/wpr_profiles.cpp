#include "service/capture/plan/wpr_profiles.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"

namespace etwlens::capture {
namespace {

// Users paste the path that they give to wpr.exe.
bool is_called(const WprFile& file, std::string_view name) {
  return file.id == name || equals_ignoring_case(base_name(file.name), base_name(name));
}

int preference(const wprp::Profile& profile) {
  return (equals_ignoring_case(profile.detail_level, "Verbose") ? 2 : 0) +
         (equals_ignoring_case(profile.logging_mode, "File") ? 1 : 0);
}

std::optional<wprp::Profile> choose(std::vector<wprp::Profile> profiles, std::string_view wanted) {
  for (const wprp::Profile& profile : profiles) {
    if (equals_ignoring_case(profile.id, wanted)) return profile;
  }
  std::erase_if(profiles, [wanted](const wprp::Profile& profile) {
    return !equals_ignoring_case(profile.name, wanted) &&
           !equals_ignoring_case(profile.name + '.' + profile.detail_level, wanted);
  });
  if (profiles.empty()) return std::nullopt;
  return *std::ranges::max_element(profiles, {}, preference);
}

std::optional<wprp::Profile> only_profile_of(const WprFile& file) {
  const std::vector<wprp::Profile> profiles = wprp::read_profiles(as_bytes(file.content));
  const std::string& name = profiles.front().name;
  if (std::ranges::all_of(profiles, [&name](const wprp::Profile& profile) { return profile.name == name; })) {
    return *std::ranges::max_element(profiles, {}, preference);
  }
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{} has several profiles.", api::in_quotes(file.name)),
              fmt::format("Name one, such as {}!{}. GET /api/v1/artifacts/{} lists them.", file.name,
                          profiles.front().id, file.id));
}

void add_provider(Draft& draft, const wprp::Provider& provider, ProviderNames& names) {
  const std::optional<NamedProvider> named = names.find(provider.name);
  if (!named) {
    draft.ignore(fmt::format("The provider \"{}\" is ignored: none of that name is registered here.", provider.name));
    return;
  }
  draft.add_provider({.guid = named->guid,
                      .name = named->name,
                      .level = provider.level,
                      .keywords = provider.keywords,
                      .stacks = provider.stacks,
                      .capture_state_at_start = provider.capture_state_at_start,
                      .capture_state_at_stop = provider.capture_state_at_stop,
                      .capture_state_only = provider.capture_state_only,
                      .event_ids = provider.event_ids,
                      .event_ids_are_kept = provider.event_ids_are_kept || provider.event_ids.empty()});
}

}  // namespace

std::optional<wprp::Profile> find_wpr_profile(const std::vector<WprFile>& files, std::string_view wanted) {
  const size_t mark = wanted.rfind('!');
  const bool names_file = mark != std::string_view::npos;
  const std::string_view name = names_file ? wanted.substr(mark + 1) : wanted;
  std::optional<wprp::Profile> found;
  const WprFile* found_in = nullptr;
  for (const WprFile& file : files) {
    if (names_file && !is_called(file, wanted.substr(0, mark))) continue;
    // An older upload of the same file is superseded.
    if (found && (is_called(file, found_in->name) || file.content == found_in->content)) continue;
    std::optional<wprp::Profile> profile = choose(wprp::read_profiles(as_bytes(file.content)), name);
    if (!profile) continue;
    if (found) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("Both {} and {} have a profile {}.", api::in_quotes(found_in->name),
                              api::in_quotes(file.name), api::in_quotes(name)),
                  fmt::format("Say which, as in {}!{}.", found_in->name, name));
    }
    found = std::move(profile);
    found_in = &file;
  }
  if (found) return found;
  const auto whole = std::ranges::find_if(files, [wanted](const WprFile& file) { return is_called(file, wanted); });
  return whole == files.end() ? std::nullopt : only_profile_of(*whole);
}

std::vector<std::string> wpr_profile_names(const std::vector<WprFile>& files) {
  std::vector<std::string> names;
  for (const WprFile& file : files) {
    for (const wprp::Profile& profile : wprp::read_profiles(as_bytes(file.content))) {
      names.insert(names.end(),
                   {profile.id, profile.name, file.name + '!' + profile.id, file.name + '!' + profile.name});
    }
  }
  return names;
}

void add_wpr_profile(Draft& draft, const wprp::Profile& profile, ProviderNames& names) {
  Plan& plan = draft.plan;
  plan.ignored = profile.ignored;
  draft.buffers = profile.buffers;
  if (profile.heap) {
    plan.heap_events = {.pids = profile.heap->pids};
    draft.heap_buffers = profile.heap->buffers;
  }
  if (profile.processor_trace) draft.processor_trace = {*profile.processor_trace};
  for (const events::GroupMask mask : profile.masks) plan.masks.set(mask);
  for (const HookId hook : profile.stacks) draft.add_stack(hook);
  for (const wprp::Provider& provider : profile.providers) add_provider(draft, provider, names);
  for (const auto& [name, interval] : profile.sampled_counters) plan.pmc_sources.push_back({name, interval});
  if (profile.counters.empty() == profile.counter_events.empty()) {
    plan.pmc_counters = profile.counters;
    plan.pmc_events = profile.counter_events;
  } else {
    draft.ignore("A HardwareCounter's Counters and Events are ignored unless it has both.");
  }
  if (!plan.masks.any() && plan.providers.empty() && !plan.heap_events && !draft.processor_trace &&
      plan.pmc_sources.empty() && plan.pmc_counters.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The profile {} turns nothing on.{}", api::in_quotes(profile.id),
                            plan.ignored.empty() ? "" : ' ' + plan.ignored.front()),
                "Define its keywords in the file, and name its providers by GUID.");
  }
}

}  // namespace etwlens::capture
