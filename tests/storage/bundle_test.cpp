#include <algorithm>
#include <random>
#include <tuple>

#include <doctest/doctest.h>

#include "decoder/archive/gzip.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/providers.h"
#include "storage/bundle/export.h"
#include "storage/bundle/writer.h"
#include "storage/ingest/excerpt_writer.h"
#include "storage/symbols/symbolizer.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/own_files.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_build.h"
#include "tests/support/storage/made_up_machine.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::storage {
namespace {

using testing::TestStore;

archive::Sink appending_to(ByteBuffer& file) {
  return [&file](Bytes piece) { file.insert(file.end(), piece.begin(), piece.end()); };
}

ByteBuffer bundle_of(TestStore& store, const BundleOptions& options = {}) {
  ByteBuffer file;
  TraceReader reader = store.read();
  const BundleContents contents = export_bundle(store.store(), reader, options, appending_to(file));
  CHECK(contents.bytes == file.size());
  return file;
}

ByteBuffer out_of_gzip(const ByteBuffer& file) {
  ByteBuffer plain;
  Progress progress;
  archive::expand_gzip(MemorySource(file), UINT32_MAX, appending_to(plain), progress);
  return plain;
}

constexpr std::string_view kBundledManifest = R"xml(<instrumentationManifest><instrumentation><events>
  <provider name="Made-Up" guid="{11111111-2222-3333-4444-555555555555}"/>
  </events></instrumentation></instrumentationManifest>)xml";

// With one module, and `image` for its file.
ByteBuffer bundle_with_image(const testing::MadeUpBuild& build, Bytes image) {
  ByteBuffer file;
  BundleWriter writer({.kind = "dump", .facts = {{"retpoline", "off"}}}, appending_to(file));
  writer.add_event(writers::sample({5}, 12, 0x1000), {});
  writer.add_state(events::ProcessRecord{.pid = 8, .name = "app.exe"}, 0);
  writer.add_manifest(as_bytes(kBundledManifest));
  writer.add_image({.name = build.module.name, .key = build.module.key}, image);
  writer.finish();
  return file;
}

std::vector<std::string> trace_files(const TestStore& store) {
  return os::list_folder(os::join(store.folder(), "traces"));
}

TEST_CASE("bundle: a range keeps its events, their processes and their stacks") {
  TestStore sender;
  sender.add(testing::MadeUpMachine(3, {.processes = 6, .mean_life = 400, .distinct_stacks = 50}).take(3000));
  const TimeRange span = sender->trace("latest").span();
  const TimeRange range{span.to / 3, span.to / 2};
  const auto listing = [range](TestStore& store) {
    std::vector<std::tuple<Nanos, std::string, std::string, std::vector<uint64_t>>> rows;
    TraceReader reader = store.read();
    for (EventScan scan(reader, {.range = range}); const StoredEvent* const event = scan.next();) {
      if (event->type().type.provider == providers::kStackWalk) continue;
      rows.emplace_back(event->ts(), event->type().name, event->process() != nullptr ? event->process()->name : "",
                        event->stack_addresses());
    }
    std::ranges::sort(rows);
    return rows;
  };
  REQUIRE(listing(sender).size() > 100);
  for (const bool redact : {false, true}) {
    TestStore receiver;
    CHECK(receiver.import(bundle_of(sender, {.range = range, .redact = redact})).span() == range);
    CHECK((listing(receiver) == listing(sender)));
  }
}

TEST_CASE("bundle: a range that would cut a heap snapshot is widened") {
  const auto piece = [](int64_t time, uint16_t id, ByteWriter payload) {
    return writers::manifest_event({time}, providers::kHeapSnapshot, id, 1, payload.take()).written_by(8, 12);
  };
  TestStore store;
  store.add({piece(10, 100, ByteWriter().u32(1).u32(0).u32(1).u8(7)),
             piece(20, 100, ByteWriter().u32(1).u32(1).u32(1).u8(7)), piece(30, 200, ByteWriter().u32(1).u32(2)),
             writers::sample({40}, 12, 0x1000)});
  const TraceInfo imported = store.import(bundle_of(store, {.range = {1500, 2500}}));
  CHECK(imported.span() == TimeRange{1000, 3001});
  CHECK(imported.events == 3);
}

