#include "service/capture/plan/plan.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/checking.h"
#include "decoder/events/providers.h"
#include "decoder/wprp/profile.h"
#include "storage/store.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"
#include "tests/support/temp_folder.h"

namespace etwlens::capture {
namespace {

using testing::contains;
using testing::error_from;
using Words = std::array<uint32_t, 8>;
using Hooks = std::vector<HookId>;
using Options = std::vector<uint64_t>;
using Ids = std::vector<uint16_t>;

constexpr Guid kMadeUp = "11111111-2222-3333-4444-555555555555"_guid;

bool has_source(const Plan& plan, std::string_view name) {
  return std::ranges::count(plan.sources, name, &PlannedSource::name) > 0;
}

Plan plan_from(const api::Json& given, const PlanContext& context) {
  return make_plan(api::read_capture_request(api::Arguments(api::check_parameters(api::capture_parameters(), given))),
                   context);
}

Plan plan_of(std::string_view json, const PlanContext& context = {}) {
  return plan_from(api::Json::parse(json), context);
}

Plan plan_named(std::string_view profile, const PlanContext& context = {}) {
  return make_plan({.profile = std::string(profile)}, context);
}

std::string refusal_of(std::string_view json, const PlanContext& context = {}) {
  const Error error = error_from([&] { plan_of(json, context); });
  CHECK(error.code() == ErrorCode::kInvalidArgument);
  return error.detail() + ' ' + error.remedy();
}

PlanContext with_files(const std::vector<WprFile>& files) {
  return {.wpr_files = [files] { return files; }};
}

std::string wprp_of(std::string_view profiles) {
  return fmt::format(
      "<WindowsPerformanceRecorder><Profiles><SystemCollector Id='S'/><EventCollector "
      "Id='E'/>{}</Profiles></WindowsPerformanceRecorder>",
      profiles);
}

std::string profile_of(std::string_view name, std::string_view level, std::string_view keyword) {
  return fmt::format(
      "<Profile Id='{0}.{1}.File' Name='{0}' DetailLevel='{1}' LoggingMode='File'><Collectors><SystemCollectorId "
      "Value='S'>"
      "<SystemProvider><Keywords><Keyword "
      "Value='{2}'/></Keywords></SystemProvider></SystemCollectorId></Collectors></Profile>",
      name, level, keyword);
}

PlanContext with_providers(std::string_view providers) {
  return with_files(
      {{"a1", "p.wprp",
        wprp_of(fmt::format("<Profile Id='P'><Collectors><EventCollectorId "
                            "Value='E'><EventProviders>{}</EventProviders></EventCollectorId></Collectors></Profile>",
                            providers))}});
}

TEST_CASE("the plan for an empty request records processes, loader, power and heap snapshots") {
  const Plan plan = plan_of("{}");
  CHECK(plan == plan_named("default"));
  CHECK(plan.masks.words == Words{0x7, 0, 0x4218000, 0, 0x8000});
  CHECK(plan.rundowns == Rundowns{.power = true, .topology = true});
  CHECK(plan.exit_latency_percent == 10);
  CHECK_FALSE(plan.default_duration);
  REQUIRE(plan.providers.size() == 3);
  CHECK(plan.providers[0].guid == "0f67e49f-fe51-4e9f-b490-6f2948cc6027"_guid);
  CHECK(plan.providers[0].level == 5);
  CHECK(plan.providers[0].keywords == 0x97);
  CHECK(plan.providers[0].capture_state_at_start == 0x97);
  CHECK(plan.providers[1].guid == "f2d06f08-592d-508c-c3aa-76f396fe18bd"_guid);
  CHECK(plan.providers[2].guid == providers::kHeapSnapshot);
}

TEST_CASE("every source and preset makes a plan with nothing ignored") {
  for (const Description& source : all_sources()) {
    const Plan plan = make_plan({.sources = {std::string(source.name)}});
    CHECK_MESSAGE(has_source(plan, source.name), source.name);
    CHECK(has_source(plan, "processes"));
    CHECK(plan.ignored.empty());
  }
  for (const Description& preset : all_presets()) CHECK(plan_named(preset.name).ignored.empty());
}

TEST_CASE("a planned source brings the sources that its analysis needs") {
  CHECK(plan_of(R"({"sources": "network"})").masks.words == Words{0x10003});
  CHECK(plan_named("io").masks.words == Words{0x6002703});
  CHECK(plan_named("io").rundowns.file_names);
  CHECK(plan_of(R"({"sources": ["System_Calls"]})").masks.words == Words{0x7, 0x4, 0x40});
  CHECK(plan_named("waits").stacks == Hooks{0x0F2E, 0x0524, 0x0532});
}

TEST_CASE("a processor trace's plan has its option word, its triggers' switches and a duration") {
  const Plan preset = plan_named("ipt");
  CHECK(preset.processor_trace == ProcessorTracePlan{{0x2030001, 0x5030001}, 32, {0x0524}, {}});
  CHECK(preset.masks.words == Words{0x7, 0x4});
  CHECK(preset.default_duration == 10 * kNanosPerSecond);

  const Plan plan = plan_of(R"({"profile": "ipt", "ipt": {"buffer_kb": 4, "code_mode": "Kernel", "pids": [8],
                                "triggers": ["SystemCallExit", "0x060A", "TcpIp/Send", "SampledProfile"]}})");
  CHECK(plan.processor_trace == ProcessorTracePlan{{0x1000001, 0x4000001}, 4, {0x0F34, 0x060A, 0x0F2E}, {8}});
  CHECK(plan.masks.words == Words{0x10007, 0x2, 0x40});
  CHECK(plan.sampling_interval == 10'000);
  CHECK(contains(plan_of(R"({"ipt": {"triggers": "0x0720"}})").ignored.at(0), "0x0720"));
}

TEST_CASE("a plan tries WPR's option word first, and a raw one alone") {
  const PlanContext learned{.learned_ipt_option = 0x04000311};
  CHECK(plan_of(R"({"ipt": {"buffer_kb": 16, "code_mode": "user"}})", learned).processor_trace->options ==
        Options{0x3020311, 0x20001, 0x3020001});
  const Plan raw = plan_of(R"({"ipt": {"option": "0x1010001", "buffer_kb": 32}})", learned);
  CHECK(raw.processor_trace->options == Options{0x1010001});
  CHECK(raw.processor_trace->buffer_kb == 8);
  CHECK(contains(raw.ignored.at(0), "ipt.option"));
}

TEST_CASE("a plan samples at the chosen rate and on hardware counters, with stacks") {
  const Plan plan = plan_of(R"({"cpu": {"rate": 8000, "pmc": "CacheMisses:4096, BranchMispredictions"}})");
  CHECK(plan.sampling_interval == 1250);
  CHECK(plan.pmc_sources == std::vector<PmcSource>{{"CacheMisses", 4096}, {"BranchMispredictions", {}}});
  CHECK(plan.stacks == Hooks{0x0F2E, 0x0F2F});
  CHECK(plan.masks.words == Words{0x7, 0x402});
  CHECK_FALSE(plan_named("network").sampling_interval);
}

TEST_CASE("a plan gives heap events and their stacks a session of their own") {
  const Plan plan = plan_of(R"({"sources": "heap_events", "heap": {"pids": [12]}, "stacks": "HeapFree,FileCreate"})");
  CHECK(plan.heap_events == HeapEventsPlan{{12}, {0x1021, 0x1022, 0x1024}, {1024, 64, 256}});
  CHECK(plan.stacks == Hooks{0x0440});
  CHECK(plan.masks.words == Words{0x4000007});
  CHECK(plan.heap_snapshot_pids.empty());

  const Plan snapshots = plan_of(R"({"heap": {"pids": 12}})");
  CHECK(has_source(snapshots, "heap_snapshot"));
  CHECK(snapshots.heap_snapshot_pids == std::vector<uint32_t>{12});
  CHECK_FALSE(snapshots.heap_events);
}

TEST_CASE("a plan finds providers by GUID, hashed name and registered name") {
  int asked = 0;
  const PlanContext context{.registered_providers = [&asked] {
    ++asked;
    return std::vector<NamedProvider>{{"Made-Up-Provider", kMadeUp}};
  }};
  const Plan hashed =
      plan_of(R"({"providers": "*CSharpTraceLoggingEventSource,{22FB2CD6-0E7B-422B-A0C7-2FAD1FD0E716}"})", context);
  CHECK(hashed.providers.at(0) ==
        ProviderPlan{"a214eced-be64-5e23-fac1-1d7b9052efa4"_guid, "CSharpTraceLoggingEventSource", 255, UINT64_MAX});
  CHECK(hashed.providers.at(1).name == "Microsoft-Windows-Kernel-Process");
  CHECK(asked == 0);

  const Plan text = plan_of(R"({"providers": "made-up-provider:0x8000000000000010:4:stacks"})", context);
  CHECK(text.providers.at(0) == ProviderPlan{kMadeUp, "Made-Up-Provider", 4, 0x8000000000000010, true});
  CHECK(has_source(text, "loader"));
  CHECK(
      text ==
      plan_of(
          R"({"providers": [{"name": "Made-Up-Provider", "keywords": 9223372036854775824, "level": 4, "stacks": true}]})",
          context));
  CHECK(plan_of(R"({"providers": "Made-Up-Provider::3"})", context).providers.at(0).level == 3);
  CHECK(contains(refusal_of(R"({"providers": "Made-Up-Provder"})", context), "Did you mean Made-Up-Provider?"));
}

TEST_CASE("a provider planned twice lets through all that either asks for") {
  const Plan plan = plan_of(R"({"providers": [
      {"name": "*A", "keywords": 1, "level": 2, "pids": [4], "event_ids": [1]},
      {"name": "*a", "keywords": 4, "level": 3, "event_ids": [2], "capture_state": true}]})");
  REQUIRE(plan.providers.size() == 1);
  CHECK(plan.providers[0].keywords == 5);
  CHECK(plan.providers[0].level == 3);
  CHECK(plan.providers[0].pids.empty());
  CHECK(plan.providers[0].event_ids == Ids{1, 2});
  CHECK(plan.providers[0].capture_state_at_start == 4);

  const PlanContext context = with_providers(R"(
      <EventProvider Id="1" Name="*A" CaptureStateOnly="true"><CaptureStateOnSave><Keyword Value="8"/></CaptureStateOnSave></EventProvider>
      <EventProvider Id="2" Name="*A" Level="2"><EventFilters FilterIn="false"><EventId Value="1"/><EventId Value="2"/></EventFilters></EventProvider>)");
  const ProviderPlan mixed =
      plan_of(R"({"profile": "P", "providers": {"name": "*A", "level": 1, "event_ids": 2}})", context).providers.at(0);
  CHECK(mixed.level == 2);
  CHECK(mixed.capture_state_at_stop == 8);
  CHECK_FALSE(mixed.capture_state_only);
  CHECK(mixed.event_ids == Ids{1});
  CHECK_FALSE(mixed.event_ids_are_kept);
  CHECK(plan_of(R"({"profile": "P", "providers": "*A"})", context).providers.at(0).event_ids.empty());
}

