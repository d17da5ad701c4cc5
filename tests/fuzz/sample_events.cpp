#include "tests/fuzz/sample_events.h"

#include <algorithm>
#include <iterator>

#include "decoder/base/byte_writer.h"
#include "decoder/events/extended_fields.h"
#include "decoder/events/fields_json.h"
#include "decoder/events/stack_records.h"
#include "decoder/events/state_records.h"
#include "decoder/events/subject.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/writers/alpc_events.h"
#include "decoder/writers/cpu_events.h"
#include "decoder/writers/heap_writer.h"
#include "decoder/writers/io_events.h"
#include "decoder/writers/power_events.h"
#include "decoder/writers/pt_writer.h"
#include "tests/fuzz/target.h"

namespace etwlens::fuzz {
namespace {

using writers::Life;

constexpr uint32_t kPid = 40;
constexpr uint32_t kTid = 44;
constexpr uint32_t kOtherTid = 48;
constexpr uint64_t kAppBase = 0x40'0000;
constexpr uint64_t kInApp = kAppBase + 0x1010;

// Each call gives a millisecond later.
class Ticker {
 public:
  explicit Ticker(uint8_t pointer_size) : at_{.pointer_size = pointer_size} {}

  writers::At operator()() {
    at_.time += 10'000;
    return at_;
  }
  int64_t last() const { return at_.time; }