TEST_CASE("bundle: its images serve its own trace alone, survive a restart and leave with it") {
  const testing::MadeUpBuild build;
  TestStore store;
  const std::string other = store.add({writers::sample({5}, 12, 0x1000)});
  const TraceInfo bundled = store.import(bundle_with_image(build, build.image));
  CHECK(bundled.kind == "bundle");
  CHECK(bundled.facts.at("retpoline") == "off");
  store.reopen();
  CHECK(store.read(bundled.id).symbols().image(build.module) != nullptr);
  CHECK(store.read(other).symbols().image(build.module) == nullptr);
  CHECK(store->artifacts().list().empty());
  store->delete_trace(bundled.id);
  CHECK(trace_files(store) == std::vector{other + ".db"});
}

TEST_CASE("bundle: a newer format, a cut file and an image of another build are refused, and leave nothing") {
  const testing::MadeUpBuild build;
  const ByteBuffer whole = out_of_gzip(bundle_with_image(build, build.image));
  TestStore store;
  const auto refusal = [&store](Bytes file) { return testing::error_from([&] { store.import(file); }).detail(); };
  ByteBuffer newer = whole;
  newer[kBundleSignature.size()] = 2;
  CHECK(refusal(newer) == "The bundle has format version 2, and this etwlens reads only up to version 1.");
  CHECK(testing::contains(refusal(Bytes(whole).first(whole.size() - 13)), "cut short"));
  CHECK(testing::contains(refusal(bundle_with_image(build, testing::MadeUpBuild(2).image)), "not the image"));
  CHECK(trace_files(store).empty());
  CHECK(os::list_folder(store->scratch_folder()).empty());
}

TEST_CASE("bundle: a mutated one is refused or gives a trace that can be read") {
  TestStore store;
  store.add(testing::MadeUpMachine(5, {.processes = 2, .distinct_stacks = 5}).take(30));
  const ByteBuffer whole = out_of_gzip(bundle_of(store));
  std::mt19937 random(11);
  size_t refused = 0;
  constexpr size_t kRounds = 120;
  for (size_t round = 0; round < kRounds; ++round) {
    ByteBuffer file = whole;
    const size_t reach = round % 3 == 0 ? 150 : file.size() - kBundleSignature.size();
    for (int count = 0; count < 2; ++count)
      file[kBundleSignature.size() + random() % reach] = static_cast<uint8_t>(random());
    std::optional<TraceInfo> imported;
    try {
      imported = store.import(file);
    } catch (const Error& error) {
      CHECK_MESSAGE((error.code() == ErrorCode::kUnreadable || error.code() == ErrorCode::kTooLarge), error.detail());
      ++refused;
      continue;
    }
    CHECK(store.sql("SELECT count(*) FROM events WHERE fields IS NOT '' OR stack_id") ==
          std::to_string(imported->events));
    store->delete_trace(imported->id);
  }
  CHECK(refused > 10);
  CHECK(refused < kRounds - 10);
  CHECK(trace_files(store).size() == 1);
}

TEST_CASE("bundle: a part that a rule keeps has its images and manifests, and outlives it") {
  const testing::MadeUpBuild build;
  TestStore store;
  const std::string bundled = store.import(bundle_with_image(build, build.image)).id;
  {
    TraceReader reader = store.read(bundled);
    save_excerpt(store.store(), reader, {}, "kept");
  }
  store->delete_trace(bundled);
  TraceReader kept = store.read("kept");
  CHECK(kept.symbols().image(build.module) != nullptr);
  CHECK(own_manifests(kept.database()).size() == 1);
}

TEST_CASE("bundle: a record of an unknown kind is skipped if it is optional, and else refused") {
  const testing::MadeUpBuild build;
  ByteBuffer file = out_of_gzip(bundle_with_image(build, build.image));
  constexpr std::ptrdiff_t kEndRecordBytes = 13;
  const auto kind = file.insert(file.end() - kEndRecordBytes, {200, 2, 0, 0, 0, 'h', 'i'});
  TestStore store;
  CHECK(store.import(file).events == 1);
  *kind = 100;
  CHECK(testing::contains(testing::error_from([&] { store.import(file); }).detail(), "unknown kind"));
}

}  // namespace
}  // namespace etwlens::storage