TEST_CASE("a plan's buffers are as asked, within the machine's memory") {
  CHECK(plan_of("{}").buffers == BufferPlan{256, 64, 256});
  CHECK(plan_of(R"({"buffers": {"size_kb": 64}})").buffers == BufferPlan{64, 256, 1024});
  CHECK(plan_of(R"({"buffers": {"count": 8}})").buffers == BufferPlan{256, 8, 8});
  const Plan greedy = plan_of(R"({"buffers": {"size_kb": 1024, "count": 4000}})", {.memory_bytes = uint64_t{2} << 30});
  CHECK(greedy.buffers.maximum == 512);
  CHECK(greedy.ignored == std::vector<std::string>{"The buffers get 512 MB of memory, not the 4000 MB asked for."});
}

TEST_CASE("a misspelt or malformed capture request is refused with what to give") {
  CHECK(contains(refusal_of(R"({"sources": "netwrok"})"), "Did you mean network?"));
  CHECK(contains(refusal_of(R"({"sources": "ipt"})"), "profile=ipt"));
  CHECK(contains(refusal_of(R"({"profile": "pwoer"})"), "Did you mean power?"));
  CHECK(contains(refusal_of(R"({"ipt": {"triggers": "SysCallExit"}})"), "Did you mean SystemCallExit?"));
  CHECK(contains(refusal_of(R"({"ipt": {"triggers": "1,2,3,4,5"}})"), "4 at most"));
  CHECK(contains(refusal_of(R"({"ipt": {"triggers": "HeapFree"}})"), "cannot trigger"));
  CHECK(contains(refusal_of(R"({"ipt": {"buffer_kb": 64}})"), "4, 8, 16 or 32"));
  CHECK(contains(refusal_of(R"({"cpu": {"pmc": "CacheMisses:often"}})"), "NAME:INTERVAL"));
  CHECK(contains(refusal_of(R"({"providers": "My.Source"})"), "put * before"));
  CHECK(contains(refusal_of(R"({"providers": "*A:Disk"})"), "keywords cannot be \"Disk\""));
  CHECK(contains(refusal_of(R"({"providers": [{"name": "*A", "levle": 4}]})"), "Did you mean providers.level?"));
  CHECK(contains(refusal_of(R"({"providers": [{"name": "*A", "pids": [1,2,3,4,5,6,7,8,9]}]})"), "8 at most"));
  CHECK(contains(refusal_of(R"({"providers": [null]})"), "providers"));
}

