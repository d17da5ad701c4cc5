#include "decoder/wprp/profile.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::wprp {
namespace {

using testing::contains;
using testing::error_from;
using Masks = std::vector<events::GroupMask>;
using Hooks = std::vector<events::HookId>;

// The body starts on line 2.
std::string file_of(std::string_view body) {
  return fmt::format("<WindowsPerformanceRecorder Version='1.0'><Profiles>\n{}</Profiles></WindowsPerformanceRecorder>",
                     body);
}

Profile last_of(std::string_view body) {
  return read_profiles(as_bytes(file_of(body))).back();
}

std::string refusal_of(std::string_view body) {
  const Error error = error_from([&] { last_of(body); });
  CHECK(error.code() == ErrorCode::kUnreadable);
  return error.detail();
}

std::string with_system(std::string_view inner) {
  return fmt::format(
      "<SystemCollector Id='C'/><Profile Id='P'><Collectors><SystemCollectorId Value='C'>{}"
      "</SystemCollectorId></Collectors></Profile>",
      inner);
}

std::string with_providers(std::string_view inner) {
  return fmt::format(
      "<EventCollector Id='C'/><Profile Id='P'><Collectors><EventCollectorId Value='C'>"
      "<EventProviders>{}</EventProviders></EventCollectorId></Collectors></Profile>",
      inner);
}

bool notes(const Profile& profile, std::string_view part) {
  return std::ranges::any_of(profile.ignored, [part](const std::string& note) { return contains(note, part); });
}

std::vector<std::string> provider_names(const Profile& profile) {
  std::vector<std::string> names;
  names.reserve(profile.providers.size());
  for (const Provider& provider : profile.providers) names.push_back(provider.name);
  return names;
}

constexpr std::string_view kFamily = R"(
  <SystemCollector Id="Kernel" Name="NT Kernel Logger"><BufferSize Value="512"/><Buffers Value="20"/></SystemCollector>
  <EventCollector Id="User" Base="" Name="User" Secure="false"/>
  <SystemProvider Id="Basic">
    <Keywords><Keyword Value="ProcessThread"/><Keyword Value="Loader"/></Keywords>
    <Stacks><Stack Value="ImageLoad"/></Stacks>
  </SystemProvider>
  <!-- <Profile Id="Commented"> -- & </Profile> -->
  <SystemProvider Id="Switches"><Keywords><Keyword Value="CSwitch"/></Keywords></SystemProvider>
  <EventProvider Id="One" Name="*One"/>
  <EventProvider Id="Two" Name="*Two"/>
  <Profile Id="A.Verbose.File" Name="A" DetailLevel="Verbose" LoggingMode="File" Description="Größe">
    <Collectors>
      <SystemCollectorId Value="Kernel"><SystemProviderId Value="Basic"/></SystemCollectorId>
      <EventCollectorId Value="User"><EventProviders><EventProviderId Value="One"/></EventProviders></EventCollectorId>
    </Collectors>
  </Profile>)";

Profile derived_with(std::string_view inner) {
  return last_of(
      fmt::format("{}<Profile Id='B' Base='A.Verbose.File' LoggingMode='Memory'>{}</Profile>", kFamily, inner));
}

TEST_CASE("a WPR profile starts as a copy of its base") {
  const Profile profile = derived_with("");
  CHECK(profile.id == "B");
  CHECK(profile.name == "A");
  CHECK(profile.logging_mode == "Memory");
  CHECK(profile.masks == Masks{0x3, 0x4});
  CHECK(profile.stacks == Hooks{0x030A});
  CHECK(provider_names(profile) == std::vector<std::string>{"*One"});
  REQUIRE(profile.buffers.size() == 2);
  CHECK(profile.buffers[0].size_kb == 512);
  CHECK(profile.buffers[1].count == 64);
  CHECK(profile.ignored.empty());
}

