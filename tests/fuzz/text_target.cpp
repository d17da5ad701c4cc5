#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/input/pasted_hex.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/redaction/private_names.h"
#include "decoder/wprp/profile.h"
#include "decoder/writers/pt_writer.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"

// The input is a file that a user has typed or pasted: a WPR profile, a path to redact, or else hex.
namespace etwlens::fuzz {
namespace {

constexpr std::string_view kSampleKernelProfile = R"(<WindowsPerformanceRecorder><Profiles>
<SystemCollector Id="C"><BufferSize Value="64"/><Buffers Value="2" PercentageOfTotalMemory="true"/></SystemCollector>
<SystemProvider Id="S"><Keywords><Keyword Value="Loader"/><CustomKeyword Value="0x20000002"/></Keywords>
<Stacks><Stack Value="CSwitch"/><CustomStack Value="0x0F2E"/></Stacks></SystemProvider>
<HardwareCounter Id="H"><ProcessorTrace><BufferSize Value="32"/><CodeMode Value="User"/>
<Events><Event Value="CSwitch"/></Events></ProcessorTrace><Counters><Counter Value="A"/></Counters>
<SampledCounters><SampledCounter Value="B" Interval="9"/></SampledCounters></HardwareCounter>
<Profile Id="A" Name="A" LoggingMode="File"><Collectors><SystemCollectorId Value="C">
<SystemProviderId Value="S"/><HardwareCounterId Value="H"/></SystemCollectorId></Collectors></Profile>
<Profile Id="B" Base="A"><Collectors Operation="Remove"><SystemCollectorId Value="C"/></Collectors></Profile>
</Profiles></WindowsPerformanceRecorder>)";

constexpr std::string_view kSampleUserProfile = R"(<WindowsPerformanceRecorder><Profiles>
<EventCollector Id="C"/><HeapEventCollector Id="H"/>
<EventProvider Id="E" Name="*A" Level="4" Stack="true"><Keywords><Keyword Value="0x1"/></Keywords>
<CaptureStateOnSave><Keyword Value="2"/></CaptureStateOnSave>
<EventFilters FilterIn="false"><EventId Value="3"/></EventFilters></EventProvider>
<HeapEventProvider Id="P"><HeapProcessIds><HeapProcessId Value="4"/></HeapProcessIds></HeapEventProvider>
<Profile Id="A"><Collectors><EventCollectorId Value="C"><EventProviders Operation="Add"><EventProviderId Value="E"/>
<EventProvider Id="F" Base="E"/></EventProviders></EventCollectorId><HeapEventCollectorId Value="H">
<HeapEventProviders><HeapEventProviderId Value="P"/></HeapEventProviders></HeapEventCollectorId></Collectors></Profile>
</Profiles></WindowsPerformanceRecorder>)";

constexpr std::string_view kSamplePaths = R"(\\host.example\a "C:\Users\Zoë\b" C:/users/made.up/ZOË2 MADE host)";

void read_wpr_profiles(Bytes file) {
  for (const wprp::Profile& profile : wprp::read_profiles(file)) {
    require_texts({profile.id, profile.name, profile.description});
    require_texts(profile.ignored);
    require_texts(profile.counters);
    require(profile.stacks.size() <= wprp::kMaxStackEvents && profile.counters.size() <= wprp::kMaxCounters,
            "a profile's lists are cut to what Windows takes");
    for (const wprp::Provider& provider : profile.providers) require_text(provider.name);
  }
}

void redact_names(Bytes file, const std::string& text) {
  redaction::PrivateNames names;
  names.add_users_in_file(file);
  names.add_servers_in(text);
  require_text(names.scrub(text));
  ByteBuffer masked(file.begin(), file.end());
  names.mask_code(masked);
  names.mask(masked);
}

void run_text(Bytes input) {
  const std::string text = decode_text_file(input);
  require_text(text);
  if (wprp::looks_like_profiles(input)) return read_wpr_profiles(input);
  if (text.find('\\') != std::string::npos) return redact_names(input, text);
  if (const std::optional<ByteBuffer> payload = ipt::payload_from_file(input)) {
    require(ipt::Payload::parse(*payload).has_value(), "a file gives a sound payload");
  }
  const std::optional<ByteBuffer> bytes = ipt::parse_pasted_hex(text);
  if (bytes && !bytes->empty()) require(ipt::parse_pasted_hex(hex_bytes(*bytes)) == bytes, "plain hex gives its bytes");
}

// `row` takes an offset, and sixteen bytes that are each spelled by `byte`.
std::string hex_rows(Bytes bytes, std::string_view row, std::string_view byte) {
  constexpr size_t kRowSize = 16;
  std::string text;
  std::string digits;
  for (size_t index = 0; index < bytes.size(); ++index) {
    digits += fmt::format(fmt::runtime(byte), bytes[index]);
    if ((index + 1) % kRowSize != 0 && index + 1 != bytes.size()) continue;
    text += fmt::format(fmt::runtime(row), index - index % kRowSize, digits);
    digits.clear();
  }
  return text;
}

Seeds text_seeds() {
  const ByteBuffer trace = writers::PtWriter().sync(0x40'1000).tnt("TNT").tip(0x40'2000).tsc(7).disable().take();
  const std::string plain = hex_rows(trace, "{1}\r\n", "{:02X}-");
  return {text_bytes(kSampleKernelProfile),
          text_bytes(kSampleUserProfile),
          text_bytes(kSamplePaths),
          utf16_file(kSamplePaths),
          text_bytes(plain),
          utf16_file(plain),
          text_bytes(hex_rows(trace, "{1}\n", "0x{:x}, ")),
          text_bytes(hex_rows(trace, "{:08x}: {:32}  ................\n", "{:02x}")),
          text_bytes(hex_rows(trace, "{:07o} {}\n", "{:02x} ")),
          text_bytes(hex_rows(trace, "ffff8000`{:08x}  {:48} ................\n", "{:02x} ")),
          ipt::Payload{.pid = 4, .tid = 8, .position = 3, .ring = trace}.serialize()};
}

}  // namespace

const Target kTextTarget = {"text", text_seeds, run_text};

}  // namespace etwlens::fuzz