TEST_CASE("a capture request that was kept gives the same plan") {
  const api::Json kept = api::check_parameters(
      api::capture_parameters(),
      api::Json::parse(
          R"({"sources": "cpu", "ipt": {"option": "0x1030001"}, "providers": ["*A:1:2", {"name": "*B"}], "heap": {"pids": 4}})"));
  CHECK(plan_of(kept.dump()) == make_plan(api::read_capture_request(api::Arguments(kept))));
}

TEST_CASE("each event of a plan belongs to a source, and those that must speak are marked") {
  const Plan plan = plan_of(R"({"sources": "cpu,network", "providers": "11111111-2222-3333-4444-555555555555"})");
  CHECK(plan.sources ==
        std::vector<PlannedSource>{
            {"processes", true}, {"loader", true}, {"cpu", true}, {"network", false}, {kMadeUp.to_string(), true}});
  const auto source = [&plan](const Guid& provider, uint8_t opcode) {
    return source_of(plan, {.provider = provider, .opcode = opcode});
  };
  CHECK(source(providers::kThread, 1) == "processes");
  CHECK(source(providers::kThread, 36) == "context_switches");
  CHECK(source(providers::kImage, 10) == "loader");
  CHECK(source(providers::kPerfInfo, 47) == "cpu");
  CHECK(source(providers::kUdpIp, 26) == "network");
  CHECK(source(providers::kPower, 60) == "power");
  CHECK(source(providers::kProcessorTrace, 32) == "processor_trace");
  CHECK(source(providers::kHeap, 33) == "heap_events");
  CHECK(source(providers::kHeapSnapshot, 0) == "heap_snapshot");
  CHECK(source(providers::kStackWalk, 32) == "stacks");
  CHECK(source(providers::kEventTrace, 0) == "other");
  CHECK(source(kMadeUp, 0) == kMadeUp.to_string());
}