 private:
  writers::At at_;
};

Events opening_events(Ticker& tick) {
  const writers::Image app{kPid, R"(\Device\HarddiskVolume3\Users\ann\app.exe)", kAppBase, 0x3000, 7};
  const writers::At loaded = tick();
  return {process(Life::kStart, loaded, {kPid, "app.exe", 4, "app --user ann"}),
          thread(Life::kStart, loaded, {kPid, kTid, "main"}), image_id(loaded, app),
          image_pdb(loaded, app, {"app.pdb", kSampleProvider}), image(Life::kStart, loaded, app)};
}

Events processor_story(Ticker& tick) {
  const std::vector<writers::TimedSwitch> switches = {{200'000, {kTid, 0}}, {200'100, {0, kTid}}, {900'000, {kTid, 0}}};
  return {sampling_start(tick(), 0, 10'000, "Timer"),
          context_switch(tick(), 0, kTid),
          sample(tick(), kTid, kInApp),
          writers::stack_walk({tick.last()}, {tick.last(), kPid, kTid}, {kInApp, kInApp + 0x20}),
          counter_sample(tick(), kTid, kInApp, 2),
          writers::stack_key({tick.last()}, {tick.last(), kPid, kTid}, 5),
          stack_key_definition(tick(), 5, {kInApp}),
          system_call_enter(tick(), kInApp),
          system_call_exit(tick(), 0),
          context_switch(tick(), kTid, kOtherTid),
          ready_thread(tick(), kTid),
          context_switch(tick(), kOtherTid, kTid),
          routine_run(tick(), interrupts::Variety::kOrdinaryDpc, kInApp, 5000),
          routine_run(tick(), interrupts::Variety::kMessageIsr, kInApp, 50, 9),
          compact_switches(tick(), switches),
          process(Life::kEnd, tick(), {kPid, "app.exe"})};
}

Events power_story(Ticker& tick) {
  return {c_state_table(tick(), {{1, 900}, {80, 100}}),
          perf_rundown(tick(), 3000),
          bucket_limits(tick(), {10, 100}),
          idle_selection(tick(), 2, {0, 3}),
          idle_enter(tick(), 2, 500),
          idle_exit(tick(), 2),
          exit_latency(tick(), 2, 10, 30),
          target_change(tick(), 2, 1),
          speed_change(tick(), 3000, 800),
          perf_state_change(tick(), 1200, 0x8000'FF01),
          recorded_utility(tick(), 30, 70, 90),
          delivered_change(tick(), 60),
          thermal_cap(tick(), 50),
          park_core(tick(), true),
          parking_stats(tick(), {1, 2, 3}),
          deep_idle(tick(), true),
          qos_selection(tick(), {1, 2})};
}

Events io_story(Ticker& tick) {
  const writers::Request request{kTid, 0x10, 300, 4096, 0, 0, 0x20, 0x30, "Value"};
  const writers::Connection connection{kPid, {{192, 0, 2, 1}, 50'000}, {{192, 0, 2, 2}, 80}};
  return {volume(tick(), R"(\Device\HarddiskVolume3)", "C:"),
          file_name(tick(), io::NameChange::kBegins, request.object, R"(\Device\HarddiskVolume3\a.txt)"),
          key_name(tick(), io::NameChange::kBegins, request.object, R"(\REGISTRY\MACHINE\A)"),
          file_request(writers::FileOperation::kOpen, tick(), request),
          file_completion(tick(), request),
          file_request(writers::FileOperation::kRead, tick(), request),
          disk_request(writers::DiskOperation::kRead, tick(), request),
          file_completion(tick(), request),
          hard_fault(tick(), request),
          key_request(writers::KeyOperation::kQueryValue, tick(), request).written_by(kPid, kTid),
          tcp(writers::Tcp::kSend, tick(), connection, 100),
          tcp(writers::Tcp::kRetransmit, tick(), connection, 100)};
}

Events waits_story(Ticker& tick) {
  Events story = writers::alpc_call(tick().time, {kPid, kTid}, {kPid, kOtherTid}, 1);
  std::ranges::copy(writers::alpc_call(tick().time, {kPid, kOtherTid}, {kPid, kTid}, 2), std::back_inserter(story));
  return story;
}

Events heap_story(Ticker& tick) {
  Events story;
  writers::HeapContent heap{0x1'0000, 0x1000, 0x2000};
  for (uint32_t instance = 1; instance <= 3; ++instance) {
    heap.blocks.push_back({heap.handle + instance * 0x100, 0x80, 1});
    const writers::HeapStream stream = writers::write_heap_stream({{1, {kInApp}}}, {heap});
    std::ranges::copy(snapshot_events(stream, {tick(), kPid, kTid, instance}), std::back_inserter(story));
  }
  return story;
}

Events provider_story(Ticker& tick) {
  const ByteBuffer ring = writers::PtWriter().sync(kInApp).tnt("TN").tip(kInApp).take();
  const ipt::Payload payload{tick().time, kPid, kTid, 0, static_cast<uint32_t>(ring.size()), ring};
  return {{tick(), ipt::processor_trace_type(), payload.serialize()},
          {tick(), {.provider = kSampleProvider, .id = 12, .kind = EventKind::kWpp}, {1, 2, 3, 4}},
          manifest_event(tick(), kSampleProvider, 1, 0, sample_order())
              .written_by(kPid, kTid)
              .with_item(ExtendedType::kRelatedActivity, kSampleProvider.bytes)
              .with_item(ExtendedType::kStack64, ByteWriter().u64(0).u64(kInApp).view())};
}

}  // namespace

std::vector<Events> sample_stories(uint8_t pointer_size) {
  std::vector<Events> stories;
  for (const auto tell : {processor_story, power_story, io_story, waits_story, heap_story, provider_story}) {
    Ticker tick(pointer_size);
    Events& story = stories.emplace_back(opening_events(tick));
    std::ranges::copy(tell(tick), std::back_inserter(story));
  }
  return stories;
}

std::string_view sample_manifest() {
  return R"xml(<instrumentationManifest xmlns:w="urn:w"><instrumentation><events>
<provider name="Shop" guid="{12345678-9ABC-DEF0-1234-56789ABCDEF0}">
<events><event value="1" task="T" opcode="w:Start" template="A" message="$(string.M)"/>
<event value="0x2" version="1" opcode="O" symbol="S"/></events>
<tasks><task name="T" value="1"><opcodes><opcode name="O" value="10"/></opcodes></task></tasks>
<maps><valueMap name="V"><map value="1" message="$(string.M)"/></valueMap>
<bitMap name="B"><map value="0x2" message="Two"/></bitMap></maps>
<templates><template tid="A"><data name="N" inType="w:UInt16" map="V"/>
<struct name="S" count="N"><data name="L" inType="w:UInt8" map="B"/>
<data name="T" inType="w:UnicodeString" length="L"/></struct>
<data name="H" inType="w:Int32" outType="w:HResult"/><data name="A" inType="w:Binary" outType="w:IPv6"/>
</template></templates></provider></events></instrumentation>
<localization><resources culture="en-US"><stringTable><string id="M" value="%1 %2%n%3!08X! 5%%"/>
</stringTable></resources></localization></instrumentationManifest>)xml";
}

ByteBuffer sample_order() {
  return ByteWriter().u16(1).u8(3).utf16_string("ab").u32(0x8007'0005).fill(16, 1).take();
}

void examine_event(const events::SchemaCatalog& catalog, const Event& event) {
  insist([&] {
    const events::EventNames names = catalog.names_of(event);
    require(!names.name.empty(), "every event has a name");
    const events::DecodedEvent decoded = catalog.decode(event);
    require_texts({names.name, names.provider_name, decoded.message.value_or(""), decoded.problem.value_or(""),
                   fields_to_json_text(decoded.fields, events::AddressStyle::kShort),
                   fields_to_json_text(events::extended_fields(event), events::AddressStyle::kSortable)});
    for (const events::Field& field : decoded.fields) require_text(field.label);
    events::SubjectLocator(event.type).subject_of(event);
    events::read_state_record(event);
    if (const auto stack = events::read_stack_record(event)) stack->addresses();
  });
}

bool is_same_record(const Event& left, const Event& right) {
  return left.raw_time == right.raw_time && left.cpu == right.cpu && left.pid == right.pid && left.tid == right.tid &&
         left.processor_time == right.processor_time && left.activity == right.activity &&
         as_text(left.extended) == as_text(right.extended) && as_text(left.payload) == as_text(right.payload);
}

}  // namespace etwlens::fuzz
