#include "decoder/archive/gzip.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/state_records.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/pe_writer.h"
#include "storage/bundle/import.h"
#include "storage/bundle/writer.h"
#include "storage/queries/overview/overview.h"
#include "storage/store.h"
#include "storage/tables/typed_table.h"
#include "storage/trace/event_scan.h"
#include "storage/trace/trace_reader.h"
#include "tests/fuzz/sample_events.h"
#include "tests/fuzz/target.h"
#include "tests/support/temp_folder.h"

// The input is a bundle out of its gzip. A bundle can hold any event at any time, so its trace is then analysed.
namespace etwlens::fuzz {
namespace {

constexpr size_t kMaxTableRows = 1000;

void read_stored_events(storage::TraceReader& reader) {
  uint64_t count = 0;
  storage::EventScan scan(reader, {});
  for (; const storage::StoredEvent* const event = scan.next(); ++count) {
    require(reader.info().span().contains(event->ts()), "a trace's span holds its events");
    event->process();
    event->stack();
  }
  require(count == reader.info().events, "a trace has the events that it counts");
}

void analyse(storage::Store& store, storage::TraceReader& reader) {
  const TimeRange span = reader.info().span();
  reader.info().ts_at(reader.info().time_at(span.to));
  for (const storage::Overview::Item& item : overview_of(store, reader, span, true).findings) {
    require_text(item.finding.text);
  }
  for (const storage::TypedTable* table : storage::typed_tables()) {
    attempt([&] {
      const std::unique_ptr<storage::RowSource> rows = table->open(reader, span);
      std::vector<storage::Cell> row;
      for (size_t count = 0; count < kMaxTableRows && rows->next(row); ++count) {
        require(row.size() == table->columns.size(), "a row has a cell for each column");
      }
    });
  }
}

void run_bundle(Bytes input) {
  static const testing::TempFolder folder;
  static storage::Store store(folder.file("data"));
  Progress progress;
  require(store.traces().empty(), "a refused bundle leaves no trace");
  const std::string id = import_bundle(store, "fuzzed", MemorySource(input), progress).id;
  insist([&] {
    storage::TraceReader reader = store.read(id, progress);
    read_stored_events(reader);
    analyse(store, reader);
  });
  store.delete_trace(id);
}

ByteBuffer bundle_of(const Events& story, bool with_files) {
  const storage::TraceInfo info{.kind = "etl",
                                .start = {134'116'992'000'000'000},
                                .last_ts = kNanosPerSecond,
                                .cpus = 2,
                                .pointer_size = 8,
                                .losses = {{.range = {5, 9}, .events = 3}},
                                .anchors = {{7, {134'116'992'000'000'009}}},
                                .facts = {{"a", "b"}},
                                .warnings = {"Made up."}};
  ByteWriter packed;
  storage::BundleWriter writer(info, [&packed](Bytes piece) { packed.bytes(piece); });
  for (const Event& event : story) writer.add_event(event, {});
  for (const Event& event : story) {
    if (const auto record = events::read_state_record(event)) writer.add_state(*record, 0);
  }
  writer.add_earlier_processes(40, 2);
  if (with_files) {
    const ByteBuffer image = writers::write_pe({.code = {0xC3}, .timestamp = 7});
    writer.add_manifest(as_bytes(sample_manifest()));
    writer.add_image({.name = "app.exe", .key = pe::PeFile(image).identity().key}, image);
  }
  writer.finish();

  Progress progress;
  ByteWriter plain;
  archive::expand_gzip(
      MemorySource(packed.view()), UINT32_MAX, [&plain](Bytes piece) { plain.bytes(piece); }, progress);
  return plain.take();
}

Seeds bundle_seeds() {
  const std::vector<Events> stories = sample_stories();
  Seeds seeds;
  seeds.reserve(stories.size());
  for (const Events& story : stories) seeds.push_back(bundle_of(story, &story == &stories.back()));
  return seeds;
}

}  // namespace

const Target kBundleTarget = {"bundle", bundle_seeds, run_bundle};

}  // namespace etwlens::fuzz