TEST_CASE("each shipped WPR profile gives its preset's plan, with nothing ignored") {
  for (const std::string name : {"ipt", "power", "heap"}) {
    CAPTURE(name);
    const PlanContext context = with_files({{"a1", name + ".wprp", std::string(preset_as_wprp(name).value())}});
    for (const std::string& profile : {fmt::format("{0}.wprp!{0}", name), name + ".Verbose.Memory"}) {
      const Plan plan = plan_named(profile, context);
      CHECK(plan.ignored.empty());
      CHECK(plan == plan_named(name));
    }
  }
  CHECK_FALSE(preset_as_wprp("network"));
}

TEST_CASE("a plan picks an uploaded profile by id, name or file, as wpr.exe does") {
  const PlanContext context = with_files(
      {{"a3", "mine.wprp", wprp_of(profile_of("CPU", "Light", "Alpc") + profile_of("CPU", "Verbose", "Registry"))},
       {"a2", "mine.wprp", wprp_of(profile_of("CPU", "Verbose", "Pool"))},
       {"a1", "other.wprp", wprp_of(profile_of("CPU", "Light", "DPC") + profile_of("Solo", "Light", "Handle"))}});
  CHECK(has_source(plan_named("CPU.Verbose.File", context), "registry"));
  CHECK(has_source(plan_named("solo", context), "handles"));
  CHECK(has_source(plan_named("C:\\traces\\Mine.wprp!CPU", context), "registry"));
  CHECK(has_source(plan_named("mine.wprp!cpu.light", context), "alpc"));
  CHECK(has_source(plan_named("mine.wprp", context), "registry"));
  CHECK(has_source(plan_named("a2!CPU", context), "pool"));
  CHECK(plan_named("cpu", context) == plan_named("CPU"));
  CHECK(contains(refusal_of(R"({"profile": "CPU.Light"})", context), "mine.wprp!CPU.Light"));
  CHECK(contains(refusal_of(R"({"profile": "other.wprp"})", context), "several profiles"));
  CHECK(contains(refusal_of(R"({"profile": "Solo.Lite.File"})", context), "Did you mean Solo.Light.File?"));
}