TEST_CASE("a derived WPR profile sets, adds or removes collectors") {
  constexpr std::string_view kBoth = R"(
      <SystemCollectorId Value="Kernel"><Buffers Operation="Add" Value="5"/><SystemProviderId Value="Switches"/></SystemCollectorId>
      <EventCollectorId Value="User"><EventProviders><EventProviderId Value="Two"/></EventProviders></EventCollectorId>)";
  const Profile set = derived_with(fmt::format("<Collectors>{}</Collectors>", kBoth));
  CHECK(set.masks == Masks{0x20000004});
  CHECK(provider_names(set) == std::vector<std::string>{"*Two"});

  const std::string addition = fmt::format("<Collectors Operation='Add'>{}</Collectors>", kBoth);
  const Profile added = derived_with(addition);
  CHECK(added.masks == Masks{0x3, 0x4, 0x20000004});
  CHECK(provider_names(added) == std::vector<std::string>{"*One", "*Two"});
  CHECK(added.buffers.at(0).count == 25);

  const Profile replaced =
      derived_with("<Collectors Operation='Remove'><SystemCollectorId Value='Kernel'/></Collectors>" + addition);
  CHECK(replaced.masks == Masks{0x20000004});
  CHECK(provider_names(replaced) == std::vector<std::string>{"*One", "*Two"});
}

TEST_CASE("a derived WPR provider sets, adds or removes keywords") {
  const auto masks_after = [](std::string_view lists) {
    return last_of(
               "<SystemProvider Id='B'><Keywords><Keyword Value='Loader'/><CustomKeyword "
               "Value='0x40200000'/></Keywords></SystemProvider>" +
               with_system(fmt::format("<SystemProvider Id='D' Base='B'>{}</SystemProvider>", lists)))
        .masks;
  };
  CHECK(masks_after("<Keywords><Keyword Value='DPC'/></Keywords>") == Masks{0x20000080});
  CHECK(masks_after("<Keywords Operation='Add'><Keyword Value='DPC'/></Keywords>") ==
        Masks{0x4, 0x40200000, 0x20000080});
  CHECK(masks_after("<Keywords Operation='Remove'><CustomKeyword Value='0X040200000'/></Keywords>") == Masks{0x4});
  CHECK(masks_after("<Keywords><Keyword Value='DPC'/></Keywords><Keywords><Keyword Value='Alpc'/></Keywords>") ==
        Masks{0x20000080, 0x100000});
}

TEST_CASE("a WPR provider is read with its filters, in place or by a reference that adds to it") {
  const Profile profile = last_of(R"(
      <EventProvider Id="B" Name="My-Provider" Level="4" Stack="true" NonPagedMemory="1">
        <Keywords><Keyword Value="0x8000000000000000"/><Keyword Value="3"/></Keywords>
        <CaptureStateOnSave><Keyword Value="0x10"/></CaptureStateOnSave>
        <EventFilters FilterIn="false"><EventId Value="7"/><EventId Value="9"/></EventFilters>
      </EventProvider>)" + with_providers(R"(
      <EventProviderId Value="B"><Keywords Operation="Add"><Keyword Value="0x40"/></Keywords></EventProviderId>
      <EventProvider Id="Inline" Base="B" Name="*Inline" Stack="false"/>)"));
  REQUIRE(profile.providers.size() == 2);
  const Provider& first = profile.providers[0];
  CHECK(first.level == 4);
  CHECK(first.keywords == 0x8000000000000043);
  CHECK(first.stacks);
  CHECK_FALSE(first.capture_state_at_start);
  CHECK(first.capture_state_at_stop == 0x10);
  CHECK(first.event_ids == std::vector<uint16_t>{7, 9});
  CHECK_FALSE(first.event_ids_are_kept);
  CHECK(profile.providers[1].name == "*Inline");
  CHECK(profile.providers[1].keywords == 0x8000000000000003);
  CHECK_FALSE(profile.providers[1].stacks);
}

