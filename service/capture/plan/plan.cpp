#include "service/capture/plan/plan.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "decoder/events/providers.h"
#include "service/capture/plan/sources.h"
#include "service/capture/plan/wpr_profiles.h"
#include "storage/store.h"

namespace etwlens::capture {
namespace {

using Request = api::CaptureRequest;

constexpr uint32_t kIntervalUnitsPerSecond = 10'000'000;

// A preset's exact name wins. In another case ("CPU") it does only if no uploaded profile is called so.
void add_profile(Draft& draft, std::string_view name, const PlanContext& context, ProviderNames& providers) {
  if (name == to_lower_ascii(name) && add_preset(draft, name)) return;
  const std::vector<WprFile> files = context.wpr_files ? context.wpr_files() : std::vector<WprFile>();
  if (const std::optional<wprp::Profile> profile = find_wpr_profile(files, name)) {
    add_wpr_profile(draft, *profile, providers);
    return;
  }
  if (add_preset(draft, name)) return;
  std::vector<std::string> known;
  for (const Description& preset : all_presets()) known.emplace_back(preset.name);
  const std::string advice = fmt::format("The presets are {}. To use a .wprp file, POST it to /api/v1/artifacts first.",
                                         api::list_of(known, "and"));
  for (std::string& uploaded : wpr_profile_names(files)) known.push_back(std::move(uploaded));
  throw unknown_name("profile", name, known, advice);
}

HookId hook_named(std::string_view name) {
  if (const std::optional<HookId> hook = events::find_hook(trim(name))) return *hook;
  throw unknown_name("kernel event", name, events::hook_names(),
                     "Give WPR's name (CSwitch), the name in a trace (TcpIp/Send) or a hook id (0x0524).");
}

void switch_on(Draft& draft, HookId hook, std::string_view name) {
  if (const std::optional<events::GroupMask> mask = events::switch_of(hook)) {
    draft.plan.masks.set(*mask);
  } else {
    draft.ignore(fmt::format("It is not known what turns {} on. It occurs only if one of the sources gives it.",
                             api::in_quotes(name)));
  }
}

wprp::CodeMode code_mode_named(std::string_view name) {
  if (name == "user") return wprp::CodeMode::kUser;
  return name == "kernel" ? wprp::CodeMode::kKernel : wprp::CodeMode::kBoth;
}

void add_ipt(Draft& draft, const Request::Ipt& ipt) {
  add_source(draft, "processor_trace");
  Draft::ProcessorTrace& trace = *draft.processor_trace;
  if (ipt.buffer_kb) trace.buffer_kb = ipt.buffer_kb;
  if (ipt.code_mode) trace.code_mode = code_mode_named(*ipt.code_mode);
  trace.pids = ipt.pids;
  trace.option = ipt.option;
  if (trace.option && (trace.buffer_kb || trace.code_mode)) {
    draft.ignore("The processor trace's buffer size and code mode are ignored: ipt.option holds both.");
  }
  if (!ipt.triggers.empty()) trace.triggers.clear();
  for (const std::string& name : ipt.triggers) {
    const HookId hook = hook_named(name);
    if (events::is_heap_hook(hook)) {
      throw Error(
          ErrorCode::kInvalidArgument,
          fmt::format("{} cannot trigger a processor trace: the kernel does not write it.", api::in_quotes(name)),
          "Choose a kernel event, such as VirtualAllocation.");
    }
    switch_on(draft, hook, name);
    if (std::ranges::count(trace.triggers, hook) == 0) trace.triggers.push_back(hook);
  }
}

PmcSource pmc_source_of(std::string_view text) {
  const size_t colon = text.find(':');
  PmcSource source{.name = std::string(trim(text.substr(0, colon)))};
  if (!source.name.empty() && colon == std::string_view::npos) return source;
  const uint64_t interval = parse_unsigned(trim(text.substr(colon + 1))).value_or(0);
  if (source.name.empty() || interval == 0 || interval > UINT32_MAX) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("A hardware counter cannot be {}.", api::in_quotes(text)),
                "Give NAME or NAME:INTERVAL, such as CacheMisses:65536. `wpr -pmcsources` lists the names.");
  }
  source.interval = static_cast<uint32_t>(interval);
  return source;
}