TEST_CASE("a plan tells of a profile's unknown provider, and refuses a profile that turns nothing on") {
  const Plan plan = plan_named(
      "P", with_providers("<EventProvider Id='1' Name='Absent'/><EventProvider Id='2' Name='*A' SID='true'/>"));
  CHECK(plan.providers.size() == 1);
  REQUIRE(plan.ignored.size() == 2);
  CHECK((contains(plan.ignored[0], "SID") && contains(plan.ignored[1], "Absent")));
  CHECK(contains(refusal_of(R"({"profile": "P"})", with_providers("<EventProvider Name='Absent'/>")),
                 "turns nothing on. The provider \"Absent\""));
}

TEST_CASE("a plan uses the store's profiles and the provider names of its manifests") {
  const testing::TempFolder folder;
  storage::Store store(folder.file("data"));
  store.artifacts().add("mine.wprp", as_bytes(wprp_of(profile_of("Mine", "Light", "Pool"))));
  store.artifacts().add("mine.wprp", as_bytes(wprp_of(profile_of("Mine", "Light", "Alpc"))));
  store.artifacts().add(
      "app.man", as_bytes(fmt::format("<instrumentationManifest><instrumentation><events><provider name='My-App' "
                                      "guid='{}'/></events></instrumentation></instrumentationManifest>",
                                      kMadeUp.to_string())));
  const Plan plan = plan_of(R"({"profile": "Mine", "providers": "My-App"})", plan_context(store));
  CHECK(has_source(plan, "alpc"));
  CHECK(plan.providers.at(0).guid == kMadeUp);
}

TEST_CASE("public WPR profiles give plans within Windows' limits") {
  for (const std::string name : {"etwmcp-cpu_dpc_isr", "mso-CPUCounters", "mso-Heap.19559"}) {
    const std::optional<ByteBuffer> file = testing::shared_data("wprp/" + name + ".wprp");
    if (!file) return;
    const PlanContext context = with_files({{"a1", name, {file->begin(), file->end()}}});
    for (const wprp::Profile& profile : wprp::read_profiles(*file)) {
      const Plan plan = plan_named(profile.id, context);
      CHECK(uint64_t{plan.buffers.size_kb} * plan.buffers.maximum <= 1 << 20);
      if (profile.name == "CPI")
        CHECK(plan.pmc_counters == std::vector<std::string>{"TotalCycles", "InstructionRetired"});
      if (profile.name == "Misses") CHECK(plan.pmc_sources.at(0) == PmcSource{"CacheMisses", 4096});
      if (profile.name == "TraceHeap_ByName")
        CHECK(plan.heap_events == HeapEventsPlan{{}, {0x1021, 0x1022, 0x1020}, {1024, 192, 768}});
    }
  }
}

TEST_CASE("a plan's switches and sources do not depend on the order of the request") {
  std::vector<Description> sources = all_sources();
  std::mt19937 random(5);
  for (int round = 0; round < 100; ++round) {
    std::ranges::shuffle(sources, random);
    api::CaptureRequest request;
    for (size_t index = random() % 6 + 1; index-- > 0;) request.sources.emplace_back(sources[index].name);
    const Plan plan = make_plan(request);
    for (const std::string& name : request.sources) CHECK(has_source(plan, name));
    std::ranges::reverse(request.sources);
    CHECK(make_plan(request).masks == plan.masks);
    CHECK(make_plan(request).sources == plan.sources);
  }
}

}  // namespace
}  // namespace etwlens::capture