TEST_CASE("a WPR profile's hardware counters and processor trace are read") {
  const Profile profile = last_of(with_system(R"(<HardwareCounter Id="H">
      <Counters><Counter Value="TotalCycles"/></Counters><Events><Event Value="CSwitch"/></Events>
      <SampledCounters><SampledCounter Value="CacheMisses" Interval="4096"/></SampledCounters>
      <ProcessorTrace><BufferSize Value="4"/><CodeMode Value="Kernel"/><Events><Event Value="SystemCallExit"/></Events></ProcessorTrace>
    </HardwareCounter>)"));
  CHECK(profile.counters == std::vector<std::string>{"TotalCycles"});
  CHECK(profile.counter_events == Hooks{0x0524});
  CHECK(profile.sampled_counters.at(0).interval == 4096);
  REQUIRE(profile.processor_trace);
  CHECK(profile.processor_trace->buffer_kb == 4);
  CHECK(profile.processor_trace->code_mode == CodeMode::kKernel);
  CHECK(profile.processor_trace->triggers == Hooks{0x0F34});
}

TEST_CASE("what a WPR profile asks for and cannot have is noted") {
  const Profile profile = last_of(with_system(R"(<StackCaching BucketCount="1" CacheSize="1"/>
    <SystemProviderId Value="SystemProvider_BuiltIntoWpr"/>
    <SystemProvider Id="S">
      <Keywords><Keyword Value="Future"/><Keyword Value="ClusterOff"/><Keyword Value="CompactCSwitch"/></Keywords>
      <Stacks><Stack Value="Unheard"/><Stack Value="HeapAllocation"/><CustomStack Value="0x0720"/></Stacks>
      <PoolTags><PoolTag Value="abcd"/></PoolTags>
    </SystemProvider>
    <HardwareCounter Id="H"><LastBranch/><ProcessorTrace><Events>
      <Event Value="FileRead"/><Event Value="FileWrite"/><Event Value="FileClose"/><Event Value="FileFlush"/><Event Value="CSwitch"/>
    </Events></ProcessorTrace></HardwareCounter>)"));
  for (const std::string_view part :
       {"StackCaching", "SystemProvider_BuiltIntoWpr", "Future", "ClusterOff", "CompactCSwitch", "Unheard",
        "HeapEventCollector", "PoolTags", "LastBranch", "first 4"}) {
    CHECK_MESSAGE(notes(profile, part), part);
  }
  CHECK(profile.ignored.size() == 10);
  CHECK(profile.masks == Masks{0x20000004});
  CHECK(profile.stacks == Hooks{0x0720});
  CHECK(profile.processor_trace->triggers.size() == 4);
}

TEST_CASE("a WPR provider's keyword name or overlong filter records more, with a note") {
  std::string ids;
  for (size_t id = 0; id <= kMaxFilteredEventIds; ++id) ids += fmt::format("<EventId Value='{}'/>", id);
  const Profile profile =
      last_of(with_providers("<EventProvider Id='E' Name='N' SID='true'><Keywords><Keyword "
                             "Value='ut:Disk'/></Keywords><EventFilters FilterIn='true'>" +
                             ids + "</EventFilters></EventProvider>"));
  CHECK(profile.providers.at(0).keywords == UINT64_MAX);
  CHECK(profile.providers.at(0).event_ids.empty());
  CHECK((notes(profile, "ut:Disk") && notes(profile, "EventFilters") && notes(profile, "SID")));
}

TEST_CASE("a WPR profile reads the same in each encoding") {
  const std::string text = "<?xml version='1.0' encoding='utf-8'?>\r\n" + file_of(kFamily);
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char16_t unit : utf8_to_utf16(text)) {
    little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  }
  for (const std::string& file : {text, "\xEF\xBB\xBF" + text, "\n\n" + text, little, big}) {
    CHECK(looks_like_profiles(as_bytes(file)));
    const std::vector<Profile> profiles = read_profiles(as_bytes(file));
    REQUIRE(profiles.size() == 1);
    CHECK(profiles[0].description == "Größe");
    CHECK(profiles[0].masks == Masks{0x3, 0x4});
  }
  CHECK_FALSE(looks_like_profiles(as_bytes("Run <WindowsPerformanceRecorder>")));
  CHECK_FALSE(looks_like_profiles(as_bytes("<instrumentationManifest/>")));
}

TEST_CASE("a faulty WPR profile is refused with its line") {
  CHECK(refusal_of("<Profile Id='A' Base='B'/>\n<Profile Id='B' Base='A'/>") ==
        "Line 2 of the WPR profile: the Profile \"A\" inherits from itself.");
  CHECK(contains(refusal_of("<Profile Id='A'/>\n<Profile Id='A'/>"),
                 "Line 3 of the WPR profile: the Profile \"A\" is defined twice"));
  CHECK(contains(refusal_of("\n\n<Profile Id='A'>"), "Line 4 of the WPR profile: the XML is malformed"));
  CHECK(contains(refusal_of(""), "no <Profile>"));
  CHECK(contains(refusal_of("<Profile Name='A'/>"), "has no Id"));
  CHECK(contains(refusal_of("<Profile Id='A'><Collectors Operation='Merge'/></Profile>"),
                 "\"Merge\" is not Set, Add or Remove"));
  CHECK(contains(refusal_of(with_providers("<EventProvider Name='N' Level='256'/>")), "from 0 to 255"));
  CHECK(contains(refusal_of(with_providers("<EventProvider Name='N' Stack='yes'/>")), "not true or false"));
  CHECK(contains(refusal_of(with_system("<Buffers Value='1,024'/>")), "\"1,024\" is not a number"));
  const auto trace = [](std::string_view inner) {
    return refusal_of(
        with_system(fmt::format("<HardwareCounter><ProcessorTrace>{}</ProcessorTrace></HardwareCounter>", inner)));
  };
  CHECK(contains(trace("<BufferSize Value='12'/>"), "4, 8, 16 or 32"));
  CHECK(contains(trace("<CodeMode Value='Both'/>"), "UserKernel"));
}

TEST_CASE("a WPR profile past the limits is refused") {
  std::string chain = "<Profile Id='0'/>";
  for (int link = 1; link < 40; ++link) chain += fmt::format("<Profile Id='{}' Base='{}'/>", link, link - 1);
  CHECK(contains(refusal_of(chain), "more than 32 bases"));

  std::string multiplied = "<Profile Id='0'>";
  for (int label = 0; label < 20; ++label) multiplied += fmt::format("<ProblemCategories Id='{:4000}'/>", label);
  multiplied += "</Profile>";
  for (int copy = 1; copy < 1000; ++copy) multiplied += fmt::format("<Profile Id='{}' Base='0'/>", copy);
  CHECK(contains(refusal_of(multiplied), "steps"));
  CHECK(contains(refusal_of(multiplied + "<Profile Id='x'/>"), "more than 1000 profiles"));
  CHECK(error_from([] { read_profiles(ByteBuffer(kMaxFileBytes + 1)); }).code() == ErrorCode::kTooLarge);
}

TEST_CASE("a mutated WPR profile is read or refused, and its text stays UTF-8") {
  const std::string clean = file_of(kFamily);
  std::mt19937 random(3);
  size_t read = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string file = clean;
    file[random() % file.size()] = static_cast<char>(random());
    if (round % 2 == 0) file.insert(random() % file.size(), clean.substr(random() % clean.size(), random() % 40));
    try {
      for (const Profile& profile : read_profiles(as_bytes(file))) {
        for (const std::string& note : profile.ignored) CHECK(is_utf8(note));
      }
      ++read;
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::kUnreadable);
      CHECK(is_utf8(error.detail()));
    }
  }
  CHECK(read > 100);
}

TEST_CASE("public WPR profiles resolve, with every keyword and event known") {
  for (const std::string name : {"etwcontroller-MultiProfile", "mso-CPU", "mso-Heap.19559", "msquic-MsQuic"}) {
    const std::optional<ByteBuffer> file = testing::shared_data("wprp/" + name + ".wprp");
    if (!file) return;
    for (const Profile& profile : read_profiles(*file)) {
      CHECK_MESSAGE(!notes(profile, "not known"), profile.id);
      CHECK_FALSE(profile.buffers.empty());
      if (profile.id != "TraceHeap_ByPID.Verbose.Memory") continue;
      CHECK(profile.heap.value().pids == std::vector<uint32_t>{12345678});
      CHECK(profile.stacks == Hooks{0x0301, 0x030A, 0x0262, 0x1021, 0x1022, 0x1020});
    }
  }
}

}  // namespace
}  // namespace etwlens::wprp
