#include "service/capture/etw/supplement.h"

#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/ipt/input/payload.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_writer.h"
#include "tests/service/capture/etw/rig.h"
#include "tests/support/shared_data.h"

namespace etwlens::etw {
namespace {

using namespace testing;
using namespace writers;

constexpr uint64_t kBase = 0x7FF6'0000'0000;
constexpr uint64_t kKernelBase = 0xFFFF'F801'0000'0000;
constexpr uint32_t kChecksum = 0x5A5A;
constexpr uint64_t kImageSize = 0x3000;
constexpr auto kModules = "SELECT path, key, pdb, pdb_key FROM modules ORDER BY base";

std::string on_c(const std::string& path) {
  return FakeMachine::kSystemVolume + path;
}

ByteBuffer made_up_image(uint32_t time_stamp, uint32_t checksum = kChecksum) {
  constexpr size_t kChecksumAt = 0x98;
  ByteBuffer file =
      write_pe({.code = {0xC3}, .timestamp = time_stamp, .pdb = R"(D:\b\a.pdb)", .pdb_guid = kMadeUpProvider});
  std::memcpy(&file[kChecksumAt], &checksum, sizeof(checksum));
  return file;
}

OwnedEvent load_of(const std::string& path, uint64_t base = kBase, uint32_t pid = 8, uint32_t checksum = kChecksum) {
  return image(Life::kStart, {500}, {.pid = pid, .path = path, .base = base, .size = kImageSize, .checksum = checksum});
}

OwnedEvent trace_through(uint32_t pid, uint64_t first, uint64_t second) {
  const ByteBuffer ring = PtWriter().sync(first).tnt("TN").tip(second).take();
  const ipt::Payload payload{
      .pid = pid, .tid = 9, .option = 1, .position = static_cast<uint32_t>(ring.size()), .ring = ring};
  return {{600}, ipt::processor_trace_type(), payload.serialize()};
}

std::string artifact_names(Rig& rig) {
  std::string names;
  for (const storage::Artifact& artifact : rig.store->artifacts().list()) names += artifact.name + ' ';
  return names;
}

// Event 1 of the made-up provider has a u32 "State", whose value 1 is "Ready".
std::vector<OwnedEvent> made_up_schema() {
  ByteWriter info;
  info.write(kMadeUpProvider).fill(16).u16(1).fill(66).u32(1).u32(1).u32(0);
  info.u32(0).u32(136).u16(8).u16(0).u32(148).u16(1).u16(0).u32(0).utf16_string("State").utf16_string("Map");
  ByteWriter map;
  map.write(kMadeUpProvider).u32(24).u32(1).u32(1).u32(0).u32(32).u32(1).utf16_string("Map").utf16_string("Ready");
  return {classic_event({}, providers::kEventMetadata, 32, 0, info.take()),
          classic_event({}, providers::kEventMetadata, 33, 0, map.take())};
}

TEST_CASE("an image's identity is recorded with its load's time, and its file is read once") {
  Rig rig;
  rig.fake.machine.put_file(on_c(R"(\a.dll)"), made_up_image(0xABC));
  rig.fake.machine.put_file(on_c(R"(\Windows\b.sys)"), made_up_image(0xDEF));
  const auto recording =
      rig.record(plan_of({"loader"}), {load_of(on_c(R"(\a.dll)")), load_of(R"(\??\c:\a.dll)", kBase + kImageSize),
                                       load_of(R"(\SystemRoot\b.sys)", kKernelBase, 0)});
  CHECK(rig.fake.machine.files_opened() == 2);
  for (const Event& record : recording->sink.of(providers::kImageId)) CHECK(record.raw_time == 500);
  rig.store.add(recording->sink.events);
  CHECK(rig.store.sql(kModules) == R"(C:\a.dll|00000ABC3000|a.pdb|111111112222333344445555555555551; )"
                                   R"(c:\a.dll|00000ABC3000|a.pdb|111111112222333344445555555555551; )"
                                   R"(C:\Windows\b.sys|00000DEF3000|a.pdb|111111112222333344445555555555551)");
}

TEST_CASE("a file that is not the loaded build is not trusted") {
  Rig rig;
  const std::string path = on_c(R"(\a.dll)");
  rig.fake.machine.put_file(path, made_up_image(0xABC));
  rig.fake.machine.put_file(on_c(R"(\text.dll)"), ByteBuffer(1000, 'x'));
  const auto recording = rig.record(
      plan_of({"loader"}),
      {load_of(path, kBase, 8, kChecksum + 1), image(Life::kStart, {1}, {8, path, kBase, 2 * kImageSize, 0, kChecksum}),
       image(Life::kStart, {1}, {8, path, kBase, kImageSize, 0xABD, kChecksum}), load_of(on_c(R"(\text.dll)")),
       load_of(on_c(R"(\gone.dll)")), classic_event({1}, providers::kImage, 10, 3, {1, 2})});
  CHECK(recording->sink.of(providers::kImageId).empty());
  CHECK(recording->sink.warnings.empty());
}

TEST_CASE("a file that an update has replaced is read again") {
  Rig rig;
  const std::string path = on_c(R"(\a.dll)");
  rig.fake.machine.put_file(path, made_up_image(0xA));
  const auto recording = rig.start(plan_of({"loader"}));
  rig.fake.etw.write(load_of(path));
  REQUIRE(recording->sink.wait_until([&] { return !recording->sink.of(providers::kImageId).empty(); }));
  rig.fake.machine.put_file(path, made_up_image(0xB, 7));
  rig.fake.etw.write(load_of(path, kBase + kImageSize, 8, 7));
  recording->source->stop();
  rig.store.add(recording->sink.events);
  CHECK(rig.store.sql("SELECT key FROM modules ORDER BY base") == "0000000A3000; 0000000B3000");
}

TEST_CASE("no file is opened on the network, and a drive that is plugged in is found") {
  Rig rig;
  rig.fake.machine.set_drive('N', {R"(\Device\LanmanRedirector\;N:0\server\share)", DriveType::kRemote});
  rig.fake.machine.set_drive('S', {R"(\??\UNC\server\share)"});
  const auto recording = rig.start(plan_of({"loader"}));
  uint64_t base = kBase;
  for (const char* path : {R"(\Device\Mup\server\share\a.dll)", R"(\??\UNC\server\share\a.dll)", R"(\??\N:\a.dll)",
                           R"(\??\S:\a.dll)", R"(\\server\share\a.dll)", R"(\Device\HarddiskVolume30\a.dll)"}) {
    rig.fake.etw.write(load_of(path, base += kImageSize));
  }
  REQUIRE(recording->sink.wait_until([&] { return !recording->sink.of(providers::kSystemConfigEx).empty(); }));
  rig.fake.machine.set_drive('E', {R"(\Device\HarddiskVolume9)", DriveType::kRemovable});
  rig.fake.machine.advance(2 * kNanosPerSecond);
  rig.fake.etw.write(load_of(R"(\Device\HarddiskVolume9\a.dll)"));
  recording->source->stop();
  CHECK(rig.fake.machine.files_opened() == 1);
  rig.store.add(recording->sink.events);
  CHECK(rig.store.sql("SELECT path FROM modules ORDER BY base") ==
        R"(E:\a.dll; \\server\share\a.dll; \\server\share\a.dll; N:\a.dll; S:\a.dll; \\server\share\a.dll; )"
        R"(\Device\HarddiskVolume30\a.dll)");
}

TEST_CASE("a merged file's modules have drives") {
  const auto file = shared_data("etl/perfview-net.4.5.2.x64.etl");
  if (!file) return;
  TestStore store;
  store.import(*file);
  CHECK(store.sql("SELECT DISTINCT lower(substr(path, 1, 20)) FROM modules WHERE name IN ('ntdll.dll', 'ntoskrnl.exe') "
                  "ORDER BY 1") == R"(c:\windows\system32\; c:\windows\syswow64\)");
  CHECK(store.sql(R"(SELECT count(*) FROM modules WHERE path LIKE '\%' AND path NOT LIKE '\\%')") == "0");
}

TEST_CASE("an image's stamp agrees with the whole file's, and damage gives another or none") {
  for (const bool is_64_bit : {true, false}) {
    const ByteBuffer file =
        write_pe({.code = {0xC3}, .timestamp = 5, .is_64_bit = is_64_bit, .pdb = "a.pdb", .pdb_age = 2});
    const pe::ImageStamp stamp = pe::read_image_stamp(MemorySource(file)).value();
    CHECK(pe::image_key(stamp.time_stamp, stamp.size) == pe::PeFile(file).identity().key);
    CHECK(stamp.pdb == pe::ImageStamp::Pdb{{}, 2, "a.pdb"});
    std::mt19937 random(1);
    size_t refused = 0;
    for (int round = 0; round < 2000; ++round) {
      ByteBuffer damaged(file.begin(), file.end() - static_cast<ptrdiff_t>(round % 2 * (random() % file.size())));
      for (int count = 0; count < 8; ++count) damaged[random() % damaged.size()] = static_cast<uint8_t>(random());
      refused += pe::read_image_stamp(MemorySource(damaged)) ? 0 : 1;
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("the images that a processor trace touches are copied, once") {
  Rig rig;
  uint32_t time_stamp = 0;
  for (const char* name : {R"(\a.dll)", R"(\idle.dll)", R"(\other.dll)", R"(\gone.dll)", R"(\b.sys)"}) {
    rig.fake.machine.put_file(on_c(name), made_up_image(++time_stamp));
  }
  const uint64_t gone_base = kBase + 2 * kImageSize;
  const std::vector<OwnedEvent> events = {load_of(on_c(R"(\a.dll)")),
                                          load_of(on_c(R"(\idle.dll)"), kBase + kImageSize),
                                          load_of(on_c(R"(\other.dll)"), kBase, 12),
                                          load_of(on_c(R"(\b.sys)"), kKernelBase, 0),
                                          load_of(on_c(R"(\gone.dll)"), gone_base),
                                          image(Life::kEnd, {550}, {.pid = 8, .base = gone_base}),
                                          trace_through(8, kBase + 0x1000, kKernelBase + 0x1000),
                                          trace_through(8, gone_base + 0x1000, kBase + 0x1000)};
  CHECK(rig.record(preset("ipt"), events)->sink.warnings.empty());
  CHECK(artifact_names(rig) == "a.dll b.sys ");
  CHECK(rig.store->artifacts().read(rig.store->artifacts().find("a.dll")) == made_up_image(1));
  CHECK(rig.record(preset("ipt"), events)->sink.warnings.empty());
  CHECK(artifact_names(rig) == "a.dll b.sys ");
}

TEST_CASE("copies stop at their limit, with a warning") {
  Rig rig;
  rig.options.max_image_bytes = made_up_image(1).size();
  rig.fake.machine.put_file(on_c(R"(\a.dll)"), made_up_image(1));
  rig.fake.machine.put_file(on_c(R"(\b.dll)"), made_up_image(2));
  const auto recording =
      rig.record(preset("ipt"), {load_of(on_c(R"(\a.dll)")), load_of(on_c(R"(\b.dll)"), kBase + kImageSize),
                                 trace_through(8, kBase, kBase + kImageSize)});
  CHECK(artifact_names(rig) == "a.dll ");
  CHECK(recording->sink.warned_of("No copy of b.dll"));
}

TEST_CASE("a slow disk holds up no event, and the backlog is bounded") {
  Rig rig;
  const auto recording = rig.start(plan_of({"loader"}));
  const OwnedEvent load = load_of(on_c('\\' + std::string(30'000, 'a')));
  const size_t count = Supplement::kMaxBacklogBytes / load.payload.size() + 10;
  {
    const auto stalled = rig.fake.machine.stall_disk();
    for (size_t index = 0; index < count; ++index) rig.fake.etw.deliver_now(load);
    CHECK(recording->sink.wait_until([&] { return recording->sink.of(providers::kImage).size() == count; }));
  }
  recording->source->stop();
  CHECK(rig.fake.machine.files_opened() < count);
  CHECK(recording->sink.warned_of("faster than they could be described"));
}

TEST_CASE("TDH is asked once for each type that needs it, and the recording then reads without it") {
  Rig rig;
  for (const Event& record : made_up_schema()) rig.fake.etw.add_schema(record);
  const OwnedEvent known = manifest_event({1}, kMadeUpProvider, 1, 0, {1, 0, 0, 0});
  const OwnedEvent unknown = manifest_event({2}, kMadeUpProvider, 2, 0, {});
  const OwnedEvent self_describing =
      manifest_event({3}, kMadeUpProvider, 3, 0, {}).with_item(ExtendedType::kTraceLoggingSchema, ByteBuffer(4));
  const auto recording = rig.record(provider_plan(), {known, known, unknown, unknown, self_describing});
  CHECK(std::ranges::count(rig.fake.etw.calls(), "Tdh") == 2 + 2 + 1);

  events::SchemaCatalog catalog;
  for (const Event& event : recording->sink.events) catalog.learn(event);
  const events::DecodedEvent decoded = catalog.decode(known);
  CHECK(decoded.fields.at(0).name == "State");
  CHECK(decoded.fields.at(0).label == "Ready");
}

TEST_CASE("a new trace gets the drives, identities and schemas again") {
  Rig rig;
  for (const Event& record : made_up_schema()) rig.fake.etw.add_schema(record);
  rig.fake.machine.put_file(on_c(R"(\a.dll)"), made_up_image(0xABC));
  rig.fake.etw.running = {load_of(on_c(R"(\a.dll)"))};
  capture::Plan plan = plan_of({"loader"});
  plan.providers = provider_plan().providers;
  const auto recording = rig.start(plan);
  NotingSink& sink = recording->sink;
  rig.fake.etw.write(manifest_event({1}, kMadeUpProvider, 1, 0, {1, 0, 0, 0}));
  REQUIRE(sink.wait_until([&] { return sink.of(providers::kEventMetadata).size() == 2; }));
  rig.fake.machine.advance(kNanosPerSecond);
  recording->source->request_rundowns();
  recording->source->stop();

  std::erase_if(sink.events, [&rig](const Event& event) { return event.raw_time < rig.fake.machine.counter(); });
  CHECK(sink.of(providers::kEventMetadata).size() == 2);
  rig.store.add(sink.events);
  CHECK(rig.store.sql("SELECT path, key FROM modules") == R"(C:\a.dll|00000ABC3000)");
}

}  // namespace
}  // namespace etwlens::etw