void add_cpu(Draft& draft, const Request::Cpu& cpu) {
  add_source(draft, "cpu");
  if (cpu.rate) draft.plan.sampling_interval = kIntervalUnitsPerSecond / *cpu.rate;
  if (cpu.pmc.empty()) return;
  draft.plan.pmc_sources.clear();
  for (const std::string& text : cpu.pmc) draft.plan.pmc_sources.push_back(pmc_source_of(text));
  draft.add_stack(events::hooks::kPmcSample);
}

void add_provider(Draft& draft, const Request::Provider& provider, const PlanContext& context, ProviderNames& names) {
  const std::optional<NamedProvider> named = names.find(provider.name);
  if (!named && context.no_etw) throw Error(*context.no_etw);
  if (!named) {
    throw unknown_name(
        "provider", provider.name, names.all(),
        "`logman query providers` lists the registered ones. For a TraceLogging or EventSource provider, "
        "put * before its name. A GUID always works.");
  }
  draft.add_provider(
      {.guid = named->guid,
       .name = named->name,
       .level = provider.level,
       .keywords = provider.keywords,
       .stacks = provider.stacks,
       .capture_state_at_start = provider.capture_state ? std::optional(provider.keywords) : std::nullopt,
       .pids = provider.pids,
       .event_ids = provider.event_ids});
}

void add_stack(Draft& draft, std::string_view name) {
  const HookId hook = hook_named(name);
  if (events::is_heap_hook(hook)) {
    add_source(draft, "heap_events");
  } else {
    switch_on(draft, hook, name);
  }
  draft.add_stack(hook);
}

void add_heap_pids(Draft& draft, const std::vector<uint32_t>& pids) {
  Plan& plan = draft.plan;
  if (plan.heap_events) {
    plan.heap_events->pids = pids;
  } else {
    add_source(draft, "heap_snapshot");
  }
  if (std::ranges::count(plan.providers, providers::kHeapSnapshot, &ProviderPlan::guid) > 0)
    plan.heap_snapshot_pids = pids;
}

std::vector<NamedProvider> uploaded_providers(const storage::ArtifactStore& artifacts) {
  std::vector<NamedProvider> named;
  for (const auto& manifest : artifacts.manifests()) {
    for (const events::ManifestProvider& provider : events::providers_of(*manifest))
      named.push_back({provider.name, provider.guid});
  }
  std::ranges::reverse(named);
  return named;
}

std::vector<WprFile> wpr_files(const storage::ArtifactStore& artifacts) {
  std::vector<WprFile> files;
  for (const storage::Artifact& artifact : artifacts.list()) {
    if (artifact.kind != storage::ArtifactKind::kWprProfile) continue;
    const ByteBuffer content = artifacts.read(artifact);
    files.push_back({artifact.id, artifact.name, {content.begin(), content.end()}});
  }
  std::ranges::reverse(files);
  return files;
}

}  // namespace

PlanContext plan_context(storage::Store& store) {
  return {.uploaded_providers = [&store] { return uploaded_providers(store.artifacts()); },
          .wpr_files = [&store] { return wpr_files(store.artifacts()); }};
}

Plan make_plan(const api::CaptureRequest& request, const PlanContext& context) {
  Draft draft;
  ProviderNames providers(context);
  if (request.is_empty()) add_preset(draft, "default");
  if (request.profile) add_profile(draft, trim(*request.profile), context, providers);
  for (const std::string& source : request.sources) add_source(draft, source);
  if (request.ipt) add_ipt(draft, *request.ipt);
  if (request.cpu) add_cpu(draft, *request.cpu);
  for (const Request::Provider& provider : request.providers) add_provider(draft, provider, context, providers);
  for (const std::string& event : request.stacks) add_stack(draft, event);
  if (!request.heap_pids.empty()) add_heap_pids(draft, request.heap_pids);
  return finish(std::move(draft), request.buffers, context);
}

}  // namespace etwlens::capture
